"""Precision, memory and placement, as far as a CPU can show them. `ipbp check-device` does the rest on a GPU."""

import inspect
import json
from collections import Counter
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import load_file, save_file
from torch.overrides import TorchFunctionMode
from transformers import AutoModel, AutoModelForCausalLM, modeling_utils

from ipbp_cli.device_check import comparing
from ipbp_core import InputError, ModelError, Probe, study_use
from ipbp_core.attention import model as model_module
from ipbp_core.attention import precision
from ipbp_core.attention.model import load_model
from ipbp_core.attention.patterns import PatternReader
from ipbp_core.attention.precision import score_error, settle_precision
from ipbp_core.compute.context import Context
from ipbp_core.compute.devices import own_defaults
from ipbp_core.models import network, packing
from ipbp_core.models.files import UnreachableError
from ipbp_core.models.loaded import load_network
from ipbp_core.models.source import ModelSource
from ipbp_core.settings import Settings
from ipbp_core.training.accumulating import leading
from tests import grammar
from tests.core.attention.test_families import own_attention, plain
from tests.core.attention.test_model import CPU, LONG, SHORT
from tests.tiny_models import FAMILIES, cpu, on_cpu, save_model


@pytest.fixture
def quick_bfloat16(monkeypatch):
    monkeypatch.setattr(precision, "has_bfloat16", lambda device: True)


def scores_of(model, sentences=(SHORT, LONG)):
    return [each.by_word("mean") for each in model.scores(sentences)]


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_runs_in_bfloat16_close_to_float32(tmp_path, family):
    model = on_cpu(save_model(tmp_path, family))
    exact, had_norms = scores_of(model), bool(PatternReader(model).projections)
    model.fix_precision("bfloat16")
    assert torch.bfloat16 in {parameter.dtype for parameter in model.network.parameters()}
    assert 1e-4 < score_error(exact, scores_of(model)) < 0.2
    assert len(PatternReader(model).run([model.check_ids])[0].rows) == 1 + had_norms


@pytest.mark.parametrize("family", ["mixtral", "qwen3_next"])
def test_experts_are_narrowed_and_the_trial_of_bfloat16_rounds_them_too(tmp_path, family):
    """Every word goes to every expert, since rounding can tip a near tie between two of them."""
    sizes = {"num_local_experts" if family == "mixtral" else "num_experts": 2, "num_experts_per_tok": 2}
    folder = save_model(tmp_path, family, initializer_range=0.05, **sizes)
    model, refused = on_cpu(folder), on_cpu(folder)
    with model.trying_bfloat16():
        tried = scores_of(model)
    model.fix_precision("bfloat16")
    experts = [weight for name, weight in model.network.named_parameters() if ".experts." in name]
    assert {weight.dtype for weight in experts} == {torch.bfloat16}
    torch.testing.assert_close(scores_of(model), tried, atol=0, rtol=0)
    expected = own_attention(plain(folder), model.align(LONG).ids)
    torch.testing.assert_close(model.scores([LONG], weights=True)[0].weights, expected, atol=0.03, rtol=0)
    with refused.trying_bfloat16():
        pass
    refused.fix_precision("float32")
    torch.testing.assert_close(refused.scores([LONG], weights=True)[0].weights, expected, atol=5e-5, rtol=1e-3)


def test_no_kernels_are_fetched_for_a_model_that_a_device_map_places(tiny_bert, monkeypatch):
    asked = []
    monkeypatch.setattr(modeling_utils, "_kernels_enabled", lambda: True)
    monkeypatch.setattr(modeling_utils, "kernelize", lambda model, **_: asked.append(model))
    load_network(ModelSource(str(tiny_bert)), Settings(), device_map="cpu")
    assert asked == []
    AutoModel.from_pretrained(tiny_bert, device_map="cpu")
    assert len(asked) == 1


def test_the_untrained_control_leaves_every_generator_of_the_caller_alone(tiny_bert, monkeypatch):
    seeded = []
    monkeypatch.setattr(torch.cuda, "manual_seed_all", seeded.append)
    monkeypatch.setattr(torch.mps, "manual_seed", seeded.append)
    before = torch.get_rng_state()
    untrained = load_model(ModelSource(str(tiny_bert), random_seed=5), cpu())
    assert (seeded, torch.equal(torch.get_rng_state(), before)) == ([], True)
    torch.manual_seed(5)
    expected = AutoModel.from_config(untrained.network.config).embeddings.word_embeddings.weight
    assert torch.equal(untrained.network.embeddings.word_embeddings.weight, expected)


def test_products_are_not_rounded_to_tf32_so_batches_stay_padded(tiny_bert):
    class Rounding(TorchFunctionMode):
        """As a GPU does under TF32, it gives errors that differ between batches of different shapes."""

        def __torch_function__(self, func, types, args=(), kwargs=None):
            result = func(*args, **(kwargs or {}))
            if func is torch.nn.functional.linear and torch.backends.cuda.matmul.allow_tf32:
                return result * (1 + 1e-3 * torch.randn_like(result))
            return result

    exact = on_cpu(tiny_bert)
    torch.set_float32_matmul_precision("high")
    try:
        with Rounding():
            model = on_cpu(tiny_bert)
            found = scores_of(model)
        assert torch.get_float32_matmul_precision() == "high"
        assert torch.backends.cudnn.allow_tf32
    finally:
        torch.set_float32_matmul_precision("highest")
    assert (model.ignores_padding, model.fingerprint) == (True, exact.fingerprint)
    torch.testing.assert_close(found, scores_of(exact), atol=0, rtol=0)


def test_a_setting_for_one_backend_alone_is_suspended_and_restored():
    products = torch.backends.cuda.matmul
    before, products.fp32_precision = products.fp32_precision, "tf32"
    try:
        with own_defaults():
            with own_defaults():
                pass
            assert not products.allow_tf32
        assert products.fp32_precision == "tf32"
    finally:
        products.fp32_precision = before


@pytest.mark.slow
def test_the_callers_default_device_and_type_change_no_result(tmp_path, dev_file):
    """The device `meta` stands in for a GPU: a tensor that is made there holds no values."""
    folder = save_model(tmp_path, "gpt2", builder=AutoModelForCausalLM)

    def results():
        probe = Probe.fit(dev_file, folder, limit=10)
        maps = probe.mutual_information()
        return (
            probe.record,
            maps.to_csv(),
            probe.parse(SHORT),
            probe.mask(SHORT, 2),
            study_use(dev_file, folder, limit=3),
        )

    expected = results()
    torch.set_default_device("meta")
    torch.set_default_dtype(torch.float64)
    try:
        found = results()
        assert (torch.ones(1).device.type, torch.ones(1).dtype) == ("meta", torch.float64)
    finally:
        torch.set_default_device(None)
        torch.set_default_dtype(torch.float32)
    assert found == expected


@pytest.mark.parametrize("family", ["bert", "gpt2", "llama"])
@pytest.mark.parametrize(("wanted", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.05)])
def test_packed_weights_give_the_same_scores_and_norms(tmp_path, always_packed, family, wanted, tolerance):
    sizes = {"hidden_size": 256, "head_dim": 64, "initializer_range": 0.05}
    model = on_cpu(save_model(tmp_path, family, **sizes))
    exact, rows = scores_of(model), PatternReader(model).run([model.check_ids])[0].rows
    settle_precision(model, wanted, [SHORT])
    if torch.backends.mkldnn.is_available() and (wanted == "float32" or precision.has_bfloat16(CPU)):
        assert any(hasattr(module, "packed") for module in model.network.modules())
    assert score_error(exact, scores_of(model)) < tolerance
    torch.testing.assert_close(PatternReader(model).run([model.check_ids])[0].rows, rows, atol=tolerance, rtol=0)


@pytest.mark.parametrize(("packed_seconds", "is_packed"), [(0.7, True), (0.99, False), (1.4, False)])
def test_weights_are_packed_only_where_the_trial_shows_a_gain(monkeypatch, packed_seconds, is_packed):
    monkeypatch.setattr(packing, "packing_gains", packing.packing_gains.__wrapped__)
    monkeypatch.setattr(packing, "_seconds", lambda way: packed_seconds if way.func is packing._product else 1)
    linear = torch.nn.Linear(256, 256).requires_grad_(False)
    packing.pack_weights(linear, are_shared=False)
    assert hasattr(linear, "packed") == (is_packed and torch.backends.mkldnn.is_available())


@pytest.mark.slow
def test_auto_takes_bfloat16_only_where_the_device_has_it_and_a_probe_records_which(
    tiny_bert, train_file, dev_file, probe, monkeypatch
):
    for present, expected in ((False, "float32"), (True, "bfloat16")):
        monkeypatch.setattr(precision, "has_bfloat16", lambda device, present=present: present)
        record = Probe.fit(train_file, tiny_bert, held_out=dev_file, precision="auto").record
        assert record.settings.precision == expected
        assert record.held_out.scores[0].las == pytest.approx(probe.record.held_out.scores[0].las, abs=1)
        loaded = Probe.load("tiny", precision="auto")
        assert loaded.parse(SHORT).precision == loaded.evaluate(dev_file).precision == expected


def test_a_model_that_breaks_in_bfloat16_falls_back_under_auto_and_stops_if_forced(
    tmp_path, quick_bfloat16, dev_file, caplog
):
    """A huge shared part in every key changes no attention, but leaves bfloat16 no digits for the rest."""
    weights = load_file(save_model(tmp_path, "bert") / "model.safetensors")
    weights["encoder.layer.1.attention.self.key.bias"] += 500
    save_file(weights, tmp_path / "model.safetensors", {"format": "pt"})
    checked, exact = (Probe.fit(dev_file, tmp_path, precision=name, controls=False) for name in ("auto", "float32"))
    assert "so it runs in float32" in caplog.text
    assert checked.record == exact.record
    exact.save(tmp_path / "probe")
    forced = Probe.load(tmp_path / "probe", precision="bfloat16")
    for attempt in (lambda: Probe.fit(dev_file, tmp_path, precision="bfloat16"), *[lambda: forced.parse(SHORT)] * 2):
        with pytest.raises(ModelError, match=r"off by \d+% of its spread, where 8% is allowed.*float32 or auto"):
            attempt()


@pytest.mark.real_model
@pytest.mark.slow
def test_pythia_160m_stops_when_it_is_forced_into_bfloat16():
    try:
        model = on_cpu("EleutherAI/pythia-160m")
    except UnreachableError as error:
        pytest.skip(str(error))
    with pytest.raises(ModelError, match="of its spread"):
        settle_precision(model, "bfloat16", [SHORT, LONG])


@pytest.mark.parametrize(
    "failure", [torch.OutOfMemoryError(), RuntimeError("MPS backend out of memory (MPS allocated: 17.9 GB)")]
)
def test_running_out_of_memory_halves_the_batch_and_changes_no_score(tiny_bert, monkeypatch, failure):
    model, sentences = on_cpu(tiny_bert), [LONG[: 6 + at % 6] for at in range(200)]
    expected, capture, refused, room = scores_of(model, sentences), model_module.capture, [], [200]

    def cramped(network, ids, mask, plan, **options):
        if ids.numel() > room[0]:
            refused.append(len(ids))
            raise failure
        return capture(network, ids, mask, plan, **options)

    monkeypatch.setattr(model_module, "capture", cramped)
    for _ in range(2):
        refused.clear()
        torch.testing.assert_close(scores_of(model, sentences), expected, atol=1e-4, rtol=1e-4)
    assert refused == []  # the second time, batches are small enough from the start
    room[0] = 5
    with pytest.raises(ModelError, match="One sentence of 8 pieces"):
        scores_of(model, sentences)


def test_a_model_placed_by_a_device_map_gives_the_same_scores(tiny_bert, dev_file, monkeypatch):
    placed = model_module.AttentionModel(load_network(ModelSource(str(tiny_bert)), Settings(), device_map="cpu"), cpu())
    torch.testing.assert_close(scores_of(placed), scores_of(on_cpu(tiny_bert)))
    monkeypatch.setattr("ipbp_core.training.fitting.load_model", lambda *_: placed)
    with pytest.raises(InputError, match="second model"):
        Probe.fit(dev_file, tiny_bert, controls=True)
    monkeypatch.setenv("IPBP_DEVICE_MAP", "auto")
    assert not on_cpu(tiny_bert).placed  # asking for the CPU means the CPU


@pytest.mark.parametrize("family", ["bert", "gpt2"])
def test_groups_are_made_of_whole_batches(tmp_path, family):
    model = on_cpu(save_model(tmp_path, family))
    sentences = [[row[0] for row in rows] for rows in grammar.sentences(600)]
    lengths = {index: len(model.align(words).ids) for index, words in enumerate(sentences)}
    within = [batch for group in model.groups(sentences) for batch in model.batches({x: lengths[x] for x in group})]
    assert within == list(model.batches(lengths))


@pytest.mark.slow
def test_transfers_between_devices_do_not_grow_with_each_sentence(tiny_bert, tmp_path):
    class Transfers(TorchFunctionMode):
        """What would copy to or from a GPU, or wait for it."""

        def __init__(self):
            super().__init__()
            self.counts = Counter()

        def __torch_function__(self, func, types, args=(), kwargs=None):
            name, given = getattr(func, "__name__", ""), [*args, *(kwargs or {}).values()]
            placed = name in ("to", "tensor") and any(isinstance(each, torch.device) for each in given)
            caller = inspect.currentframe().f_back
            line = (caller.f_code.co_filename, caller.f_lineno)
            self.counts[line] += placed or name in ("cpu", "item", "tolist", "__bool__", "__int__", "__float__")
            return func(*args, **(kwargs or {}))

    def transfers(sentences):
        (path := tmp_path / "trees.conllu").write_text(grammar.conllu(grammar.sentences(sentences)))
        with Transfers() as seen:
            Probe.fit(path, tiny_bert, held_out=path)
        return seen.counts

    # Both are large enough for a correction. The larger has 500 more sentences, and a dozen more batches.
    [(line, growth)] = (transfers(1000) - transfers(500)).most_common(1)
    assert growth < 125, line


@pytest.mark.slow
def test_the_device_check_passes_rounding_and_fails_a_wrong_device(ipbp, tiny_bert, train_file, monkeypatch):
    command = ("check-device", train_file, "--model", tiny_bert, "--device", "cpu")
    code, printed = ipbp(*command, "--precision", "bfloat16")
    result = json.loads(printed)
    assert (code, result["checked"]["precision"], result["reference"]["precision"]) == (0, "bfloat16", "float32")
    assert (result["information_change"] > 0, list(result["other_changes"])) == (True, ["question"])
    real, seeds = Probe.fit, iter([1, 0])
    monkeypatch.setattr(comparing.Probe, "fit", lambda *a, **k: real(*a, **k | {"limit": 100, "seed": next(seeds)}))
    assert "differ by more than rounding" in ipbp(*command)[0]


@pytest.mark.slow
def test_the_device_check_needs_no_model_or_treebank_and_fails_a_wrong_use_map(ipbp, monkeypatch):
    command = ("check-device", "--shape", "tiny", "--limit", 40, "--device", "cpu")
    kinds = ("question", "pairs", "trace", "surprisal", "use")
    code, printed = ipbp(*command)
    result = json.loads(printed)
    assert (code, result["words_changed"], result["other_changes"]) == (0, 0, dict.fromkeys(kinds, 0))
    assert result["checked"]["uas"] > 60
    real, seeds = Probe.study, iter([1, 1, 0, 0])
    monkeypatch.setattr(Probe, "study", lambda *a, **k: real(*a, **k, seed=next(seeds)))
    assert "differ by more than rounding" in ipbp(*command)[0]
    assert "Leave out --model" in ipbp(*command, "--model", "gpt2")[0]


@pytest.mark.parametrize(
    ("family", "saved"),
    [("gemma2", torch.bfloat16), ("gpt2", torch.float16), ("t5", torch.bfloat16), ("mixtral", torch.bfloat16)],
)
def test_a_large_model_stays_in_16_bits_and_gives_what_it_would_from_float32(tmp_path, monkeypatch, family, saved):
    AutoModel.from_pretrained(save_model(tmp_path, family), dtype=torch.float32).to(saved).save_pretrained(tmp_path)
    words = [["the", "fox", "saw", "the", "hen"]]
    monkeypatch.setattr(network, "_LARGE_BYTES", 0)
    for settled in ("float32", "bfloat16"):
        wide = on_cpu(tmp_path)
        kept = load_model(wide.source, Context.of(Settings.read(), "cpu"), "auto")
        assert saved in {each.dtype for each in kept.network.parameters()}
        assert {each.dtype for each in kept.network.parameters() if each.ndim == 3} <= {saved}
        assert kept.fingerprint == pytest.approx(wide.fingerprint, rel=1e-6)
        for model in (wide, kept):
            model.fix_precision(settled)
        torch.testing.assert_close(kept.scores(words)[0].scores, wide.scores(words)[0].scores)


@pytest.mark.slow
def test_words_of_many_pieces_make_small_groups_and_a_small_pilot(tiny_bert):
    model, words = on_cpu(tiny_bert), ("zq" * 30,) * 2
    scores = len(model.align(words).ids) ** 2 * model.layers * model.heads
    assert max(map(len, model.groups([words] * 2000))) * scores < 50_000_000
    assert len(leading([SimpleNamespace(words=words)] * 9000, 9000, model)) * scores < 420_000_000
