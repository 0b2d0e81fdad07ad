import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModel

from ipbp_core import ModelError
from ipbp_core.attention.alignment import Aligner, Alignment, PieceScores, piece_memberships
from ipbp_core.attention.scorer import Scorer
from tests.tiny_models import CAUSAL, FAMILIES, byte_level, on_cpu, save_model, word_piece

CPU = torch.device("cpu")
SHORT = ["the", "fox", "saw", "unicorns"]
LONG = ["a", "quiet", "old", "baker", "painted", "the", "green", "lantern", "near", "her", "zzyzx", "."]


def assert_gives_own_attention(model, reference):
    """Masked where the model masks and put through softmax, the scores are the model's attention."""
    batch = [model.align(words).ids for words in (SHORT, LONG)]
    padded = model.scores([SHORT, LONG], weights=True, hidden=True)
    for words, ids, captured in zip((SHORT, LONG), batch, padded, strict=True):
        in_batch = captured.scores
        with torch.no_grad():
            result = reference(input_ids=torch.tensor([ids]), output_attentions=True, output_hidden_states=True)
        expected = torch.cat(result.attentions, 1)[0]
        assert torch.equal(captured.embeddings, reference.get_input_embeddings()(torch.tensor(ids)))
        assert len(captured.hidden) == model.total_layers
        torch.testing.assert_close(captured.hidden, torch.cat(result.hidden_states[1:]), atol=2e-3, rtol=1e-3)
        torch.testing.assert_close(captured.weights, expected, atol=5e-5, rtol=1e-3)
        alone = model.scores([words])[0].scores
        shares = expected / expected.sum(-1, keepdim=True)  # a learnt sink takes a part of each row
        for scores in (alone, in_batch):
            torch.testing.assert_close(
                scores.masked_fill(expected == 0, -torch.inf).softmax(-1), shares, atol=5e-5, rtol=1e-3
            )
        # The masked half of a causal model is captured too, and does not depend on padding.
        assert alone.abs().max() < 1e4
        torch.testing.assert_close(in_batch, alone, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("family", FAMILIES)
def test_scores_reproduce_the_models_attention_alone_and_padded(tmp_path, family):
    model = on_cpu(save_model(tmp_path, family))
    reference = AutoModel.from_pretrained(tmp_path, attn_implementation="eager").eval()
    assert (model.layers, model.heads, model.causal) == (2, 4, family in CAUSAL)
    assert_gives_own_attention(model, reference.encoder if family == "t5" else reference)


@pytest.mark.real_model
@pytest.mark.parametrize("name", ["bert-base-uncased", "gpt2"])
def test_real_models_scores_reproduce_their_attention(real_probe, name):
    model = real_probe(name)._runtime.scorer().model
    assert_gives_own_attention(model, AutoModel.from_pretrained(model.name, attn_implementation="eager").eval())


def test_batching_returns_each_sentence_under_its_own_index(tiny_bert):
    model = on_cpu(tiny_bert)
    sentences = [LONG[: 1 + (7 * index) % 12] for index in range(300)]
    scorer = Scorer(model, "mean", "raw")
    found = {index: scores for group in scorer(sentences) for index, scores in zip(*group, strict=True)}
    assert sorted(found) == list(range(300))
    for index in (0, 7, 155, 299):
        torch.testing.assert_close(found[index], scorer.read(*model.scores([sentences[index]])), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        ("first", [[0, 1, 3], [4, 5, 7], [12, 13, 15]]),
        ("last", [[0, 2, 3], [8, 10, 11], [12, 14, 15]]),
        ("mean", [[0, 1.5, 3], [6, 7.5, 9], [12, 13.5, 15]]),
    ],
)
def test_pieces_pool_on_both_axes(how, expected):
    alignment = Alignment((0, 0, 0, 0), ((0,), (1, 2), (3,)))
    members = piece_memberships([alignment, Alignment((0,) * 9, ((0,), (8,)))], CPU)[0]
    assert PieceScores(torch.arange(16.0).view(1, 4, 4), members).by_word(how)[..., 0].tolist() == expected


def test_a_long_sentences_scores_are_the_means_of_its_words_pieces():
    owned = [[0], *([at, at + 1] for at in range(1, 60, 2)), [60], [61, 62, 64]]  # 60 is shared, and 63 is no word's
    members = torch.zeros(len(owned), 66)
    for word, pieces in enumerate(owned):
        members[word, pieces] = 1
    scores = torch.randn(3, 66, 66, generator=torch.Generator().manual_seed(0))
    expected = [[scores[:, query][..., key].mean((1, 2)).tolist() for key in owned] for query in owned]
    torch.testing.assert_close(PieceScores(scores, members).by_word("mean"), torch.tensor(expected))


WORD_PIECE, BYTE_LEVEL = word_piece(), byte_level()
ALIGNERS = [
    Aligner(WORD_PIECE.backend_tokenizer, 2, 0, len(WORD_PIECE)),
    Aligner(BYTE_LEVEL.backend_tokenizer, 0, 0, len(BYTE_LEVEL)),
]


@pytest.mark.parametrize("odd", ["\u200b", "\u00ad\u200d", "👩‍🔬", "[MASK]", "<s>", "new york"])
def test_words_after_an_odd_one_keep_their_own_pieces(odd):
    for aligner, tokenizer in zip(ALIGNERS, (WORD_PIECE, BYTE_LEVEL), strict=True):
        alignment = aligner.align(["the", odd, "fox", odd])
        pieces = tokenizer.convert_ids_to_tokens([alignment.ids[position] for position in alignment.positions[3]])
        assert "".join(pieces).lstrip("Ġ") == "fox"
        inner = {alignment.ids[position] for word in alignment.positions[1:] for position in word}
        assert not inner & {tokenizer.mask_token_id, tokenizer.bos_token_id, tokenizer.sep_token_id}


@given(
    st.lists(st.text(st.characters(codec="utf-8"), min_size=1, max_size=6).filter(str.strip), min_size=1, max_size=6)
)
def test_every_word_has_pieces_of_its_own_in_order(words):
    for aligner in ALIGNERS:
        alignment = aligner.align(words)
        assert len(alignment.positions) == len(words) + 1
        assert all(alignment.positions)
        flat = [position for word in alignment.positions for position in word]
        assert flat == sorted(flat)
        assert flat[-1] < len(alignment.ids)


@pytest.mark.parametrize(("family", "limit"), [("bert", 128), ("roberta", 126)])
def test_the_longest_allowed_sentence_runs_and_one_more_piece_is_refused(tmp_path, family, limit):
    model = on_cpu(save_model(tmp_path, family))
    longest = ["fox"] * (limit - 2)
    assert model.too_long(longest) is None
    assert len(model.scores([longest])[0].by_word("mean")) == limit - 1
    assert f"{limit + 1} subword pieces" in model.too_long([*longest, "fox"])


def test_a_model_whose_scores_cannot_be_read_unmasked_is_refused(tmp_path):
    with pytest.raises(ModelError, match="not supported"):
        on_cpu(save_model(tmp_path, "bloom"))
