"""Every kept `IPBP_HOME` opens whole. An answer may gain fields, and must keep those that it had."""

import gzip
import json
import shutil

import pytest

from ipbp_core import Probe, ProbeError
from ipbp_core.record import FORMAT_VERSION
from ipbp_core.store.migrations import migrate_inspection, migrate_sweep
from ipbp_server.jobs.store import JobStore
from ipbp_server.jobs.work import perform
from tests.formats.keep import ANSWERS, CAUSAL_FOLDER, HERE, MODEL_FOLDER, ask
from tests.formats.trees import PROBES, TREES, trees_of
from tests.hub import hub
from tests.servers import client
from tests.stored import files_of, with_record, write_files

KEPT = sorted(home.parent.name for home in HERE.glob("*/home"))
THEN = json.loads(gzip.decompress(TREES.read_bytes()))


def differences(then, now, place):
    if place.endswith(".request.subtypes") and now is None:
        return  # a study of a probe always followed the probe in this, and now its order says so
    if place.endswith(".claims") and len(now) == len(then) + 1:  # the posteriors' two rivals have a claim each
        assert all(each["evidence"].split(": ")[1].rstrip(".") in then[1]["evidence"] for each in now[1:3])
        then, now = [then[0], *then[2:]], [now[0], *now[3:]]
    if isinstance(then, dict) and isinstance(now, dict):
        for name, value in then.items():
            if name not in now:
                yield f"{place}.{name} is gone"
            elif (name, value, now[name]) == ("orientation", None, "original"):
                continue  # the paper's orientation once went unnamed
            elif name == "summary" and "/heads/" in place:
                continue  # a head's sentence now says which way it looks
            elif not place.endswith(".reasons"):  # their wording is free
                yield from differences(value, now[name], f"{place}.{name}")
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for index, (value, found) in enumerate(zip(then, now, strict=True)):
            yield from differences(value, found, f"{place}[{index}]")
    elif now != (pytest.approx(then, rel=1e-3, abs=2e-3) if isinstance(then, float) else then):
        yield f"{place} was {then!r:.200}, and is {now!r:.200}"


def as_it_was_meant(path, home):
    """Maps were in the paper's orientation by default, and now that must be asked for."""
    if home not in ("version-1", "version-2"):
        return path
    of_heads = any(part in path for part in ("/mi?", "/pairs?", "/density?", "/depth", "/heads/"))
    return f"{path}{'&' if '?' in path else '?'}orientation=original" if of_heads and "orient" not in path else path


def test_a_home_is_kept():
    assert KEPT


@pytest.mark.parametrize("name", KEPT)
def test_a_kept_home_gives_the_same_answers_and_its_waiting_jobs_run(name, tmp_path, monkeypatch):
    """The server and its jobs run in this process, since each new one would spend most of its time on imports."""
    home = shutil.copytree(HERE / name / "home", tmp_path / "home")
    api = client(home=home)
    with hub(MODEL_FOLDER, tmp_path / "cache", CAUSAL_FOLDER) as stand_in:
        stand_in.take_requests_of_this_process(monkeypatch)
        changed = []
        for each in json.loads(gzip.decompress((HERE / name / ANSWERS).read_bytes())):
            changed += differences(
                each["answer"], ask(api, as_it_was_meant(each["path"], name), each["body"]), each["path"]
            )
        assert changed == []
        jobs = JobStore(home)
        for job in jobs.active():
            jobs.folder(job.id).mkdir(exist_ok=True)
            perform(jobs, job, api.app.state.settings)
    for resource in ("probes", "treebanks", "pairs", "jobs"):
        assert ask(api, f"/{resource}", None)["unreadable"] == {}
    last = ask(api, "/jobs", None)["jobs"][:2]
    assert [(job["state"], job["probe"]) for job in last] == [("done", "was-queued"), ("done", "was-running")]


@pytest.mark.parametrize("name", PROBES)
def test_a_kept_probe_gives_the_trees_that_it_gave_and_so_does_its_copy_in_todays_format(name, tmp_path):
    files = files_of(HERE / name)
    kept = Probe.load(HERE / name, model=HERE / PROBES[name])
    kept.save(tmp_path / "kept")
    saved = Probe.load(tmp_path / "kept", model=HERE / PROBES[name])
    assert trees_of(kept, THEN["sentences"]) == trees_of(saved, THEN["sentences"]) == THEN["trees"][name]
    assert saved.record == kept.record.model_copy(update={"format_version": FORMAT_VERSION})
    assert files_of(HERE / name) == files

    record = saved.record
    assert record.settings.spaces_in_words == record.model.ignores_mask_bias == name.startswith("version-1")
    assert record.settings.ignores_mask
    assert record.languages == (("en", "tr") if record.model.causal else ("en",))


def test_scores_on_the_training_file_are_marked_as_seen(tmp_path):
    files = files_of(HERE / "version-2/home/probes/kept")
    record = Probe.load(HERE / "version-2/home/probes/kept").record
    train = record.treebank.model_dump()
    on_train = with_record(files, held_out={"treebank": train | {"name": "renamed"}})
    assert not record.held_out.seen
    assert Probe.load(write_files(tmp_path / "seen", on_train)).record.held_out.seen

    result = json.loads((HERE / "version-2/home/jobs/37bd8c23ce6c/result.json").read_bytes())
    assert "seen" not in migrate_inspection(result, record.treebank)["evaluation"]
    result["evaluation"]["treebank"] = train
    assert migrate_inspection(result, record.treebank)["evaluation"]["seen"]

    assert not migrate_sweep({"train": train, "held_out": record.held_out.treebank.model_dump()})["seen"]
    assert migrate_sweep({"train": train, "held_out": train})["seen"]


@pytest.mark.parametrize("change", [{"settings": 1}, {"model": []}, {"held_out": {"treebank": 1}}, {"visible": 1}])
def test_damage_that_a_migration_meets_is_named(change, tmp_path):
    record = json.loads((HERE / "version-1/home/probes/kept/probe.json").read_bytes())
    [(field, value)] = change.items()
    record[field] = record[field] | value if isinstance(value, dict) else value
    with pytest.raises(ProbeError, match=f"damaged: {field}"):
        Probe.load(write_files(tmp_path / "damaged", {"probe.json": json.dumps(record).encode()}))
