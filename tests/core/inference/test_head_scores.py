import numpy as np
import pytest
import torch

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
