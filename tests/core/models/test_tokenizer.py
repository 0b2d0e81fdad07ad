"""Models whose tokenizer is only a SentencePiece file, against the sentencepiece library itself."""

import io
import json

import pytest
import sentencepiece
from transformers import AutoModel, AutoTokenizer, ByT5Tokenizer, MarianTokenizer

from ipbp_core import ModelError, Probe
from tests import grammar
from tests.core.attention.test_model import LONG, SHORT
from tests.tiny_models import on_cpu, save_model

SENTENCES = [[row[0] for row in rows] for rows in grammar.sentences(200)]

pytestmark = pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")


def trained(path, lines, **options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_writer=model, vocab_size=36, minloglevel=2, num_threads=1, **options
    )
    path.write_bytes(model.getvalue())
    return sentencepiece.SentencePieceProcessor(str(path))


def without_tokenizer(folder, family):
    for path in save_model(folder, family, vocab_size=300).glob("tokenizer*"):
        path.unlink()
    return folder


def test_a_model_with_only_a_sentencepiece_file_gets_that_files_pieces(tmp_path):
    folder = without_tokenizer(tmp_path, "t5")
    ids = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
    reference = trained(folder / "spiece.model", map(" ".join, SENTENCES), **ids)
    model = on_cpu(folder)
    for words in SENTENCES[:20]:
        assert model.align(words).ids == (1, *reference.encode(" ".join(words)), 1)
        assert list(map("".join, model.pieces(words))) == words


@pytest.fixture(scope="module")
def marian(tmp_path_factory):
    """As published: a SentencePiece file for each language, and one numbering of both files' pieces."""
    folder = without_tokenizer(tmp_path_factory.mktemp("marian"), "marian")
    source = trained(folder / "source.spm", map(" ".join, SENTENCES))
    target = trained(folder / "target.spm", (" ".join(words)[::-1] + " ß" for words in SENTENCES))
    pieces = {each.id_to_piece(number) for each in (source, target) for number in range(3, len(each))}
    numbered = ["</s>", "<pad>", "<unk>", *sorted(pieces), "▁unicorns"]
    (folder / "vocab.json").write_text(json.dumps({piece: number for number, piece in enumerate(numbered)}))
    return folder


def test_marians_pieces_are_those_of_its_own_tokenizer(marian, dev_file):
    reference = AutoTokenizer.from_pretrained(marian)
    assert isinstance(reference, MarianTokenizer)
    model = on_cpu(marian)
    for words in [*SENTENCES[:50], SHORT, LONG, ["the", "ﬁeld", "aß", "狐狸", "ehT"]]:
        assert model.align(words).ids == (0, *reference(" ".join(words))["input_ids"])
    assert list(map("".join, model.pieces(SENTENCES[0]))) == SENTENCES[0]
    in_memory = Probe.fit(dev_file, AutoModel.from_pretrained(marian), tokenizer=reference)
    assert in_memory.record.model.same_as(model.record)
    assert in_memory.mask(SHORT, 2).norm


def test_a_conversion_that_gives_other_pieces_is_refused(marian, monkeypatch):
    monkeypatch.setattr(MarianTokenizer, "_tokenize", lambda self, text: list(text))
    with pytest.raises(ModelError, match="only a MarianTokenizer"):
        on_cpu(marian)


def test_another_tokenizer_without_offsets_is_refused(tmp_path):
    ByT5Tokenizer().save_pretrained(without_tokenizer(tmp_path, "t5"))
    with pytest.raises(ModelError, match="only a ByT5Tokenizer"):
        on_cpu(tmp_path)
