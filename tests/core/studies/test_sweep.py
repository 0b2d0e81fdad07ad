"""Sweeps over a run's checkpoints and over a model's revisions."""

import gc
import json
import os
import shutil
import sys

import numpy as np
import pytest
from transformers import PreTrainedModel

from ipbp_core import InputError, ModelError, NotFoundError, Probe, StorageError, sweep
from ipbp_core.options import SweepOptions
from ipbp_core.sweeps import measuring
from ipbp_core.sweeps.folder import claimed
from ipbp_core.sweeps.run import SweepPlan
from tests.adapters import lora, save_adapter
from tests.hub import MODEL, hub
from tests.references import save_language_model
from tests.servers import running, until
from tests.tiny_models import save_model

pytestmark = pytest.mark.slow

QUICK = {"limit": 12, "pieces": "last", "scores": "raw"}


@pytest.fixture
def run(training_run, tmp_path):
    return shutil.copytree(training_run, tmp_path / "run")


@pytest.fixture
def fitted(monkeypatch):
    """The names of the models that are fitted on, each with the number of networks that were in memory before it."""
    seen = []
    real_fit = measuring.fit

    def fit(train, held_out, source, *rest):
        networks = sum(issubclass(type(each), PreTrainedModel) for each in gc.get_objects())
        seen.append((source.revision or os.path.basename(source.name), networks))
        return real_fit(train, held_out, source, *rest)

    monkeypatch.setattr(measuring, "fit", fit)
    return seen


def names(fitted):
    found = [name for name, _ in fitted]
    fitted.clear()
    return found


def test_a_row_equals_a_single_fit_of_its_checkpoint(swept, training_run, derived_file, dev_file, pairs_file):
    assert [row.step for row in swept.rows] == [0, 20, 100]
    assert len({row.uas for row in swept.rows}) > 1
    row = swept.rows[1]
    alone = Probe.fit(derived_file, training_run / "checkpoint-20", held_out=dev_file, controls=True)
    assert row.loaded == alone.record.model
    assert row.loaded.tokenizer.name == str(training_run)
    for own, held_out in ((row, alone.record.held_out), (row.visible, alone.record.visible.held_out)):
        assert set(own.controls) == {"next-word", "position", "random-weights"}
        for control, scores in {None: own, **own.controls}.items():
            expected = held_out.find("joint", "eisner", control)
            assert (scores.uas, scores.las, scores.uas_interval) == (expected.uas, expected.las, expected.uas_interval)

    for orientation in ("original", "visible"):
        for measure in ("binary", "beyond-position"):
            expected = alone.mutual_information(measure, normalized=False, orientation=orientation)
            table = np.array(expected.values[: len(swept.labels)])
            found = swept.mutual_information(20, measure, orientation=orientation)
            np.testing.assert_allclose(found.values, table, atol=1e-6)
            course = swept.head(1, 2, measure, orientation=orientation)
            np.testing.assert_allclose(np.array(course.values)[:, 1], table[:, 1, 2], atol=1e-6)
            best = [x.bits[1] for x in swept.courses if (x.measure, x.orientation) == (measure, orientation)]
            np.testing.assert_allclose(best, table.max((1, 2)), atol=1e-6)

    pairs = [json.loads(line) for line in pairs_file.read_text().splitlines()]
    right = [alone.attribute(each["sentence_good"], each["sentence_bad"]).margin > 0 for each in pairs]
    assert (row.pairs[0].pairs, row.pairs[0].accuracy) == (len(right), round(100 * np.mean(right), 2))


@pytest.fixture(scope="module")
def of_encoder(tiny_bert, dev_file, tmp_path_factory):
    """A run of one checkpoint, its sweep, and that checkpoint's whole probe."""
    folder = tmp_path_factory.mktemp("encoder")
    shutil.copytree(tiny_bert, folder / "run" / "checkpoint-1")
    found = sweep(dev_file, folder / "out", run=folder / "run", keep_probes=True, controls=False)
    return folder, found, Probe.load(folder / "out" / "probes" / "checkpoint-1")


@pytest.mark.parametrize("measure", ["binary", "matched"])
@pytest.mark.parametrize("orientation", [None, "transposed"])
def test_an_encoders_sweep_has_its_probes_maps(of_encoder, measure, orientation):
    _, found, alone = of_encoder
    table = found.mutual_information(1, measure, orientation=orientation)
    expected = alone.mutual_information(measure, normalized=False, orientation=orientation)
    assert (found.orientation, found.map_orientation) == ("original", "either")
    assert table.orientation == (orientation or "either")
    assert table.labels == tuple(x.name for x in found.labels if x.name not in expected.reasons)
    course = found.head(1, 2, measure, orientation=orientation)
    peaks = [x for x in found.courses if (x.measure, x.orientation) == (measure, table.orientation)]
    for at, row in enumerate(map(expected.labels.index, table.labels)):
        np.testing.assert_allclose(table.values[at], expected.values[row], atol=1e-6)
        np.testing.assert_allclose(table.errors[at], expected.errors[row], atol=1e-6)
        assert table.directions[at] == expected.directions[row]
        assert (course.errors[at], course.directions[at]) == ([table.errors[at][1][2]], [table.directions[at][1][2]])
        best = expected.best[row][0]
        assert (peaks[at].heads, peaks[at].directions) == (((best.layer, best.head),), (best.direction,))
    assert table.to_records()[6].items() >= {"direction": table.directions[0][1][2], "layer": 1, "head": 2}.items()


def test_an_earlier_releases_sweep_opens_but_takes_no_new_rows(of_encoder, dev_file, tmp_path):
    folder, new, _ = of_encoder
    out = shutil.copytree(folder / "out", tmp_path / "sweeps" / "run-0123abcd")
    path = out / "checkpoints" / "checkpoint-1" / "measurement.json"
    stored = json.loads(path.read_text())
    stored["measurement"]["peaks"] = [
        {name: peak[name] for name in ("label", "measure", "orientation", "head", "bits", "noise_floor")}
        for peak in stored["measurement"]["peaks"]
        if peak["orientation"] == "original" and peak["measure"] != "matched"
    ]
    path.write_text(json.dumps(stored))

    found = sweep(dev_file, out, run=folder / "run")
    table = found.mutual_information()
    assert (table.orientation, table.errors, "earlier release" in table.notes[0]) == ("original", None, True)
    assert (found.rows, table.values) == (new.rows, new.mutual_information(orientation="original").values)
    with pytest.raises(InputError, match=r"has no matched .* new folder"):
        found.head(0, 0, "matched")

    kept = {file: file.read_bytes() for file in out.rglob("*.json")}
    shutil.copytree(folder / "run" / "checkpoint-1", folder / "run" / "checkpoint-2")
    with pytest.raises(InputError, match="no correction for bias, so a new row for checkpoint-2"):
        sweep(dev_file, out, run=folder / "run")
    assert {file: file.read_bytes() for file in out.rglob("*.json")} == kept
    assert not SweepPlan.of(SweepOptions(treebank=dev_file, run=folder / "run")).folder_in(tmp_path).exists()


def test_the_half_step_is_the_first_with_half_of_the_last_value(swept):
    for course in swept.courses:
        reached = [step for step, bits in zip((0, 20, 100), course.bits, strict=True) if 2 * bits >= course.bits[-1]]
        assert course.half_step == (reached[0] if course.bits[-1] > course.noise_floor[-1] else None)
    assert len({course.half_step for course in swept.courses}) > 1


def test_only_what_is_new_is_measured_with_one_model_in_memory(run, dev_file, pairs_file, tmp_path, fitted):
    def again(**changes):
        return sweep(dev_file, tmp_path / "out", run=run, pairs=pairs_file, pairs_limit=2, **QUICK | changes)

    first = again()
    assert len({networks for _, networks in fitted}) == 1
    assert names(fitted) == ["checkpoint-0", "checkpoint-20", "checkpoint-100"]
    assert not list((tmp_path / "out").rglob("probe.json"))

    shutil.rmtree(run / "checkpoint-0")
    save_language_model(run / "checkpoint-50", "gpt2", seed=50)
    second = again()
    assert names(fitted) == ["checkpoint-50"]
    assert [row.step for row in second.rows] == [0, 20, 50, 100]
    assert tuple(row for row in second.rows if row.step != 50) == first.rows

    shutil.copy(run / "checkpoint-50" / "model.safetensors", run / "checkpoint-100")
    os.utime(run / "checkpoint-100" / "model.safetensors", (1, 1))
    (tmp_path / "out" / "checkpoints" / "checkpoint-20" / "information.safetensors").write_bytes(b"cut")
    with pytest.raises(StorageError, match="Run the sweep again"):
        second.mutual_information(20)
    third = again()
    assert names(fitted) == ["checkpoint-20", "checkpoint-100"]
    assert third.mutual_information(100).values == third.mutual_information(50).values

    with pytest.raises(InputError, match="seed was 0, and now it is 1"):
        again(seed=1)
    assert json.loads((tmp_path / "out" / "sweep.json").read_text()) == third.model_dump(mode="json")


def test_a_damaged_or_foreign_checkpoint_is_reported_and_the_rest_go_on(run, dev_file, tmp_path, caplog):
    weights = run / "checkpoint-0" / "model.safetensors"
    whole = weights.read_bytes()
    weights.write_bytes(whole[:2000])
    save_model(run / "checkpoint-7", "gpt2", num_hidden_layers=1)
    (run / "checkpoint-8").mkdir()
    found = sweep(dev_file, tmp_path / "out", run=run, keep_probes=True, **QUICK)
    assert [row.step for row in found.rows] == [20, 100]
    assert list(found.failures) == ["checkpoint-0", "checkpoint-7", "checkpoint-8"]
    assert "1 layers of 4 heads" in found.failures["checkpoint-7"]
    assert "checkpoint-0 could not be measured" in caplog.text
    assert "checkpoint-0 has no row" in found.to_markdown()
    assert Probe.load(tmp_path / "out" / "probes" / "checkpoint-20").record.model == found.rows[0].loaded
    weights.write_bytes(whole)
    assert sweep(dev_file, tmp_path / "out", run=run, **QUICK).rows[0].step == 0


def test_a_sweep_that_is_killed_resumes_to_the_same_result(run, dev_file, tmp_path, fitted):
    out = tmp_path / "killed" / "out"
    options = [f"--{name}={value}" for name, value in QUICK.items()]
    command = [sys.executable, "-m", "ipbp_cli", "sweep", dev_file, "--run", run, "--out", out, *options]
    with running(command, tmp_path / "log", os.environ) as process:
        until((out / "checkpoints" / "checkpoint-0").exists)
        assert process.poll() is None
    resumed = sweep(dev_file, out, run=run, **QUICK)
    assert names(fitted) in (["checkpoint-20", "checkpoint-100"], ["checkpoint-100"])
    unbroken = sweep(dev_file, tmp_path / "out", run=run, **QUICK)
    assert resumed.model_dump() == unbroken.model_dump()
    assert resumed.head(1, 1) == unbroken.head(1, 1)


def test_adapters_are_swept_as_adapted_models(dev_file, tmp_path):
    base = save_language_model(tmp_path / "base", "gpt2")
    for step, spread in ((0, 0), (9, 0.2)):
        save_adapter(tmp_path / "run" / f"checkpoint-{step}", base, lora("c_attn"), spread=spread)
    found = sweep(dev_file, tmp_path / "out", run=tmp_path / "run", **QUICK)
    plain = Probe.fit(dev_file, base, **QUICK).mutual_information(normalized=False).values[: len(found.labels)]
    np.testing.assert_allclose(found.mutual_information(0).values, plain, atol=1e-6)
    assert not np.allclose(found.mutual_information(9).values, plain, atol=1e-3)


def test_revisions_come_in_training_order_each_with_its_commit(tiny_bert, dev_file, tmp_path, monkeypatch, fitted):
    with hub(tiny_bert, tmp_path / "cache") as stand_in:
        stand_in.take_requests_of_this_process(monkeypatch)
        early = stand_in.publish(MODEL, save_model(tmp_path / "early", "bert", seed=1), "step512")
        late = stand_in.publish(MODEL, save_model(tmp_path / "late", "bert", seed=2), "step2k", "main")
        found = sweep(dev_file, tmp_path / "out", model=MODEL, revisions="step2k, step512,step9", **QUICK)
        rows = [(row.model, row.step, row.loaded.revision) for row in found.rows]
        assert rows == [(f"{MODEL}@step512", 512, early), (f"{MODEL}@step2k", 2000, late)]
        assert "no revision" in found.failures["step9"]
        with pytest.raises(InputError, match="causal"):
            found.head(0, 0, orientation="visible")

        fitted.clear()
        given = ["step512", "step2k", "step9"]
        unnumbered = sweep(dev_file, tmp_path / "out", model=MODEL, revisions=[*given, "main"], **QUICK)
        assert (unnumbered.steps, [row.step for row in unnumbered.rows]) == ("places in the list", [1, 2, 4])
        numbered = sweep(dev_file, tmp_path / "out", model=MODEL, revisions=[*given, "main=3000"], **QUICK)
        assert (numbered.steps, [row.step for row in numbered.rows]) == ("training steps", [512, 2000, 3000])
        assert names(fitted) == ["step9", "main", "step9"]
        [note] = [each for each in numbered.notes if "same weights" in each]
        assert note.startswith("step2k and main give")

        moved = stand_in.publish(MODEL, save_model(tmp_path / "later", "bert", seed=3), "main")
        del stand_in.refs[MODEL]["step512"]
        again = sweep(dev_file, tmp_path / "out", model=MODEL, revisions="step512,step2k,main=3000", **QUICK)
        assert (names(fitted), [row.loaded.revision for row in again.rows]) == (["main"], [early, late, moved])
        assert not any("same weights" in note for note in again.notes)


def test_a_sweep_names_what_it_leaves_out_and_takes_the_sides_of_its_pairs(run, dev_file, pairs_file, tmp_path):
    (run / "checkpoint-0").rename(run / "final")
    later = (run / "checkpoint-20").rename(tmp_path / "later")
    (run / "step20").mkdir()
    pairs = [json.loads(line) for line in pairs_file.read_text().splitlines()][:5]
    (folder := tmp_path / "pairs").mkdir()
    for name, line in (("a", "x\t{sentence_good}\t{sentence_bad}\n"), ("b", "x\t{sentence_bad}\t{sentence_good}\n")):
        (folder / f"{name}.tsv").write_text("".join(line.format(**each) for each in pairs))
    options = QUICK | {"run": run, "pairs": folder, "good": 2, "bad": 3, "controls": False}
    assert list(sweep(dev_file, tmp_path / "out", **options).failures) == ["step20"]
    later.rename(run / "step20-unsharded")
    found = sweep(dev_file, tmp_path / "out", **options)
    assert [(row.checkpoint, row.step) for row in found.rows] == [("step20-unsharded", 20), ("checkpoint-100", 100)]
    assert "no step in its name: final" in found.to_markdown()
    assert [sum(each.accuracy for each in row.pairs) for row in found.rows] == [100, 100]


def test_wrong_requests_say_what_to_give(swept, run, dev_file, tmp_path):
    out = tmp_path / "out"
    for arguments, message in (
        ({}, "either a run's folder"),
        ({"model": MODEL}, "together with its `revisions`"),
        ({"run": run / "checkpoint-0"}, "the folder above it"),
        ({"run": tmp_path / "none"}, "not a folder"),
        ({"model": str(run), "revisions": "a"}, "give it as the run"),
        ({"model": MODEL, "revisions": "a,a"}, "Give each once"),
        ({"model": MODEL, "revisions": "../a"}, "not a revision"),
        ({"run": run, "pairs_limit": 5}, "without a file"),
    ):
        with pytest.raises(InputError, match=message):
            sweep(dev_file, out, **arguments)
    with pytest.raises(InputError, match="in use for other things"):
        sweep(dev_file, run, run=run)
    with claimed(out), pytest.raises(InputError, match="Another sweep"):
        sweep(dev_file, out, run=run)
    (tmp_path / "empty" / "checkpoint-1").mkdir(parents=True)
    with pytest.raises(ModelError, match="No checkpoint could be measured"):
        sweep(dev_file, out, run=tmp_path / "empty")
    assert len(sweep(dev_file, out, run=run, **QUICK).rows) == 3
    with pytest.raises(NotFoundError, match="0, 20, 100"):
        swept.mutual_information(7)


def test_a_sweep_goes_on_with_its_own_controls_and_with_options_that_it_never_knew(run, dev_file, tmp_path, fitted):
    later = (run / "checkpoint-100").rename(tmp_path / "checkpoint-100")
    out = tmp_path / "sweeps" / "run-0123abcd"
    sweep(dev_file, out, run=run, controls=False, **QUICK)
    stored = json.loads((out / "plan.json").read_text())
    del stored["conditions"]["subtypes"]
    (out / "plan.json").write_text(json.dumps(stored))

    def folder_for(**options):
        return SweepPlan.of(SweepOptions(treebank=dev_file, run=run, **QUICK, **options)).folder_in(tmp_path)

    assert folder_for() == folder_for(controls=False) == out
    for other in ("controls", "subtypes"):
        assert folder_for(**{other: True}) != out
        with pytest.raises(InputError, match=f"whose {other} was False, and now it is True"):
            sweep(dev_file, out, run=run, **QUICK, **{other: True})
    later.rename(run / later.name)
    fitted.clear()
    rows = sweep(dev_file, out, run=run, **QUICK).rows
    assert names(fitted) == ["checkpoint-100"]
    assert ["random-weights" in row.scores.controls for row in rows] == [False] * 3
