"""Typed text on the command line and over REST."""

import json
import re
from xml.etree import ElementTree

import conllu
import pytest

from tests.core.decoding.test_decoding import is_tree
from tests.inputs.cases import HEBREW, REFUSED_TEXT, TYPED
from tests.servers import client, post, problem
from tests.validator import complaints


@pytest.fixture(scope="module")
def api(probe):
    with client() as started:
        yield started


@pytest.fixture(params=["command line", "REST"])
def parse(request, ipbp, api):
    """Gives the output, or the message of a refusal."""

    def by_command(text, form):
        code, out = ipbp("parse", text, "--probe", "tiny", "--format", form)
        assert bool(code) != bool(out)
        return code or out

    def by_request(text, form):
        response = post(api, f"/parse?format={form}", text=text)
        return response.text if response.is_success else problem(response, 422)

    return by_request if request.param == "REST" else by_command


@pytest.mark.parametrize("kind", TYPED)
def test_the_words_are_right_in_every_format(parse, tmp_path, kind):
    text, expected = TYPED[kind]
    result, words = json.loads(parse(text, "json")), [each.split() for each in expected]
    assert [[word["form"] for word in each["words"]] for each in result["sentences"]] == words
    assert all(is_tree([word["head"] for word in each["words"]], True) for each in result["sentences"])
    assert not re.search("##|Ġ|▁", str([word["pieces"] for each in result["sentences"] for word in each["words"]]))
    assert result["sentences"][0]["right_to_left"] == ("fitted on English" in str(result["notes"])) == (text == HEBREW)

    forms = [each for each in ElementTree.fromstring(parse(text, "svg")).iter() if each.get("class") == "form"]
    assert [each.text for each in forms] == [word for each in words for word in each]
    places = [float(each.get("x")) for each in forms[: len(words[0])]]
    assert places == sorted(places, reverse=text == HEBREW)

    (path := tmp_path / "out.conllu").write_bytes(parse(text, "conllu").encode())
    assert [[row["form"] for row in each] for each in conllu.parse(path.read_text("utf-8"))] == words
    # Parts of speech are not predicted, and level 2 asks for them.
    assert [each for each in complaints(path, 2) if "upos" not in each] == []


@pytest.mark.parametrize("kind", REFUSED_TEXT)
def test_what_cannot_be_parsed_whole_is_refused_with_the_cause(parse, kind):
    text, message = REFUSED_TEXT[kind]
    assert message in parse(text, "json")


def test_a_sentence_gets_the_same_tree_alone_and_beside_a_longer_one(parse):
    texts = ("the fox saw a hen.", "the fox saw a hen. Her old green owl painted the quiet river near a meadow.")
    alone, padded = (json.loads(parse(text, "json"))["sentences"][0]["words"] for text in texts)
    assert [(x["head"], x["deprel"]) for x in alone] == [(x["head"], x["deprel"]) for x in padded]
    assert [x["probability"] for x in alone] == pytest.approx([x["probability"] for x in padded], abs=1e-3)


def test_a_given_word_that_looks_like_a_special_token_is_an_ordinary_one(api):
    [sentence] = post(api, "/parse", words=["a", "[MASK]", "hen"]).json()["sentences"]
    assert sentence["words"][1]["pieces"] == ["[", "m", "a", "s", "k", "]"]


def test_a_file_is_split_as_its_language_is_and_gets_the_note_too(ipbp, tmp_path):
    (tmp_path / "text").write_bytes("我喜欢音乐。".encode())
    status, printed = ipbp("parse", "--input", tmp_path / "text", "--probe", "tiny")
    assert (status, [row["form"] for row in conllu.parse(printed)[0]]) == (0, ["我", "喜欢", "音乐", "。"])
    assert "read as Chinese, and this probe was fitted on English" in ipbp.errors
