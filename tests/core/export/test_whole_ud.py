"""Every way to CoNLL-U gives a file that the official validator takes at level 2, and that patterns can search."""

import io

import conllu
import pytest

from ipbp_core import Probe
from ipbp_core.corpus.matching import Matcher
from ipbp_core.corpus.pattern import Pattern
from ipbp_core.corpus.treebank import read_treebank
from ipbp_core.settings import Settings
from ipbp_dashboard.pages.parse.examples import EXAMPLES
from tests import grammar
from tests.french import FRENCH, TEXT, treebank
from tests.inputs.cases import MULTIWORD_AND_EMPTY
from tests.servers import client, post, start, wait
from tests.validator import complaints

TYPED = "\n\n".join([*(each.text for each in EXAMPLES), "(3) a. *Who left?", "I won't, thanks :)", "ฉันใช้Pythonทุกวัน"])


@pytest.fixture
def valid(tmp_path):
    def sentences(text):
        (path := tmp_path / "out.conllu").write_bytes(text.encode())
        assert complaints(path, 2) == []
        return conllu.parse(text)

    return sentences


@pytest.mark.slow
def test_typed_text_in_any_language_from_the_command_rest_a_page_and_a_job(ipbp, own_home, valid):
    by_command = ipbp("parse", TYPED, "--probe", "tiny")[1]
    assert len(valid(by_command)) == TYPED.count("\n\n") + 1
    with client() as api:
        parse = post(api, "/parse", text=TYPED).json()
        kept = ("words", "multiword_tokens", "no_space_after")
        first, *following = ({name: each[name] for name in kept} for each in parse["sentences"])
        body = first | {"following": following, "origin": parse["origin"], "notes": parse["notes"]}
        by_page = api.post("/draw?format=conllu", json=body).text
        text = api.post("/texts", files={"file": ("typed.txt", TYPED)}).json()["id"]
        job = wait(api, start(api, kind="parse", probe="tiny", text=text))["id"]
        by_job = api.get(f"/jobs/{job}/trees").text
    assert [list(each) for each in valid(by_page)] == [list(each) for each in valid(by_command)]
    assert by_job == by_command


def test_lists_of_words(probe, valid):
    [first, second] = valid(probe.parse([["her", "fox", "saw", "10 000", "#"], ["."]]).to_conllu())
    assert (first.metadata["text"], second.metadata["sent_id"]) == ("her fox saw 10 000 #", "2")


@pytest.mark.slow
def test_multiword_tokens_that_a_fit_learned(tiny_bert, train_file, tmp_path, valid):
    french = treebank(tmp_path / "fr_toy-ud-train.conllu", FRENCH)
    [sentence] = valid(Probe.fit([train_file, french], tiny_bert, limit=306, controls=False).parse(TEXT).to_conllu())
    assert [row["form"] for row in sentence if isinstance(row["id"], tuple)] == ["du", "au"]


def test_conllu_keeps_its_own_tags_and_ids_and_gets_those_that_it_lacks(probe, tmp_path, valid):
    bare = "1-2\tdu" + "\t_" * 7 + "\tSpaceAfter=No\n1\tde\t_\tINTJ" + "\t_" * 6 + "\n2\tle" + "\t_" * 8 + "\n"
    bare += "3\t!" + "\t_" * 8 + "\n\n"
    text = f"# newdoc id = d\n{bare}# sent_id = 1\n{bare}{MULTIWORD_AND_EMPTY}{bare}"
    (path := tmp_path / "in.conllu").write_text(text)
    parse = probe.parse_file(path)
    sentences = valid(parse.to_conllu())
    assert [each.metadata["sent_id"] for each in sentences] == ["2", "1", "a", "b", "3"]
    assert sentences[0].metadata["text"] == "du!"
    for before, after in zip(conllu.parse(text), sentences, strict=True):
        assert all(old["upos"] in ("_", new["upos"]) for old, new in zip(before, after, strict=True))
    assert [word.upos for word in parse.sentences[0].words] == [row["upos"] for row in sentences[0][1:]]
    assert "INTJ" not in probe.record.tagset.upos


@pytest.mark.slow
def test_the_command_prints_how_many_tags_are_right(ipbp, probe, tiny_bert, dev_file, tmp_path):
    gold = [grammar.TAGS.get(form, "X") for tree in grammar.sentences(40, seed=1) for form, _, _ in tree]
    parse = probe.parse([[form for form, _, _ in tree] for tree in grammar.sentences(40, seed=1)])
    tags = [word.upos for sentence in parse.sentences for word in sentence.words]
    right = 100 * sum(one == other for one, other in zip(gold, tags, strict=True)) / len(gold)
    assert f"{right:.1f}% of UPOS tags are right." in ipbp("evaluate", dev_file, "--probe", "tiny")[1]
    few = ipbp("evaluate", dev_file, "--probe", "tiny", "--layers", "0")[1]
    assert ("UPOS" in few, "None" in few, "no calibrated probabilities" in few) == (False, False, True)
    printed = ipbp("fit", dev_file, "--model", tiny_bert, "--no-controls", "--out", tmp_path / "new")[1]
    assert f"{Probe.load(tmp_path / 'new').record.held_out.default().upos:.1f}% of UPOS" in printed


@pytest.mark.real_model
def test_a_parsed_text_can_be_searched_for_passives(real_probe, valid):
    text = "The letter was written by a clerk. The clerk was writing a letter. Two bridges have been closed."
    parsed = real_probe().parse(text).to_conllu()
    valid(parsed)
    examples = read_treebank(io.StringIO(parsed), Settings.read()).examples
    pattern = "pattern { V [upos=VERB]; V -[nsubj:pass]-> S; V -[aux:pass]-> A }"
    found = Matcher(examples).find(Pattern.read(pattern))
    verbs = zip(found.sentences, found.of("V"), strict=True)
    assert [examples[sentence].words[word - 1] for sentence, word in verbs] == ["written", "closed"]
