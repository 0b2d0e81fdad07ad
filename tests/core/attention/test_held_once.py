"""One copy of a model reads and intervenes, packed or not, and long work takes `auto` unless it is told otherwise."""

import gc
import shutil
import weakref
from copy import copy

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM, AutoTokenizer

from ipbp_core import Probe, sweep
from ipbp_core.attention import held, precision
from ipbp_core.errors import CannotInterveneError
from ipbp_core.models import packing
from ipbp_core.sweeps.folder import SweepFolder
from tests.tiny_models import save_model

WORDS = ["the", "old", "fox", "saw", "a", "hen"]
PAIR = ("the fox saw a hen", "the fox found a hen")
BUILDERS = {"bert": AutoModelForMaskedLM, "gpt2": AutoModelForCausalLM}


@pytest.fixture
def by_default(monkeypatch, tmp_path):
    """No precision is set, on a device that has bfloat16."""
    monkeypatch.delenv("IPBP_PRECISION")
    monkeypatch.setenv("IPBP_HOME", str(tmp_path / "home"))  # with no scores in its cache
    for module in (held, precision):
        monkeypatch.setattr(module, "has_bfloat16", lambda _: True)


def reopened(probe, folder, **options):
    copy(probe).save(folder / "probe")  # saving renames it
    return Probe.load(folder / "probe", **options)


def loaded(probe):
    return probe._runtime.held.loaded


def test_an_intervention_lets_the_first_copy_go_and_its_model_then_reads(causal_probe, tmp_path):
    probe = reopened(causal_probe, tmp_path)
    before = probe.attention(WORDS), probe.mask(WORDS, 2)
    first = weakref.ref(loaded(probe)["float32"].network)
    probe.trace(*PAIR)
    gc.collect()
    assert first() is None
    [model] = loaded(probe).values()
    assert np.array_equal(probe.attention(WORDS), before[0])
    assert probe.mask(WORDS, 2) == before[1]
    probe.study("use", treebank=[[("a", 2, "det"), ("hen", 0, "root")]] * 2, checks=0)
    assert list(loaded(probe).values()) == [model]


def test_a_model_with_no_head_goes_on_reading(probe, tmp_path):
    probe = reopened(probe, tmp_path)
    before = probe.parse(WORDS)
    for _ in range(2):
        with pytest.raises(CannotInterveneError):
            probe.attribute(*PAIR)
        assert probe.parse(WORDS) == before


@pytest.mark.slow
@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="This torch cannot pack.")
@pytest.mark.parametrize("family", BUILDERS)
def test_packed_weights_replace_the_plain_ones_and_pass_the_same_gradients(family, dev_file, tmp_path, monkeypatch):
    folder = save_model(tmp_path / "model", family, builder=BUILDERS[family], hidden_size=256, initializer_range=0.05)
    Probe.fit(dev_file, folder, limit=15, controls=False).save(tmp_path / "probe")

    def run(is_packed):
        monkeypatch.setattr(packing, "packing_gains", lambda _: is_packed)
        probe = Probe.load(tmp_path / "probe")
        figures = (probe.attribute(*PAIR).values, probe.trace(*PAIR).attribution, probe.mask(WORDS, 2).norm)
        whole = loaded(probe)["float32"]._whole
        packed = sum(each.packed.numel() for each in whole.modules() if hasattr(each, "packed"))
        return np.concatenate(list(map(np.ravel, figures))), sum(x.numel() for x in whole.parameters()), packed

    (expected, weights, none), (found, plain, packed) = run(False), run(True)
    assert none == 0 < packed == weights - plain
    np.testing.assert_allclose(found, expected, atol=2e-4)


@pytest.mark.slow
def test_fits_and_files_take_auto_and_typed_text_float32(by_default, causal_probe, dev_file, pairs_file, tmp_path):
    probe = Probe.fit(dev_file, causal_probe.record.model.name, controls=False)
    assert probe.record.settings.precision == "bfloat16"
    typed = probe.parse(WORDS)
    assert (typed.precision, list(loaded(probe))) == ("float32", ["float32"])
    card = probe.score_pairs(pairs_file)
    asked = probe.ask(dev_file, "pattern { G -> D }")
    few = probe.study_sufficient(dev_file, limit=4, sizes=[2])
    long = (probe.parse_file(dev_file), probe.evaluate(dev_file), card.settings, asked, few.settings)
    assert [each.precision for each in long] + list(loaded(probe)) == ["bfloat16"] * 6
    assert probe.parse(WORDS) == typed

    exact = reopened(probe, tmp_path, precision="float32")
    assert exact.parse_file(dev_file).precision == "float32"
    margins = exact.score_pairs(pairs_file).files[0].margins
    assert card.files[0].margins != margins
    np.testing.assert_allclose(card.files[0].margins, margins, atol=0.05 * np.abs(margins).max())


def test_a_model_that_fails_the_check_is_checked_and_loaded_once(
    by_default, causal_probe, dev_file, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(precision, "TOLERANCE", 0)
    probe = reopened(causal_probe, tmp_path)
    assert probe.parse_file(dev_file).precision == "float32"
    [model] = loaded(probe).values()
    probe.parse(WORDS)
    assert probe.ask(dev_file, "pattern { G -> D }").precision == "float32"
    assert Probe.load(tmp_path / "probe").question(dev_file, "pattern { G -> D }").is_read
    assert list(loaded(probe).values()) == [model]
    assert caplog.text.count("so it runs in float32") == 1


def test_interventions_stay_exact_beside_a_model_that_was_asked_for_in_bfloat16(causal_probe, tmp_path):
    probe = reopened(causal_probe, tmp_path, precision="bfloat16")
    assert probe.parse(WORDS).precision == "bfloat16"
    assert probe.attribute(*PAIR) == Probe.load(tmp_path / "probe").attribute(*PAIR)
    assert probe.parse(WORDS).precision == "bfloat16"


@pytest.mark.slow
@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="This torch cannot pack.")
def test_a_model_in_memory_is_exact_again_after_its_fit_in_bfloat16(by_default, always_packed, dev_file, tmp_path):
    folder = save_model(tmp_path, "gpt2", builder=AutoModelForCausalLM, hidden_size=256, initializer_range=0.05)
    model, tokenizer = AutoModelForCausalLM.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    weights = {name: each.clone() for name, each in model.state_dict().items()}
    probe = Probe.fit(dev_file, model, tokenizer=tokenizer, limit=15, controls=False)
    exact = Probe.fit(dev_file, folder, limit=15, controls=False, precision="float32")
    assert probe.record.settings.precision == "bfloat16"
    for _ in range(2):
        np.testing.assert_allclose(probe.attention(WORDS), exact.attention(WORDS), atol=1e-5)
        assert probe.attribute(*PAIR).margin == pytest.approx(exact.attribute(*PAIR).margin, abs=1e-4)
    torch.testing.assert_close(model.state_dict(), weights, rtol=0, atol=0)


@pytest.mark.slow
def test_a_sweep_goes_on_in_the_precision_that_it_was_begun_in(by_default, training_run, dev_file, tmp_path):
    run = shutil.copytree(training_run, tmp_path / "run", ignore=shutil.ignore_patterns("checkpoint-100"))
    sweep(dev_file, tmp_path / "out", run=run, controls=False, precision="float32")
    shutil.copytree(training_run / "checkpoint-100", run / "checkpoint-100")
    sweep(dev_file, tmp_path / "out", run=run, controls=False)
    measured = SweepFolder(tmp_path / "out").measurements().values()
    assert [each.record.settings.precision for each in measured] == ["float32"] * 3
