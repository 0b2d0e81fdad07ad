"""Trees that come back to `/draw`, as the pages send them, against the exports of the parse that they came from."""

import re

import conllu
import pytest

from ipbp_core import Probe
from tests.inputs.cases import MULTIWORD_AND_EMPTY
from tests.servers import as_json, client, post, problem

PARAGRAPH = 'The fox (a hen) saw "the hen". Didn\'t it?\n\n狐が見た。鶏もいた。'


def given(sentence, words="words"):
    return {"words": sentence[words]} | {name: sentence[name] for name in ("multiword_tokens", "no_space_after")}


def test_a_paragraph_that_is_handed_back_is_exported_as_its_parse_is(probe):
    api = client()
    parse = Probe.load("tiny").parse(PARAGRAPH)
    first, *following = map(given, post(api, "/parse", text=PARAGRAPH).json()["sentences"])
    body = first | {"following": following, "origin": parse.origin, "notes": parse.notes}
    written = api.post("/draw?format=conllu", json=body).text
    assert written == parse.to_conllu()
    assert [(x.metadata["sent_id"], x.metadata["text"]) for x in conllu.parse(written)[:2]] == [
        ("1", 'The fox (a hen) saw "the hen".'),
        ("2", "Didn't it?"),
    ]
    assert api.post("/draw?format=latex", json=body).text == parse.to_latex()
    assert api.post("/draw?format=svg", json=body).text == parse.to_svg()
    alone = api.post("/draw?format=conllu", json=following[0] | {"sent_id": 2}).text
    assert alone == written.split("\n\n")[1] + "\n\n"


def test_a_scored_sentence_keeps_its_tokens_and_spacing(probe, tmp_path):
    (tmp_path / "gold.conllu").write_text(MULTIWORD_AND_EMPTY)
    scored = as_json(probe.inspect(tmp_path / "gold.conllu").sentences[0])
    [written] = conllu.parse(client().post("/draw?format=conllu", json=given(scored, "gold")).text)
    gold = conllu.parse(MULTIWORD_AND_EMPTY)[0]
    assert written.metadata["text"] == gold.metadata["text"]
    assert [(x["id"], x["misc"]) for x in written] == [(x["id"], x["misc"]) for x in gold if "." not in str(x["id"])]


ROOT = {"form": "a", "head": 0, "deprel": "root"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"no_space_after": [2]}, "names word 2"),
        ({"following": [{"words": [ROOT, ROOT]}]}, "Sentence 2: .* 2 roots"),
        ({"following": [{"words": [ROOT]}] * 3}, "4 sentences.*IPBP_MAX_SENTENCES"),
    ],
)
def test_trees_that_cannot_be_written_are_refused(changes, message):
    assert re.search(message, problem(client(max_sentences=3).post("/draw", json={"words": [ROOT]} | changes), 422))
