"""Text that is not prose: CoNLL-U, and what is far over a limit."""

import pytest

from ipbp_core import LimitError
from ipbp_core.settings import Settings
from ipbp_core.text import sentences as text
from ipbp_core.text.sentences import sentences_of
from tests.inputs.cases import CLEAN, MULTIWORD_AND_EMPTY, TREES
from tests.servers import client, problem
from tests.tiny_models import on_cpu, save_model


def test_conllu_given_as_text_keeps_its_words_and_rows(probe, ipbp):
    words = [[row[0] for row in tree] for tree in TREES]
    for given in (CLEAN, CLEAN.replace("\t", " "), "# text = Bees\r\n" + CLEAN.replace("\n", "\r\n")):
        assert [[word.form for word in each.words] for each in probe.parse(given).sentences] == words
    assert "2-3\tcan't" in ipbp("parse", MULTIWORD_AND_EMPTY, "--probe", "tiny")[1]
    with client(max_sentences=2) as api:
        found = api.post("/parse", json={"probe": "tiny", "text": CLEAN}).json()
        assert [[word["form"] for word in each["words"]] for each in found["sentences"]] == words
        assert "at least 3 sentences" in problem(api.post("/parse", json={"probe": "tiny", "text": CLEAN * 2}), 422)
        broken = {"probe": "tiny", "text": CLEAN.replace("2\thum", "5\thum")}
        assert "line 2: expected ID 2" in problem(api.post("/parse", json=broken), 422)


def test_a_numbered_line_of_prose_is_not_taken_for_conllu():
    for line in ("1\tBoil\tthe water", "1 of the bees had flown 3 miles by noon"):
        assert sentences_of(line, Settings.read())[0].words == tuple(line.split())


@pytest.mark.parametrize("split", ["auto", "lines"])
def test_a_text_far_over_a_limit_is_refused_after_a_small_part_is_split(monkeypatch, split):
    def tokens_of(part, *more):
        lengths.append(len(part))
        return real(part, *more)

    lengths = []
    real = text.tokens_of
    monkeypatch.setattr(text, "tokens_of", tokens_of)
    with pytest.raises(LimitError, match=r"IPBP_MAX_(SENTENCES|WORDS)"):
        sentences_of("A! " * 333_000, Settings.read(), split, most=500)
    assert 0 < sum(lengths) <= 30_000


def test_an_endless_word_is_refused_after_a_small_part_is_tokenized(tmp_path):
    model = on_cpu(save_model(tmp_path, "gpt2"))
    assert model.too_long(["z" * 999_000]).startswith("its start alone has 50,001 subword pieces")
