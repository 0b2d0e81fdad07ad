import weakref
from types import SimpleNamespace

import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from ipbp_core import ModelError, Probe
from ipbp_core.attention.model import load_model
from ipbp_core.training import control
from tests import grammar
from tests.adapters import lora, save_adapter
from tests.tiny_models import save_model


def untrained(probe):
    return probe.record.held_out.default("random-weights")


@pytest.fixture(scope="module")
def large_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    for name, count in (("train", 450), ("dev", 230)):
        (folder / f"{name}.conllu").write_text(grammar.conllu(grammar.sentences(count, seed=count)))
    return folder / "train.conllu", folder / "dev.conllu"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "fitted", "scored"), [({}, 400, 200), ({"control_limit": 50}, 50, 230), ({"controls": True}, 450, 230)]
)
def test_the_control_is_small_unless_more_is_asked_for(tiny_bert, large_files, options, fitted, scored):
    train, dev = large_files
    probe = Probe.fit(train, tiny_bert, held_out=dev, **options)
    assert (probe.record.controls.random_weights_sentences, untrained(probe).sentences) == (fitted, scored)
    assert probe.mutual_information().noise_floor
    assert any("small one" in note for note in probe.record.held_out.notes) == (not options)
    scores = probe.evaluate(dev)
    assert untrained(probe) in scores.controls
    assert any("sample of 200" in note for note in scores.notes) == (not options)


@pytest.mark.slow
def test_the_control_does_not_use_the_models_weights_nor_change_the_probe(tmp_path, train_file):
    folders = [save_model(tmp_path / str(seed), "bert", seed=seed) for seed in (1, 2)]
    loaded = {"model": AutoModel.from_pretrained(folders[1]), "tokenizer": AutoTokenizer.from_pretrained(folders[1])}
    one, other = Probe.fit(train_file, folders[0], limit=60), Probe.fit(train_file, **loaded, limit=60)
    assert one.record.held_out.find("ipbp", "mst") != other.record.held_out.find("ipbp", "mst")
    assert untrained(one).uas > 0
    assert untrained(one) == untrained(other)
    bare = Probe.fit(train_file, folders[0], limit=60, controls=False)
    assert (untrained(bare), bare.record.controls, bare.mutual_information().noise_floor) == (None, None, None)
    assert bare._data.checksum == one._data.checksum


@pytest.mark.parametrize("full", ["machine", "container", "device"])
def test_with_no_room_a_default_fit_goes_without_the_control(tiny_bert, train_file, tmp_path, monkeypatch, full):
    def no_room(*_):
        raise torch.OutOfMemoryError

    if full == "machine":
        monkeypatch.setattr(control.psutil, "virtual_memory", lambda: SimpleNamespace(available=10**8))
    elif full == "container":
        (tmp_path / "memory.max").write_text("100000000\n")
        monkeypatch.setattr(control, "_CONTAINER_LIMIT", tmp_path / "memory.max")
    else:
        monkeypatch.setattr(control, "untrained", no_room)
    probe = Probe.fit(train_file, tiny_bert, limit=30)
    assert (untrained(probe), probe.record.controls) == (None, None)
    assert "left out" in probe.record.held_out.notes[-1]
    assert "memory" in probe.record.held_out.notes[-1]
    assert probe.mutual_information().noise_floor


def test_a_control_that_was_asked_for_is_never_left_out(tiny_bert, train_file, monkeypatch):
    def no_room(*_):
        raise ModelError("The device has no room.")

    monkeypatch.setattr(control, "untrained", no_room)
    with pytest.raises(ModelError, match="no room"):
        Probe.fit(train_file, tiny_bert, limit=30, controls=True)


@pytest.mark.slow
def test_an_adapter_gets_the_control_of_its_base(tmp_path, tiny_bert, train_file):
    save_adapter(tmp_path / "adapter", tiny_bert, lora("query", "key"), AutoModel)
    adapted, base = (Probe.fit(train_file, model, limit=40) for model in (tmp_path / "adapter", tiny_bert))
    assert adapted.record.model.adapter
    assert untrained(adapted).uas == untrained(base).uas


def test_a_model_on_disk_makes_way_for_a_full_control(tiny_bert, dev_file, monkeypatch):
    trained, held = [], []

    def noting(*arguments):
        trained.append(weakref.ref((model := load_model(*arguments)).network))
        return model

    monkeypatch.setattr("ipbp_core.training.fitting.load_model", noting)
    monkeypatch.setattr(control, "load_model", lambda *given: held.append(trained[0]()) or load_model(*given))
    probe = Probe.fit(dev_file, tiny_bert, controls=True)
    assert held == [None]
    assert probe.parse("the fox saw a hen").sentences
