"""Every kept `IPBP_HOME` opens whole. An answer may gain fields, and must keep those that it had."""

import gzip
import json
import shutil

import pytest

from ipbp_core import Probe
from ipbp_core.record import FORMAT_VERSION
from tests.formats.keep import ANSWERS, CAUSAL_FOLDER, HERE, MODEL_FOLDER, ask
from tests.grammar import TEXT
from tests.hub import hub
from tests.servers import serving, wait

KEPT = sorted(home.parent.name for home in HERE.glob("*/home"))


def require_kept(then, now, place):
    if isinstance(then, dict):
        for name, value in then.items():
            require_kept(value, now[name], f"{place}.{name}")
    elif isinstance(then, list):
        for index, (value, found) in enumerate(zip(then, now, strict=True)):
            require_kept(value, found, f"{place}[{index}]")
    else:
        assert now == (pytest.approx(then, rel=1e-3, abs=2e-3) if isinstance(then, float) else then), place


def test_a_home_is_kept():
    assert KEPT


@pytest.mark.parametrize("name", KEPT)
def test_a_kept_home_gives_the_same_answers_and_its_waiting_jobs_run(name, tmp_path):
    home = shutil.copytree(HERE / name / "home", tmp_path / "home")
    with (
        hub(MODEL_FOLDER, tmp_path / "cache", CAUSAL_FOLDER) as stand_in,
        serving(home, environment=stand_in.environment, preload=False) as server,
    ):
        for each in json.loads(gzip.decompress((HERE / name / ANSWERS).read_bytes())):
            require_kept(each["answer"], ask(server.api, each["path"], each["body"]), each["path"])
        for resource in ("probes", "treebanks", "jobs"):
            assert ask(server.api, f"/{resource}", None)["unreadable"] == {}
        last = ask(server.api, "/jobs", None)["jobs"][:2]
        assert [wait(server.api, job["id"])["probe"] for job in last] == ["was-queued", "was-running"]


@pytest.mark.parametrize("name", KEPT)
def test_a_kept_probe_is_saved_in_todays_format_and_gives_the_same_parse(name, tmp_path):
    kept = Probe.load(HERE / name / "home" / "probes" / "kept", model=MODEL_FOLDER)
    kept.save(tmp_path / "kept")
    saved = Probe.load(tmp_path / "kept", model=MODEL_FOLDER)
    assert (f"version-{kept.record.format_version}", saved.record.format_version) == (name, FORMAT_VERSION)
    assert saved.record.settings.spaces_in_words == (name == "version-1")
    assert saved.parse(TEXT) == kept.parse(TEXT)
