"""Follows a page's examples from top to bottom, as a reader would."""

import doctest
import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import redirect_stdout

import pytest
import typer

from ipbp_cli.main import app, main
from ipbp_server.settings import ServerSettings
from tests.manual.pages import ROOT, blocks
from tests.servers import wait

API_LINE = "api=http://127.0.0.1:8050/api/v1"


def make_targets():
    return set(re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE))


class Reader:
    """`ipbp` runs in this process, since each new one would spend seconds on importing torch.

    Two kinds of line are checked and not run. `make` would install or refit, so its targets must only exist.
    `ipbp serve` would listen beyond loopback, so its options and settings must only be valid.
    """

    def __init__(self, server=None):
        self._server = server
        self._names = {}
        self._job = None

    def follow(self, page):
        found = blocks(page)
        assert found, f"{page.name} has no example"
        for language, text, above in found:
            {"sh": self._shell, "python": self._python, "pycon": self._session}[language](page, text, above)

    def _python(self, page, text, above):
        exec(compile("\n" * above + text, page, "exec"), self._names)

    def _session(self, page, text, above):
        examples = doctest.DocTestParser().get_doctest(text, self._names, page.name, str(page), above)
        report = []
        assert not doctest.DocTestRunner(verbose=False).run(examples, out=report.append, clear_globs=False).failed, (
            "".join(report)
        )
        self._names = examples.globs

    def _shell(self, page, text, _):
        for line in text.replace("\\\n", " ").splitlines():
            try:
                self._line(line)
            except Exception as error:
                error.add_note(f"In {page.name}: {line}")
                raise

    def _line(self, line):
        if line == API_LINE:  # `$api` is always the test's own server
            return
        words = shlex.split(line, comments=True)
        with pytest.MonkeyPatch.context() as patch:
            while words[0].startswith("IPBP_"):
                name, value = words.pop(0).split("=", 1)
                assert name.removeprefix("IPBP_").lower() in ServerSettings.model_fields
                patch.setenv(name, value)
            match words:
                case ["make", *arguments]:
                    assert {each for each in arguments if "=" not in each} <= make_targets()
                case ["curl", *_]:
                    self._curl(line)
                case ["ipbp", "serve", *arguments]:
                    typer.main.get_command(app).commands["serve"].make_context("serve", arguments)
                    ServerSettings()
                case ["ipbp", *arguments, ">", target]:
                    with open(target, "w", encoding="utf-8") as file, redirect_stdout(file):
                        self._line(shlex.join(["ipbp", *arguments]))
                    assert os.path.getsize(target)
                case ["ipbp" | ".venv/bin/ipbp", *arguments]:
                    patch.setattr(sys, "argv", ["ipbp", *arguments])
                    with pytest.raises(SystemExit) as stopped:
                        main()
                    assert stopped.value.code == 0
                case _:
                    raise AssertionError("The tests cannot run this line.")

    def _curl(self, line):
        """`ID` stands for the last job. A reader lets that job end before asking what it found."""
        assert "$api/" in line
        assert "://" not in line
        if "/jobs/ID" in line and "-X" not in line:
            job = wait(self._server.api, self._job)
            assert job["state"] == "done", job
        command = line.replace("/jobs/ID", f"/jobs/{self._job}").replace("curl", "curl -sS --fail-with-body", 1)
        environment = os.environ | {"api": f"{self._server.address}/api/v1", "no_proxy": "127.0.0.1"}
        done = subprocess.run(["bash", "-c", command], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr + done.stdout
        if '"kind"' in line:
            self._job = json.loads(done.stdout)["id"]
