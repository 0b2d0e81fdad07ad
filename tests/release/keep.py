"""Keeps this version's public surface, which every later version must still have: python -m tests.release.keep NAME

Run it at each release. A surface that has been kept is never written again.
"""

import sys

import ipbp_core
from ipbp_cli.main import app
from ipbp_server.settings import ServerSettings
from tests.release.commands import describe_commands
from tests.release.python import describe_package
from tests.release.rest import describe_api
from tests.release.settings import describe_settings
from tests.release.surface import HERE, to_text
from tests.servers import client


def present_surface():
    return (
        describe_api(client().get("/openapi.json").json())
        | describe_commands(app, "ipbp")
        | describe_settings(ServerSettings)
        | describe_package(ipbp_core)
    )


def main(name):
    text = to_text(present_surface())
    with (HERE / f"{name}.yaml").open("x", encoding="utf-8") as file:
        file.write(f"# Written by `python -m tests.release.keep {name}`. surface.py explains the notation.\n{text}")


if __name__ == "__main__":
    main(sys.argv[1])
