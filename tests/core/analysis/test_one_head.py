"""One head's profile, against heads that were built to look at a neighbour, and against scipy."""

from copy import copy

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cosine
from scipy.stats import rankdata, zscore
from torch.nn import functional
from transformers import AutoModel

from ipbp_core import InputError, Probe, study_use
from ipbp_core.analysis.head_profile import HeadUse, head_profile, summarise
from ipbp_core.head_ids import Head
from ipbp_core.names import MEASURES
from tests import grammar
from tests.stored import without_targets, write_older_probe
from tests.tiny_models import save_model

TREES = grammar.sentences(100)
WORDS = sum(map(len, TREES))
LOOKS = "as it looks from the governor to its dependent"
STRICTLY = "against pairs with the same word classes and distance"
# For three heads of layer 0: the offset at which each looks, and how sharply.
PLANTED = {0: (-1, 40), 1: (-1, 3), 2: (1, 40)}


def plant(folder, *, with_words=True):
    """Half of each embedding is angles that turn with the position, so a query can be turned to match any offset."""
    folder = save_model(folder, "bert")
    model = AutoModel.from_pretrained(folder).requires_grad_(False)
    speeds = torch.tensor([0.2, 0.5, 1.1, 2.3])
    angles = torch.arange(128)[:, None] * speeds
    words = model.embeddings.word_embeddings.weight
    words.copy_(functional.pad(functional.layer_norm(words[:, 16:], [16]), (16, 0)) * with_words)
    model.embeddings.token_type_embeddings.weight.zero_()
    waves = torch.stack([angles.cos(), angles.sin()], 2).flatten(1)
    model.embeddings.position_embeddings.weight.copy_(functional.pad(torch.cat([waves, -waves], 1), (0, 16)))
    attention = model.encoder.layer[0].attention.self
    for head, (offset, sharpness) in PLANTED.items():
        turns = [torch.tensor([[x.cos(), -x.sin()], [x.sin(), x.cos()]]) for x in offset * speeds]
        attention.query.weight[8 * head : 8 * head + 8] = sharpness * torch.block_diag(*turns) @ torch.eye(8, 32)
        attention.key.weight[8 * head : 8 * head + 8] = torch.eye(8, 32)
    model.save_pretrained(folder)
    (folder / "trees.conllu").write_text(grammar.conllu(TREES))
    return Probe.fit(folder / "trees.conllu", folder)


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    return plant(tmp_path_factory.mktemp("planted"))


def test_a_model_whose_scores_follow_position_alone_can_be_fitted(tmp_path):
    held_out = plant(tmp_path, with_words=False).record.held_out
    assert held_out.find("joint", "eisner").uas > held_out.find(None, None, "next-word").uas


def shares(rows, key):
    return {getattr(each, key): each.share for each in rows if each.share > 1e-3}


def test_a_head_built_to_look_at_a_neighbour_is_described_so(planted):
    edge = len(TREES) / WORDS  # one word in each sentence has a special token as that neighbour
    back, ahead = planted.head(0, 0), planted.head(0, 2)
    assert shares(back.offsets, "offset") == pytest.approx({-1: 1 - edge}, abs=1e-3)
    assert shares(back.special, "token") == pytest.approx({"first": edge}, abs=1e-3)
    assert shares(ahead.offsets, "offset") == pytest.approx({1: 1 - edge}, abs=1e-3)
    assert shares(ahead.special, "token") == pytest.approx({"closing": edge}, abs=1e-3)
    tags = [grammar.TAGS.get(row[0], "X") for tree in TREES for row in tree[1:]]
    assert shares(ahead.parts_of_speech, "tag") == pytest.approx({x: tags.count(x) / WORDS for x in tags}, abs=1e-3)
    assert sum(each.even for each in back.offsets + back.special) == pytest.approx(1, abs=1e-4)

    assert (back.similar_by, back.similar[0].layer, back.similar[0].head) == ("attention", 0, 1)
    assert (back.similar[-1].head, back.similar[-1].similarity) == (2, pytest.approx(0, abs=1e-3))
    assert back.summary.startswith(f"Head 0.0 sends {1 - edge:.0%} of its attention to the previous word; it ")
    assert "attention to the next word" in ahead.summary


@pytest.mark.parametrize("measure", MEASURES)
def test_labels_hold_the_heatmap_s_values_with_their_ranks(probe, measure):
    table, bits = probe.mutual_information(measure), probe.mutual_information(measure, normalized=False)
    found = probe.head(1, 2).labels[measure]
    assert {each.label for each in found} == set(table.labels) - set(table.reasons)
    for each in found:
        row = table.labels.index(each.label)
        values = np.ravel(table.values[row])
        assert (each.share, each.best_share, each.rank) == (values[6], values.max(), rankdata(-values, "max")[6])
        assert each.direction == table.directions[row][1][2]
        [ranked] = [x for x in table.best[row] if (x.layer, x.head) == (1, 2)]
        assert (each.interval, each.tied) == (ranked.interval, ranked.tied)
        assert each.bits == pytest.approx(bits.values[row][1][2], abs=1e-6)
        assert (each.caveat == "noise") == (values[6] <= table.noise_floor[row])
    leading = [each.share for each in found if not each.caveat]
    assert [each.share for each in found[: len(leading)]] == sorted(leading, reverse=True)


def test_a_probe_without_targets_says_so_and_compares_heads_by_their_labels(probe, tmp_path):
    without_targets(probe).save(tmp_path / "old")
    found = Probe.load(tmp_path / "old").head(1, 2)
    assert (found.offsets, found.parts_of_speech, found.special, found.use) == (None,) * 4
    assert set(found.reasons) == {"offsets", "parts_of_speech", "special", "use"}
    assert "attention" not in found.summary
    with pytest.raises(InputError, match="refit"):
        found.to_records("offsets")

    table = probe.mutual_information()
    rows = [row for row, label in enumerate(table.labels) if label not in ("root", "no-arc")]
    profiles = zscore(np.reshape(table.values, (-1, 8))[rows], 1).T
    expected = {divmod(other, 4): 1 - cosine(profiles[6], profiles[other]) for other in range(8) if other != 6}
    similar = {(each.layer, each.head): each.similarity for each in found.similar}
    assert found.similar_by == "labels"
    assert similar == pytest.approx(expected, abs=1e-4)
    assert list(similar) == sorted(expected, key=expected.get, reverse=True)


def test_use_comes_from_the_attached_study_if_their_labels_agree(causal_probe, dev_file):
    probe = copy(causal_probe)
    assert "ipbp study use" in probe.head(1, 2).reasons["use"]
    study = study_use(dev_file, probe.record.model.name, checks=0, draws=1)
    probe.attach(study)
    found = probe.head(1, 2, orientation="visible")
    assert {each.label: (each.value, each.matched, each.rank) for each in found.use} == {
        label: (values[1][2], matched[1][2], rankdata(-np.ravel(values), "max")[6])
        for label, values, matched in zip(study.labels, study.values, study.matched, strict=True)
    }
    assert found.use[-1].label == "root"
    assert {each.hidden_share for each in found.labels["binary"]} == {0}
    as_in_the_paper = probe.head(1, 2, orientation="original").labels["binary"]
    assert {each.label: each.hidden_share for each in as_in_the_paper}["det"] == 1
    assert "closing" not in {each.token for each in found.special}

    probe.attach(study.model_copy(update={"labels": tuple(x.replace("nmod", "nmod:poss") for x in study.labels)}))
    assert "subtypes" in probe.head(1, 2).reasons["use"]


def test_a_tiny_treebank_with_no_tags_gets_no_claims(tiny_bert, tmp_path):
    (tmp_path / "one.conllu").write_text("1\tthe\t_\t_\t_\t_\t2\tdet\t_\t_\n2\tfox\t_\t_\t_\t_\t0\troot\t_\t_\n")
    probe = Probe.fit(tmp_path / "one.conllu", tiny_bert)
    found = probe.head(0, 1)
    assert found.parts_of_speech is None
    assert "UPOS" in found.reasons["parts_of_speech"]
    assert found.summary.endswith("has too few examples of any label to be judged by.")
    assert "too few" in without_targets(probe).head(0, 1).reasons["similar"]


@pytest.mark.parametrize(
    ("binary", "strict", "used", "told"),
    [
        ({}, {}, None, f"is among the most informative heads for det (rank 3 of 144) {LOOKS}, even {STRICTLY}"),
        ({}, {"rank": 90}, None, f"(rank 3 of 144) {LOOKS}, but not {STRICTLY}"),
        ({}, {"rank": 90, "tied": True}, None, f", even {STRICTLY}"),
        ({"rank": 90}, {"rank": 2}, None, f"(rank 2 of 144) {LOOKS}, {STRICTLY}"),
        ({}, {"rank": 90, "interval": None, "direction": "original"}, None, f"(rank 3 of 144) {LOOKS}"),
        ({"hidden_share": 0.9}, {}, None, ", though 90% of those arcs are read from scores that the mask hides"),
        ({}, {}, 14, "; it is among those that the model is estimated to use most for det (rank 14)"),
        ({}, {}, 15, "; it has rank 15 by the model’s estimated use for det"),
        ({"caveat": "noise"}, {"share": 0.01}, 90, "stands out for no common label"),
    ],
)
def test_the_sentence_claims_only_what_the_figures_show(probe, binary, strict, used, told):
    found = without_targets(probe).head(1, 2)
    known = {"share": 0.4, "rank": 3, "tied": False, "direction": "transposed", "noise_floor": 0, "caveat": None}
    det = found.labels["binary"][0].model_copy(update={"label": "det", **known})
    labels = {"binary": (det.model_copy(update=binary),), "matched": (det.model_copy(update=strict),)}
    use = used and (HeadUse(label="det", value=0.1, matched=0.0, rank=used, common=True),)
    changed = found.model_copy(update={"heads": 144, "labels": labels, "use": use})
    assert summarise(changed, probe.record).endswith(f"{told}.")


def test_an_older_probe_keeps_its_measures_of_one_direction_and_gives_a_treebanks_labels(tmp_path):
    found = Probe.load(write_older_probe(tmp_path / "older")).head(1, 3)
    assert {each.direction for each in found.labels["binary"]} == {"original", "transposed"}
    assert {each.direction for each in found.labels["beyond-position"]} == {"original"}
    assert "needs a refit" in found.reasons["matched"]

    probe = Probe.load("xlm-roberta-base")
    table = probe.mutual_information(treebank="fr")
    french = head_profile(probe.id, probe._data, Head(7, 3), None, "There is none.", "fr")
    expected = {
        label: row[7][3] for label, row in zip(table.labels, table.values, strict=True) if label not in table.reasons
    }
    assert (french.treebank, {x.label: x.share for x in french.labels["binary"]}) == (table.treebank, expected)
    assert "not kept for each treebank" in french.reasons["beyond-position"]


def test_each_part_gives_records(probe):
    found = probe.head("1.2")
    assert found == probe.head(1, 2) == probe.head(np.int64(1), np.int64(2))
    origin = {"probe": "tiny", "layer": 1, "head": 2}
    assert found.to_records("offsets")[0] == dict(found.offsets[0]) | origin
    assert found.to_records("similar")[0]["other_head"] == found.similar[0].head
    with pytest.raises(InputError, match="parts_of_speech"):
        found.to_records("tags")


@pytest.mark.parametrize(
    ("named", "message"),
    [
        ((2, 0), "no layer 2: .* from 0 to 1"),
        ((0, -1), "no head -1: .* from 0 to 3"),
        (("1.10",), "no head 10"),
        ((1,), "not a head"),
        ((1.5, 2), "not a head"),
    ],
)
def test_an_unknown_head_is_refused(probe, named, message):
    with pytest.raises(InputError, match=message):
        probe.head(*named)
