"""Machines that these tests do not run on, as far as stand-ins for their devices and systems can show them."""

import ast
import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
import torch

from ipbp_core import InputError
from ipbp_core.attention import patterns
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


def test_the_norms_are_factorised_where_the_sums_are_kept(monkeypatch):
    """The meta device stands in for MPS, for which they are kept on the CPU."""
    seen = []
    real = torch.linalg.qr
    monkeypatch.setattr(
        torch.linalg, "qr", lambda x, mode: seen.append(x.device.type) or real(torch.ones(x.shape), mode)
    )
    monkeypatch.setattr(patterns, "for_float64", lambda device: torch.device("meta"))
    assert patterns._triangle(torch.ones(2, 5, 3)).device.type == "cpu"
    assert seen == ["meta"]


def test_a_worker_watches_its_pipe_elsewhere_than_on_its_standard_input():
    script = (
        "import os, time; from ipbp_server.jobs.worker import end_with_server; end_with_server(); "
        "print(os.path.samestat(os.fstat(0), os.stat(os.devnull)), flush=True); time.sleep(600)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes, **runner.apart_from_terminal()) as worker:
        try:
            assert worker.stdout.readline() == b"True\n"
            assert os.getsid(worker.pid) == worker.pid
            worker.stdin.close()
            assert worker.wait(60) == 1
        finally:
            worker.kill()


def test_on_windows_a_worker_gets_a_process_group_of_its_own(monkeypatch):
    monkeypatch.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 512, raising=False)
    monkeypatch.setattr(sys, "platform", "win32")
    assert runner.apart_from_terminal() == {"creationflags": 512}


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
