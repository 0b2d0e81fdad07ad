"""Machines that these tests do not run on, as far as stand-ins for their devices and systems can show them."""

import ast
import re
import signal
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
import torch

from ipbp_core import InputError
from ipbp_core.compute.devices import choose_device, is_out_of_memory
from ipbp_server.jobs import runner

ROOT = Path(__file__).parents[1]


@pytest.fixture
def card(monkeypatch):
    """A card that torch calls available. It computes on the CPU, until it is given a `failure`."""
    ones = torch.ones

    def on_card(*shape, device):
        if on_card.failure:
            raise on_card.failure
        return ones(*shape)

    on_card.failure = None
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch, "ones", on_card)
    return on_card


def test_auto_passes_over_a_card_that_cannot_compute_and_says_why(card, caplog):
    assert choose_device("auto").type == "cuda"
    card.failure = RuntimeError("CUDA error: no kernel image is available for execution on the device\nMore advice.")
    assert choose_device("cpu").type == "cpu"
    assert not caplog.text
    assert choose_device("auto").type == "cpu"
    assert "no kernel image" in caplog.text
    with pytest.raises(InputError, match=r"no kernel image.*Install a build"):
        choose_device("cuda")
    with pytest.raises(InputError, match="has no mps device"):
        choose_device("mps")


def test_a_failed_allocation_is_told_from_other_errors():
    with pytest.raises(RuntimeError) as too_large:
        torch.empty(2**58)
    with pytest.raises(RuntimeError) as mismatched:
        torch.ones(2) @ torch.ones(3)
    assert is_out_of_memory(too_large.value)
    assert not is_out_of_memory(mismatched.value)


def test_a_worker_watches_its_pipe_elsewhere_than_on_its_standard_input():
    script = (
        "import os, time; from ipbp_server.jobs.worker import end_with_server; end_with_server(); "
        "print(os.path.samestat(os.fstat(0), os.stat(os.devnull)), flush=True); time.sleep(600)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes, **runner.apart_from_terminal()) as worker:
        try:
            assert worker.stdout.readline() == b"True\n"
            worker.stdin.close()
            assert worker.wait(60) == 1
        finally:
            worker.kill()


def test_the_terminals_ctrl_c_stops_a_plain_child_and_not_a_worker():
    """The script stands for a server. It leads a process group of its own, to which it sends what a terminal would."""
    script = f"""
import os, signal, subprocess
signal.signal(signal.SIGINT, lambda *_: None)
children = [subprocess.Popen(["cat"], stdin=subprocess.PIPE, **own) for own in ({{}}, {runner.apart_from_terminal()})]
os.killpg(os.getpid(), signal.SIGINT)
for child in children:
    child.stdin.close()
    print(child.wait())
"""
    ran = subprocess.run([sys.executable, "-c", script], start_new_session=True, capture_output=True, check=True)
    assert list(map(int, ran.stdout.split())) == [-signal.SIGINT, 0]


def test_every_package_that_the_source_imports_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    extras = [each for name, each in project["project"]["optional-dependencies"].items() if name != "dev"]
    requirements = [line for lines in (project["project"]["dependencies"], *extras) for line in lines]
    declared = {name for line in requirements for name in re.findall(r"[a-z][\w-]*", line.lower())}
    folders = [ROOT / each for each in project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]]
    imported = set()
    for path in (path for folder in folders for path in folder.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if isinstance(node, ast.ImportFrom) else [each.name for each in node.names]
                imported |= {name.split(".")[0] for name in names}
    outside = imported - sys.stdlib_module_names - {folder.name for folder in folders}
    providers = packages_distributions() | {"pydantic_core": ["pydantic"]}  # which pins it
    assert "anyio" in outside
    assert [x for x in outside if not declared & {each.lower().replace("_", "-") for each in providers[x]}] == []
