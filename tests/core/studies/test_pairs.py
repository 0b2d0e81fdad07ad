import random
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from ipbp_core import InputError, Probe, study_use
from ipbp_core.analysis.use import UseMap
from ipbp_core.attention.language_model import load_language_model
from ipbp_core.corpus.minimal_pairs import MinimalPair
from ipbp_core.inference.minimal_pairs import PromptedPair, intact_margins
from ipbp_core.models.source import ModelSource
from ipbp_core.studies.pairs.study import matched_by_layer, stored_orders
from tests import grammar
from tests.references import HEADS, LAYERS, Reference, save_language_model, sentences_in
from tests.tiny_models import byte_level, cpu


def test_heads_are_ranked_on_one_half_and_switched_off_on_the_other(language_model, pairs_file, dev_file):
    reference = language_model.reference
    study = language_model.probe.study_pairs(pairs_file, limit=6, sizes=[3, 99], seed=5)
    chosen = [(good.split(), bad.split()) for good, bad in random.Random(5).sample(grammar.pairs(16), 6)]
    ranking, scoring = chosen[:3], chosen[3:]

    means = reference.mean_outputs(sentences_in(dev_file))
    with reference.gated(gates := torch.ones(LAYERS, HEADS, requires_grad=True), means):
        [attribution] = torch.autograd.grad(sum(reference.margin(*pair) for pair in ranking) / 3, gates)
    [paradigm] = study.paradigms
    torch.testing.assert_close(torch.tensor(paradigm.attribution), attribution, atol=2e-4, rtol=0)

    def figures(heads):
        with reference.switched_off(heads, means):
            margins = np.array([reference.margin(*pair).item() for pair in scoring])
        return np.array([100 * (margins > 0).mean(), margins.mean()])

    assert [(row.ranking, row.matched_to, row.k) for row in study.rows] == [
        ("attribution", None, 3),
        ("random", "attribution", 3),
        ("mi", None, 3),
        ("random", "mi", 3),
    ]
    assert (study.accuracy, paradigm.margin) == pytest.approx(figures([]), abs=5e-3)
    assert study.rows[0].heads == tuple(divmod(at, HEADS) for at in attribution.flatten().topk(3).indices.tolist())
    for row, matched in (study.rows[:2], study.rows[2:]):
        assert (row.accuracy, row.margin) == pytest.approx(figures(row.heads), abs=5e-3)
        assert row.margin_change == pytest.approx(row.margin - paradigm.margin, abs=2e-4)
        assert row.margin_against_random == pytest.approx(row.margin - matched.margin, abs=2e-4)
        assert sorted(head.layer for head in matched.heads) == sorted(head.layer for head in row.heads)
    assert "no usable use map for nsubj" in study.notes[0]

    [whole] = language_model.probe.score_pairs(pairs_file, limit=6, seed=5).files
    assert study.report_card.files[0].pairs == whole.pairs
    assert study.report_card.files[0].margins == pytest.approx(whole.margins, abs=1e-3)
    assert study.findings()[1] == whole.summary
    assert study.to_markdown().split("\n\n")[1] == whole.summary


def test_information_and_use_rank_each_file_by_its_own_label(causal_probe, pairs_file, dev_file, tmp_path):
    causal_probe.save(tmp_path / "copy")
    probe = Probe.load(tmp_path / "copy")
    probe.attach(use := study_use(dev_file, probe.record.model.name, checks=0))
    study = probe.study_pairs([pairs_file, pairs_file], label=["obj", "det"], sizes=[2, 8])
    mi = probe.mutual_information(orientation="visible")
    assert (study.settings.orientation, study.notes) == ("visible", ())
    for paradigm in study.paradigms:
        rows = {(x.ranking, x.k, x.matched_to): x for x in study.rows if x.paradigm == paradigm.name}
        for order, table in (("mi", mi), ("use", use)):
            best = np.argsort(-np.ravel(table.values[table.labels.index(paradigm.label)]))[:2]
            assert rows[order, 2, None].heads == tuple(divmod(at, HEADS) for at in best)
        # With every head off, random heads are the same heads, and a paired interval has no width.
        assert rows["mi", 8, None].margin_against_random_interval == pytest.approx((0, 0), abs=1e-4)
        assert np.ptp(rows["mi", 8, None].margin_interval) > 0.1
    probe.attach(study)
    probe.save(tmp_path / "copy", overwrite=True)
    stored = (tmp_path / "copy" / "pairs.study.json").read_text()
    assert not any(good in stored for good, _ in grammar.pairs(16))
    assert probe.pairs_study().report_card.files[0].margins == study.report_card.files[0].margins


def test_a_use_map_that_numbers_the_layers_in_another_way_gives_no_order(language_model):
    data = language_model.probe._data
    table = np.ones((1, LAYERS, HEADS)).tolist()

    def orders(**numbering):
        model = data.record.model.model_copy(update=numbering)
        use = UseMap(model=model, labels=("nsubj",), arcs=(30,), values=table, matched=table)
        attached = replace(data, studies={"use": use.model_dump_json().encode()})
        return list(stored_orders(attached, "nsubj", data.record.map_orientation))

    assert orders() == ["mi", "use"]
    assert orders(layer_numbers=tuple(range(1, LAYERS + 1)), total_layers=LAYERS + 1) == ["mi"]


def test_information_ranks_heads_as_the_probes_default_map_does(language_model, pairs_file):
    probe = language_model.probe
    default = "visible" if language_model.reference.causal else "either"

    def by_map(*orientations):
        tables = [probe.mutual_information("binary", orientation=each, normalized=False) for each in orientations]
        bits = np.max([np.ravel(table.values[table.labels.index("nsubj")]) for table in tables], 0)
        return [tuple(sorted(np.argsort(-bits)[:size])) for size in range(1, LAYERS * HEADS)]

    def switched_off(study):
        return [tuple(sorted(x.layer * HEADS + x.head for x in row.heads)) for row in study.rows if row.ranking == "mi"]

    study = probe.study_pairs(pairs_file, limit=2, sizes=range(1, LAYERS * HEADS))
    expected = by_map("original", "transposed") if default == "either" else by_map(default)
    assert switched_off(study) == expected != by_map("original")
    assert (study.settings.orientation, study.settings.means) == (default, "treebank")
    for text in (study.findings()[0], study.to_markdown()):
        assert f"orientation {default}" in text
        assert "over the treebank" in text
    chosen = probe.study_pairs(pairs_file, limit=2, sizes=range(1, LAYERS * HEADS), orientation="original")
    assert switched_off(chosen) == by_map("original")


def test_random_heads_match_the_layers_and_are_other_heads_while_there_are_any():
    model, rng = SimpleNamespace(name="model", layer_numbers=(0, 1, 2), total_layers=3, heads=4), random.Random(0)
    drawn = [matched_by_layer([0, 8, 9, 10], model, rng) for _ in range(300)]
    assert all(Counter(place // 4 for place in set(each)) == {0: 1, 2: 3} for each in drawn)
    counts = Counter(place for each in drawn for place in each)
    assert (counts[0], counts[11]) == (0, 300)
    assert min(counts[1], counts[2], counts[3]) > 70


@pytest.mark.parametrize("good", ["a hen " * 100 + ".", "the fox ."], ids=["too long", "doubtful"])
def test_a_pair_that_is_too_long_or_doubtful_is_named_and_skipped(causal_probe, tmp_path, caplog, good):
    rows = [*grammar.pairs(4), (good, "a hen .")]
    (path := tmp_path / "pairs.tsv").write_text("".join(f"{good}\t{bad}\n" for good, bad in rows))
    [paradigm] = causal_probe.study_pairs(path, sizes=[1]).paradigms
    assert (paradigm.ranked_on, paradigm.scored_on, paradigm.skipped) == (2, 2, 1)
    assert "pairs.tsv, line 5" in caplog.text
    with pytest.raises(InputError, match="line 5"):
        causal_probe.study_pairs(path, strict=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "iobj"}, "Unknown label 'iobj'"),
        ({"label": ["obj", "det"]}, "one for each file"),
        ({"sizes": [9]}, "has 8 heads"),
        ({"limit": 1}, "limit is 1"),
    ],
)
def test_wrong_options_are_refused(causal_probe, pairs_file, options, message):
    with pytest.raises(InputError, match=message):
        causal_probe.study_pairs(pairs_file, **options)


def test_a_file_whose_columns_seem_swapped_gets_a_note(causal_probe, tmp_path):
    """Whatever a model's weights, it finds a sentence likelier than that sentence with more words after it."""
    for order, noted in (("{0}\t{0} and then some more .\n", False), ("{0} and then some more .\t{0}\n", True)):
        (path := tmp_path / "pairs.tsv").write_text("".join(order.format(good) for good, _ in grammar.pairs(8)))
        assert ("which column is which" in causal_probe.study_pairs(path, sizes=[1]).notes[-1]) == noted


def test_a_pair_that_the_tokenizer_cannot_tell_apart_is_not_counted_against_the_model(tmp_path, dev_file, caplog):
    probe = Probe.fit(dev_file, save_language_model(tmp_path / "model", "bert"), limit=5)
    rows = [*grammar.pairs(4), ("A Hen .", "a hen .")]
    (path := tmp_path / "pairs.tsv").write_text("".join(f"{good}\t{bad}\n" for good, bad in rows))
    assert probe.study_pairs(path, sizes=[1]).paradigms[0].skipped == 1
    assert "line 5: the model's tokenizer makes its two sentences the same" in caplog.text


def test_the_study_is_told_which_sentence_is_which(causal_probe, pairs_file, tmp_path):
    (lines := tmp_path / "lines.txt").write_text("".join(f"{bad}\n{good}\n" for good, bad in grammar.pairs(16)))
    told = causal_probe.study_pairs(lines, good="even", bad="odd", limit=4, sizes=[1])
    plain = causal_probe.study_pairs(pairs_file, limit=4, sizes=[1])
    assert told.paradigms[0].model_dump(exclude={"name"}) == plain.paradigms[0].model_dump(exclude={"name"})


def test_an_encoder_masks_only_the_rest_of_a_word_where_there_are_no_spaces(tmp_path):
    tokenizer = byte_level()
    tokenizer.add_special_tokens({"mask_token": "<mask>"})
    folder = save_language_model(tmp_path, "bert", tokenizer=tokenizer)
    reference = Reference(folder, "bert")

    def score(words):
        pieces = [tokenizer.encode(word) for word in words]
        ids = [tokenizer.bos_token_id, *(piece for own in pieces for piece in own)]
        ends = [1 + end for own, end in zip(pieces, np.cumsum(list(map(len, pieces))), strict=True) for _ in own]
        shown = ([*ids[:at], *[tokenizer.mask_token_id] * (end - at), *ids[end:]] for at, end in enumerate(ends, 1))
        return sum(reference.predictions(each)[at, ids[at]].item() for at, each in enumerate(shown, 1))

    good, bad = ["学生", "が", "東京", "の", " owl", "。"], ["学生", "を", "東京", "の", " owl", "。"]
    model = load_language_model(ModelSource(str(folder)), cpu())
    pair = PromptedPair.of(MinimalPair("".join(good), "".join(bad)), model)
    assert [prompt.ids.count(tokenizer.mask_token_id) for prompt in pair.prompts[:9]] == [6, 5, 4, 3, 2, 1, 3, 2, 1]
    assert intact_margins(model, [pair], progress=False)[0] == pytest.approx(score(good) - score(bad), abs=1e-4)
