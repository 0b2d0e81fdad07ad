import numpy as np
import pytest
import torch
from scipy.special import softmax

from tests.core.decoding.test_decoding import every_tree

WORDS = ["the", "zebra", "sees", "a", "fox"]


def plain_weights(reference, words):
    """`[layer, head, query, key]` by word, from the attention that transformers itself returns."""
    ids, positions = reference.encode(words)
    # A piece that is only the space before a word is not one of the word's own.
    positions = [[at for at in own if reference.tokenizer.convert_ids_to_tokens(ids[at]) != "Ġ"] for own in positions]
    with torch.no_grad():
        pieces = torch.cat(reference.model(torch.tensor([ids]), output_attentions=True).attentions).numpy()
    table = [[pieces[:, :, query][..., key].sum(-1).mean(-1) for key in positions] for query in positions]
    return np.moveaxis(np.array(table), (0, 1), (2, 3))


@pytest.mark.parametrize(("layer", "head"), [(0, 3), (1, 2)])
def test_a_head_s_weights_are_the_model_s_own(language_model, layer, head):
    found = language_model.probe.head_scores(WORDS, layer, head, weights=True)
    assert found.kind == "weights"
    np.testing.assert_allclose(found.scores, plain_weights(language_model.reference, WORDS)[layer, head], atol=2e-4)
    assert "Attention weight" in found.to_svg()
    assert "Attention weight" not in language_model.probe.head_scores(WORDS, layer, head).to_svg()


def test_the_scores_that_are_marked_as_hidden_are_those_with_no_weight(language_model):
    found = language_model.probe.head_scores(WORDS, 1, 2)
    unweighted = plain_weights(language_model.reference, WORDS)[1, 2] == 0
    assert [row["hidden"] for row in found.to_records()] == unweighted.ravel().tolist()
    assert ("grey cell" in found.to_svg()) == unweighted.any()


def test_all_heads_come_as_one_array(language_model):
    probe = language_model.probe
    weights = probe.attention(WORDS, weights=True)
    np.testing.assert_allclose(weights, plain_weights(language_model.reference, WORDS), atol=1e-4)
    scores = probe.attention(WORDS)
    assert scores.shape == (2, 4, 6, 6)
    for layer, head in ((0, 3), (1, 2)):
        np.testing.assert_allclose(scores[layer, head], probe.head_scores(WORDS, layer, head).scores, atol=1e-4)


@pytest.mark.parametrize(
    ("decoder", "method"),
    [
        ("eisner", {}),
        ("mst", {"orientation": "visible"}),
        ("eisner", {"pooling": "ipbp-mixed"}),
        ("mst", {"pooling": "joint"}),
    ],
)
def test_arc_probabilities_are_sums_over_every_tree(causal_probe, decoder, method, caplog):
    table = causal_probe.arc_probabilities(WORDS, decoder=decoder, **method)
    count = len(WORDS)
    scores = np.zeros((count, count + 1))
    for row, governor in np.ndindex(scores.shape):
        if governor != row + 1:
            scores[row, governor] = causal_probe.explain(WORDS, row + 1, governor, **method).score
    parse = causal_probe.parse(WORDS, decoder=decoder, **method)
    temperature = causal_probe.record.under(parse.orientation).temperature(parse.pooling, decoder).value
    trees = every_tree(count, decoder == "eisner")
    chances = softmax(scores[np.arange(count), trees].sum(1) / temperature)
    np.testing.assert_allclose(table, np.einsum("t,tdg->dg", chances, np.eye(count + 1)[trees]), atol=1e-3)
    np.testing.assert_allclose(table.sum(1), 1)

    for word in parse.sentences[0].words:
        assert table[word.id - 1, word.head] == pytest.approx(word.probability, abs=1e-4)
    assert tuple(caplog.messages) == parse.notes


def test_an_explanation_has_the_maps_best_heads_with_the_posteriors_of_their_own_scores(probe):
    words = ["the", "old", "fox", "saw", "the", "hen"]
    why, mi = probe.explain(words, 6, 4), probe.mutual_information()
    best = mi.best[mi.labels.index(why.label)][:3]
    assert [(x.layer, x.head, x.orientation) for x in why.best_heads] == [(x.layer, x.head, x.direction) for x in best]
    for each in why.best_heads:
        scores = probe.head_scores(words, each.layer, each.head).scores
        score = scores[6][4] if each.orientation == "original" else scores[4][6]
        density = probe.density(each.layer, each.head, why.label, orientation=each.orientation)
        assert each.probability == pytest.approx(np.interp(score, density.grid, density.posterior), rel=0.02)
        assert each.prior == density.prior
