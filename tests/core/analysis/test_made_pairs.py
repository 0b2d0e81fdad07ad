import io
import json

import pytest

from ipbp_core import InputError, LimitError, make_pairs
from ipbp_core.analysis import made_pairs
from ipbp_core.corpus.minimal_pairs import BY_RULE
from tests import grammar
from tests.agreement import PLAIN, conllu

VERBS = [
    "It/it/PRON/sg/2/nsubj naps/nap/VERB/sg.fin/0/root",
    "They/they/PRON/pl/2/nsubj nap/nap/VERB/pl.fin/0/root",
    "It/it/PRON/sg/3/nsubj is/be/AUX/sg.fin/3/cop old/old/ADJ//0/root",
    "They/they/PRON/pl/3/nsubj are/be/AUX/pl.fin/3/cop old/old/ADJ//0/root",
]
FRENCH = [
    "le/le/DET/sg.m/2/det chat/chat/NOUN/sg.m/0/root",
    "la/le/DET/sg.f/2/det tour/tour/NOUN/sg.f/0/root",
    "l'/le/DET/sg/2/det+ ami/ami/NOUN/sg.m/0/root",
    "Les/le/DET/pl/2/det roses/rose/NOUN/pl.f/0/root",
    "les/le/DET/pl/2/det arbres/arbre/NOUN/pl.m/0/root",
]


def made(*sentences, **options):
    return make_pairs(io.StringIO(conllu(*sentences)), **options)


def bad_of(result):
    return {pair.good: pair.bad for pair in result.pairs}


def test_each_ready_choice_changes_its_own_word():
    verbs, determiners = (make_pairs(io.StringIO(PLAIN), agreement=x) for x in ("subject-verb", "determiner-noun"))
    assert (verbs.made, verbs.label, bad_of(verbs)["these owls nap ."]) == (12, "nsubj", "these owls naps .")
    assert (determiners.made, determiners.label, bad_of(determiners)["this hen sings ."]) == (
        12,
        "det",
        "these hen sings .",
    )
    adjectives = [
        "chat/chat/NOUN/sg.m/0/root noir/noir/ADJ/sg.m/1/amod",
        "tour/tour/NOUN/sg.f/0/root noire/noir/ADJ/sg.f/1/amod",
    ]
    assert bad_of(made(*adjectives, agreement="adjective-noun", feature="Gender")) == {
        "chat noir": "chat noire",
        "tour noire": "tour noir",
    }


def test_the_finite_word_is_changed_and_the_text_stays_as_it_was_written():
    question = "Is/be/AUX/sg.fin/3/aux Lee/Lee/PROPN/sg/3/nsubj napping/nap/VERB/part/0/root+ ?/?/PUNCT//3/punct"
    result = made(*VERBS, question, pattern="pattern { V -[nsubj]-> S }", change="V")
    assert bad_of(result) == {
        "It naps": "It nap",
        "They nap": "They naps",
        "It is old": "It are old",
        "They are old": "They is old",
        "Is Lee napping?": "Are Lee napping?",
    }
    assert (result.agrees_with, result.dropped) == ("S", {})


def test_a_pattern_that_names_the_copula_has_it_agree_with_the_subject():
    plain = "Lee/Lee/PROPN/sg/3/nsubj is/be/AUX/sg.fin/3/cop king/king/NOUN/sg/0/root"
    conjoined = "Lee/Lee/PROPN/sg/5/nsubj or/or/CCONJ//3/cc Kim/Kim/PROPN/sg/1/conj is/be/AUX/sg.fin/5/cop "
    conjoined += "king/king/NOUN/sg/0/root"
    result = made(
        *VERBS, plain, conjoined, pattern="pattern { P [upos=NOUN]; P -[cop]-> C; P -[nsubj]-> S }", change="C"
    )
    assert (result.agrees_with, result.label, bad_of(result)) == ("S", "nsubj", {"Lee is king": "Lee are king"})


@pytest.mark.parametrize(
    ("sentences", "reason"),
    [
        (
            ["Owls/owl/NOUN/pl/4/nsubj or/or/CCONJ//3/cc hens/hen/NOUN/pl/1/conj nap/nap/VERB/pl.fin/0/root"],
            "conjoined",
        ),
        (["There/there/PRON//2/expl is/be/AUX/sg.fin/0/root tea/tea/NOUN/sg/2/nsubj"], "expletive"),
        (["Lunch/lunch/NOUN/sg/3/nsubj is/be/AUX/sg.fin/3/cop beans/bean/NOUN/pl/0/root"], "agree with the predicate"),
        (["Lee/Lee/PROPN/sg/2/nsubj napping/nap/VERB/part/0/root"], "no finite verb"),
        (["Who/who/PRON//2/nsubj naps/nap/VERB/sg.fin/0/root"], "another Number, or none"),
        (["Teh/the/DET/typo/2/det owl/owl/NOUN/sg/3/nsubj naps/nap/VERB/sg.fin/0/root"], "typo"),
        (["Lee/Lee/PROPN/sg/2/nsubj digs/dig/VERB/sg.fin/0/root"], "no other form"),
        (
            [
                "Lee/Lee/PROPN/sg/2/nsubj GROSS/g/VERB/sg.fin/0/root",
                "Owls/owl/NOUN/pl/2/nsubj groß/g/VERB/pl.fin/0/root",
            ],
            "is the same",
        ),
        (
            [
                "Lee/Lee/PROPN/sg/2/nsubj puts/put/VERB/sg.fin/0/root",
                "put/put/VERB/pl.fin/0/root",
                "put/put/VERB/sg.fin/0/root",
            ],
            "can also have the old",
        ),
        (
            ["Sheep/sheep/NOUN/pl/2/nsubj nap/nap/VERB/pl.fin/0/root", "sheep/sheep/NOUN/sg/0/root"],
            "can also have the new",
        ),
        (
            [
                "Staff/staff/NOUN/sg/2/nsubj naps/nap/VERB/sg.fin/0/root",
                "Staff/staff/NOUN/sg/2/nsubj nap/nap/VERB/pl.fin/0/root",
            ],
            "can also have the new",
        ),
        (["Lee/Lee/PROPN/sg/4/nsubj is/be/AUX/sg.fin/4/cop+ n't/not/PART//4/advmod old/old/ADJ//0/root"], "together"),
    ],
)
def test_a_match_whose_bad_sentence_is_in_doubt_gives_no_pair(sentences, reason):
    result = made(*VERBS, *sentences, agreement="subject-verb")
    assert list(bad_of(result)) == ["It naps", "They nap", "It is old", "They are old"]
    assert any(reason in each for each in result.dropped), result.dropped
    assert result.made + sum(result.dropped.values()) == result.matches


def test_one_slip_in_a_common_word_costs_no_pair():
    assert made(*VERBS * 30, "are/be/AUX/sg.fin/0/root", agreement="subject-verb").made == 4


def test_a_plural_without_gender_is_found_and_no_sentence_is_bad_for_a_second_reason():
    expected = {"le chat": "les chat", "la tour": "les tour", "Les roses": "La roses"}  # not `le arbres` or `les ami`
    assert bad_of(made(*FRENCH, agreement="determiner-noun")) == expected
    of_the = "1-2\tdes\t_\t_\t_\t_\t_\t_\t_\t_\n" + conllu(
        "de/de/ADP//3/case les/le/DET/pl/3/det rues/rue/NOUN/pl.f/0/root"
    )
    text = conllu(*FRENCH, "de/de/ADP//3/case la/le/DET/sg.f/3/det tour/tour/NOUN/sg.f/0/root") + of_the
    assert bad_of(make_pairs(io.StringIO(text), agreement="determiner-noun")) == expected


def test_the_word_that_is_agreed_with_is_not_the_distractor():
    sentence = "Owls/owl/NOUN/pl/4/nsubj near/near/ADP//3/case Lee/Lee/PROPN/sg/1/nmod nap/nap/VERB/pl.fin/0/root"
    pattern = "pattern { N [upos=PROPN]; V -[nsubj]-> S; S << N; N << V; S.Number <> N.Number }"
    result = made(*VERBS, sentence, pattern=pattern, change="V")
    assert (result.agrees_with, bad_of(result)) == ("S", {"Owls near Lee nap": "Owls near Lee naps"})
    with pytest.raises(InputError, match="none gives a pair: in 1, the word that it agrees with has another Number"):
        made(*VERBS, sentence, pattern=pattern, change="V", agrees_with="N")
    assert "may well be good ones" in made(*VERBS, pattern="pattern { V [upos=VERB] }", change="V").notes[-1]


@pytest.mark.parametrize(
    ("treebank", "options", "message"),
    [
        (PLAIN, {}, "either a ready `agreement`"),
        (PLAIN, {"agreement": "subject-verb", "change": "S"}, "either a ready `agreement`"),
        (PLAIN, {"agreement": "subject-verb", "feature": "Case"}, "no feature 'Case'.* It has Number, Person"),
        (PLAIN, {"agreement": "subject-verb", "max_words": 3}, "in 12, the sentence is too long"),
        (PLAIN, {"agreement": "adjective-noun"}, "amod"),
        (PLAIN, {"pattern": "pattern { V -> S }", "change": "X"}, "no word called 'X'"),
        (PLAIN, {"pattern": "pattern { V -> }", "change": "V"}, "Line 1, column 16"),
        (grammar.conllu(grammar.sentences(3)), {"agreement": "subject-verb"}, "FEATS is empty"),
        (conllu("naps/_/VERB/sg.fin/0/root"), {"agreement": "subject-verb"}, "no lemmas"),
    ],
)
def test_what_gives_no_pairs_says_why(treebank, options, message):
    with pytest.raises(InputError, match=message):
        make_pairs(io.StringIO(treebank), **options)


def test_too_many_matches_are_refused(monkeypatch):
    monkeypatch.setattr(made_pairs, "_MOST_MATCHES", 11)
    with pytest.raises(LimitError, match="has 12 matches"):
        make_pairs(io.StringIO(PLAIN), agreement="subject-verb")


def test_the_command_writes_a_file_that_scores_as_the_pairs_do_and_says_how_it_was_made(ipbp, causal_probe, tmp_path):
    (trees := tmp_path / "trees.conllu").write_text(PLAIN)
    make = ("pairs", "make", trees, "--pattern", "pattern { N -[det]-> D }", "--change", "D", "--feature", "Number")
    out = tmp_path / "made.jsonl"
    assert ipbp(*make, "--limit", 5, "--out", out) == (0, "")
    assert "gives 12 pairs" in ipbp.errors
    assert [json.loads(line)["note"] for line in out.read_text().splitlines()] == [BY_RULE] * 5
    assert "exists" in ipbp(*make, "--out", out)[0]
    assert ipbp(*make, "--limit", 5)[1] == out.read_text()
    in_memory = causal_probe.score_pairs(make_pairs(trees, agreement="determiner-noun", limit=5))
    from_file = causal_probe.score_pairs(out)
    assert (from_file.files[0].margins, from_file.notes) == (in_memory.files[0].margins, (BY_RULE,))
