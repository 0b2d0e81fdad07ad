"""A local stand-in for the repositories of Universal Dependencies, which lays releases out as GitHub does."""

import io
import tarfile
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

from tests import grammar

NAME = "UD_Old_Toy-TOY"
FILES = {
    "README.md": "# Summary\n\nLicense: CC BY-SA 4.0\nContributors: a toy grammar\n",
    "LICENSE.txt": "You may share it alike.\x1b[2J\n",
    "xx_toy-ud-train.conllu": grammar.conllu(grammar.sentences(300)),
    "xx_toy-ud-dev.conllu": grammar.conllu(grammar.sentences(5, seed=1)),
    "not-to-release/draft.conllu": "x",
    "../../outside.conllu": "x",
}


@contextmanager
def repositories(folder):
    """It gives the environment that points IPBP at it, and the path of its one release."""
    path = folder / NAME / "archive" / "refs" / "tags" / "r2.16.tar.gz"
    path.parent.mkdir(parents=True)
    with tarfile.open(path, "w:gz") as archive:
        for name, text in FILES.items():
            member = tarfile.TarInfo(f"{NAME}-r2.16/{name}")
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield {"IPBP_UD_ADDRESS": f"http://127.0.0.1:{server.server_port}", "no_proxy": "127.0.0.1"}, path
        finally:
            server.shutdown()
