import json
import shutil

import pytest

from ipbp_core import ModelError, Probe, ProbeError
from ipbp_core.names import MEASURES, POOLINGS
from tests.formats.keep import HERE
from tests.grammar import TEXT
from tests.stored import files_of, with_record, write_files
from tests.tiny_models import save_model, sentence_piece


@pytest.mark.slow
def test_an_archive_opens_as_the_folder_does_and_replaces_only_an_archive_of_a_probe(studied, tmp_path):
    stored, path = Probe.load(studied / "probes" / "studied"), tmp_path / "mine.zip"
    stored.save(path)
    opened = Probe.load(path)
    assert (opened.id, opened.record, opened.control_study()) == ("mine", stored.record, stored.control_study())
    assert opened.parse("the fox saw a hen") == stored.parse("the fox saw a hen")
    with pytest.raises(ProbeError, match="exists"):
        stored.save(path)
    stored.save(path, overwrite=True)
    path.write_text("a thesis")
    with pytest.raises(ProbeError, match="other things"):
        stored.save(path, overwrite=True)
    assert path.read_text() == "a thesis"


@pytest.fixture
def folder(probe, home, tmp_path):
    return shutil.copytree(home / "probes" / "tiny", tmp_path / "copy")


def test_a_loaded_probe_equals_the_fitted_one(probe, folder):
    loaded = Probe.load(folder)
    assert loaded.record == probe.record
    assert loaded.density(1, 2, "det") == probe.density(1, 2, "det")
    for measure in MEASURES:
        assert dict(loaded.mutual_information(measure), probe=None) == dict(
            probe.mutual_information(measure), probe=None
        )
    assert all(loaded.parse(TEXT, pooling=p).sentences == probe.parse(TEXT, pooling=p).sentences for p in POOLINGS)


def test_another_model_is_refused_and_a_moved_one_is_not(probe, folder, tiny_bert, tmp_path):
    other = save_model(tmp_path / "other", "bert", seed=1)
    with pytest.raises(ModelError, match=f"{tiny_bert.name}.*other"):
        Probe.load(folder, model=other).parse(TEXT)
    moved = shutil.copytree(tiny_bert, tmp_path / "moved")
    assert Probe.load(folder, model=moved).parse(TEXT).sentences == probe.parse(TEXT).sentences


@pytest.mark.parametrize(
    ("name", "change", "reason"),
    [
        (
            "probe.json",
            lambda data: data.replace(b'"format_version": 4', b'"format_version": 9'),
            "version 9.*version 4",
        ),
        ("probe.json", lambda data: data[:100], "not JSON"),
        ("probe.json", lambda data: data.replace(b'"layers":2', b'"layers":3'), "layer_numbers must be 3"),
        ("probe.json", lambda data: data.replace(b'"heads":4', b'"heads":5'), "do not match"),
        ("probe.json", lambda data: data.replace(b'"layers":2', b'"layers":"many"'), "model.layers"),
        ("joint.safetensors", lambda data: data[:-1], "checksum"),
    ],
)
def test_a_damaged_probe_is_refused_with_the_cause(folder, name, change, reason):
    (folder / name).write_bytes(change((folder / name).read_bytes()))
    with pytest.raises(ProbeError, match=reason):
        Probe.load(folder)


def test_saving_never_loses_what_was_there(folder, monkeypatch):
    probe = Probe.load(folder)
    with pytest.raises(ProbeError, match="already holds a probe"):
        probe.save(folder)
    probe.save(folder, overwrite=True)

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(ProbeError, match="No space left"):
        Probe.load(HERE / "version-2" / "home" / "probes" / "causal").save(folder, overwrite=True)
    assert Probe.load(folder).record == probe.record
    assert list(folder.parent.iterdir()) == [folder]

    (folder / "thesis.tex").write_text("mine")
    with pytest.raises(ProbeError, match="other things"):
        probe.save(folder, overwrite=True)


def test_a_bare_space_is_no_piece_of_a_word_unless_the_probe_was_fitted_so(train_file, tmp_path):
    model = save_model(tmp_path / "model", "roberta", tokenizer=sentence_piece())
    Probe.fit(train_file, model=model, limit=60).save(tmp_path / "new")
    files = files_of(tmp_path / "new")
    settings = json.loads(files["probe.json"])["settings"] | {"spaces_in_words": True}
    old = write_files(tmp_path / "old", with_record(files, settings=settings))
    for path, pieces in ((tmp_path / "new", ("q", "z")), (old, (" ", "q", "z"))):
        assert Probe.load(path).parse(["the", "qz"]).sentences[0].words[1].pieces == pieces
