"""Typed text, by the rules alone and with what each bundled probe has learned. `¦` is a sentence's end."""

import json
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ipbp_core import InputError, LimitError
from ipbp_core.settings import Settings
from ipbp_core.store.catalog import BUNDLED
from ipbp_core.store.files import CONVENTIONS_FILE
from ipbp_core.text.conventions import Conventions
from ipbp_core.text.sentences import Languages, sentences_of
from tests.core.corpus.test_corpus import every_sentence

LEARNED = {"rules": {}} | {
    path.parent.name: {code: Conventions(**each) for code, each in json.loads(path.read_bytes()).items()}
    for path in BUNDLED.glob(f"*/{CONVENTIONS_FILE}")
}

ENGLISH = [
    # A short word that a number completes
    (
        "It reached No. 3 on Mar. 5, as in Lee (2020, p. 12).",
        "It reached No. 3 on Mar. 5 , as in Lee ( 2020 , p. 12 ) .",
    ),
    ("See Vol. 2, ch. 4 and Eq. 7.", "See Vol. 2 , ch. 4 and Eq. 7 ."),
    ("We fed the cat. 12 mice watched.", "We fed the cat . ¦ 12 mice watched ."),
    # An abbreviation or a quotation that may end the sentence
    ("She works at Acme Inc. Maria does not.", "She works at Acme Inc. ¦ Maria does not ."),
    ("Acme Inc. Chairman Lee spoke.", "Acme Inc. Chairman Lee spoke ."),
    ('"Stop!" Maria said.', '" Stop ! " Maria said .'),
    ('"Why?" Tom Lee grumbled.', '" Why ? " Tom Lee grumbled .'),
    ('"Stop!" Maria ran to the door.', '" Stop ! " ¦ Maria ran to the door .'),
    # A full stop inside a word
    (
        "The effect held (p < .05) in v2.0 of notes.pdf on docs.example.org.",
        "The effect held ( p < .05 ) in v2.0 of notes.pdf on docs.example.org .",
    ),
    ("Run setup.py from 3.11.2 now.", "Run setup.py from 3.11.2 now ."),
    # Lists
    ("- Boil the water\n- Add the rice", "- Boil the water ¦ - Add the rice"),
    ("Steps:\n• boil it\n• stir it", "Steps : ¦ • boil it ¦ • stir it"),
    ("The rice\n- all of it - burned.", "The rice - all of it - burned ."),
    # What closes a sentence
    ("Owls hunt.[1] Mice hide.[2]", "Owls hunt . [ 1 ] ¦ Mice hide . [ 2 ]"),
    ("Owls hunt.[1][12] Mice hide.² Foxes wait.", "Owls hunt . [ 1 ] [ 12 ] ¦ Mice hide . ² ¦ Foxes wait ."),
    ("We won! :) They lost.", "We won ! :) ¦ They lost ."),
    # A hyphen at a line's end
    ("The commit-\ntee met.", "The committee met ."),
    (
        "The commit-\r\n  tee met a well-\nknown Franco-\nGerman chef.",
        "The committee met a well - known Franco - German chef .",
    ),
    # Clitics with no apostrophe
    ("im late and i dont care", "i m late and i do nt care"),
    ("youre sure it isnt ill", "you re sure it is nt ill"),
    ("Our well-known chef isn’t 42nd.", "Our well - known chef is n’t 42nd ."),
    ('R&D says x < y and <b> isn\'t "bold"', 'R&D says x < y and < b > is n\'t " bold "'),
]
OTHERS = [
    ("fr", "L'enfant n'aime pas l'eau.", "L' enfant n' aime pas l' eau ."),
    (
        "fr",
        "Qu’a-t-il dit aujourd’hui ? « Rien. » Elle part.",
        "Qu’ a -t-il dit aujourd’hui ? ¦ « Rien . » ¦ Elle part .",
    ),
    ("ru", "Сова спит. Мышь бежит.", "Сова спит . ¦ Мышь бежит ."),
    ("ko", "고양이가 3마리 있다. 개는 없다.", "고양이가 3마리 있다 . ¦ 개는 없다 ."),
]
# Treebanks differ on these texts' words, but not on their sentences.
SENTENCES = [
    ("en", "1. Boil the water.\n2. Add the rice.", ["1. Boil the water.", "2. Add the rice."]),
    ("de", "Sie lief 5 km. Nr. 3 war schneller.", ["Sie lief 5 km.", "Nr. 3 war schneller."]),
    ("de", "Er rief: „Komm am 4. Mai.“ Sie blieb.", ["Er rief: „Komm am 4. Mai.“", "Sie blieb."]),
    (
        "de",
        "Er starb 1991. Das sagt er. Sie zahlt Steuer. Gut.",
        ["Er starb 1991.", "Das sagt er.", "Sie zahlt Steuer.", "Gut."],
    ),
    ("de", "Prof. Lang kauft z. B. Obst bzw. kein Brot.", ["Prof. Lang kauft z. B. Obst bzw. kein Brot."]),
    ("es", "¿Vienes? El Sr. Ruiz vino.", ["¿Vienes?", "El Sr. Ruiz vino."]),
    ("fi", "Hän lähti. – Minne hän meni?", ["Hän lähti.", "– Minne hän meni?"]),
    ("ja", "「寒い。」と言った。猫が\n寝た。", ["「寒い。」と言った。", "猫が寝た。"]),
    ("zh", "他说：“走吧。”我们走了。", ["他说：“走吧。”", "我们走了。"]),
    ("fa", "کجا هستی؟ من اینجا هستم.", ["کجا هستی؟", "من اینجا هستم."]),
]


def split(text, how="auto", **languages):
    return sentences_of(text, Settings.read(), how, languages=Languages(**languages))


def shown(sentences):
    return " ¦ ".join(" ".join(each.words) for each in sentences)


@pytest.mark.parametrize("probe", LEARNED)
@pytest.mark.parametrize(("language", "text", "expected"), [*(("en", *each) for each in ENGLISH), *OTHERS])
def test_words_and_sentences(probe, language, text, expected):
    assert shown(split(text, stated=language, conventions=LEARNED[probe])) == expected


@pytest.mark.parametrize("probe", LEARNED)
@pytest.mark.parametrize(("language", "text", "expected"), SENTENCES)
def test_sentences(probe, language, text, expected):
    found = split(text, stated=language, conventions=LEARNED[probe])
    assert [each.conllu.split("\n")[1].removeprefix("# text = ") for each in found] == expected


def test_no_english_example_is_taken_for_another_language():
    assert {each.language for text, _ in ENGLISH for each in split(text)} == {"en"}


@pytest.mark.parametrize("text", ["Owls don't hunt\nMice hide\nFoxes wait", "Night Life\nOwls don't hunt. Mice hide."])
def test_short_lines_and_titles_are_flagged_and_lines_keeps_them_apart(text):
    assert split(text)[0].joins_lines
    by_lines = split(text, "lines")
    assert len(by_lines) == len(text.splitlines())
    assert "Owls do n't hunt" in shown(by_lines)
    assert not any(each.joins_lines for each in by_lines)


def test_wrapped_prose_is_not_flagged():
    text = "The owl that lives in the old barn by the river hunts every night, and\nthe mice know it."
    assert [each.joins_lines for each in split(text)] == [False]


def test_many_loose_lines_are_refused_with_the_way_out():
    with pytest.raises(LimitError, match=r"302 words.*`lines`"):
        split("Owls hunt\n" * 151)


@pytest.mark.parametrize("how", ["auto", "lines"])
def test_invisible_text_is_blank(how):
    with pytest.raises(InputError, match="blank"):
        split("\u200b\n\n\u200b", how)


def test_each_paragraph_has_its_own_language_and_a_short_one_that_of_the_whole():
    text = "L'enfant de ma voisine n'aime pas l'eau.\n\nMaria\n\nThe children don't like the water."
    found = split(text, expected=("en", "fr"))
    assert (found[0].language, found[2].language) == ("fr", "en")
    assert found[1].language in ("en", "fr")
    assert (found[0].words[0], found[2].words[3]) == ("L'", "n't")
    assert {each.language for each in split(text, stated="de")} == {"de"}


def test_only_a_token_that_touches_the_next_is_marked_so():
    rows = [row for each in split("Owls hunt.\n\nMice hide") for row in each.conllu.split("\n")]
    assert [row.split("\t")[1] for row in rows if row.endswith("SpaceAfter=No")] == ["hunt"]


@pytest.mark.parametrize("how", ["auto", "lines"])
@pytest.mark.parametrize(
    ("language", "text"),
    [("en", '"Stop!" Maria said. Dr. Lee didn\'t.[1] See No. 3 now. '), ("ja", "「寒い。」と言った。猫が寝た。")],
)
def test_it_makes_no_difference_where_a_long_passage_is_cut_into_windows(monkeypatch, how, language, text):
    whole = split(text * 5, how, stated=language)
    for size in (11, 17, 40):
        monkeypatch.setattr("ipbp_core.text.sentences._WINDOW", size)
        assert split(text * 5, how, stated=language) == whole


def test_an_endless_sentence_is_refused_before_its_end():
    with pytest.raises(LimitError, match="Sentence 2 is too long: it has over 300 words"):
        split("Go! " + "a " * 400_000)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Our well-known chef isn't 42nd.", ["Our well - known chef is n't 42nd ."]),
        ("Our chef isn’t Jo’s; we cannot go", ["Our chef is n’t Jo ’s ; we can not go"]),
        ('R&D says x < y and <b> is "bold"', ['R&D says x < y and < b > is " bold "']),
        ("Snow\tmelts  in\r\nspring", ["Snow melts in spring"]),
        (
            "Dr. Lee paid $3.50 in the U.S. today. Why? Ask.",
            ["Dr. Lee paid $ 3.50 in the U.S. today .", "Why ?", "Ask ."],
        ),
        ('"Go!" she said. "Now." He went', ['" Go ! " she said .', '" Now . "', "He went"]),
        ("A title\n\nA line", ["A title", "A line"]),
        ("See https://a.org/x?y=1, or e-mail jo@a.org.", ["See https://a.org/x?y=1 , or e-mail jo@a.org ."]),
        ("a 👩‍🔬🇩🇪 \u200b b", ["a 👩‍🔬 🇩🇪 b"]),
        ("הילדה קראה 3 ספרים", ["הילדה קראה 3 ספרים"]),
        ("我喜欢音乐。你呢", ["我 喜欢 音乐 。", "你 呢"]),
    ],
)
def test_typed_text_splits_as_in_the_treebank(text, expected):
    assert [" ".join(sentence.words) for sentence in sentences_of(text, Settings.read())] == expected


@pytest.mark.parametrize(("text", "reason"), [("", "blank"), (" \n\t\u200b", "blank"), ("a \ud83d b", "U\\+D83D")])
def test_blank_or_broken_text_is_refused(text, reason):
    with pytest.raises(InputError, match=reason):
        sentences_of(text, Settings.read())


@given(st.text(st.characters(codec="utf-8") | st.sampled_from(list(" .'\"#\nnta(3)*"))))
def test_splitting_loses_no_letter_and_its_conllu_reads_back(text):
    sentences = sentences_of(f"a {text}", Settings.read())
    kept = "".join(word for sentence in sentences for word in (sentence.set_aside, *sentence.words))
    assert list(filter(str.isalnum, kept)) == list(filter(str.isalnum, unicodedata.normalize("NFC", f"a {text}")))
    written = "\n\n".join(sentence.conllu for sentence in sentences)
    assert [each.words for each in every_sentence(written)] == [each.words for each in sentences]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_blank_line_ends_a_sentence_whatever_the_line_ends(ending):
    assert [each.words for each in sentences_of(f"a{ending}b{ending} {ending}c", Settings.read())] == [
        ("a", "b"),
        ("c",),
    ]
