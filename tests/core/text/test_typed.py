"""What a visitor types, through the bundled probes and with no language stated. `¦` is a sentence's end."""

from functools import cache

import pytest

from ipbp_core import Probe
from ipbp_core.corpus.annotation import read_tokens
from ipbp_core.inference.parsing import text_notes
from ipbp_core.store.catalog import BUNDLED
from ipbp_core.text.conventions import VOWEL_POINTS

ENGLISH, MULTILINGUAL = "roberta-base", "xlm-roberta-base"
either = pytest.mark.parametrize("name", [ENGLISH, MULTILINGUAL])


@cache
def bundled(name):
    return Probe.load(BUNDLED / name)


def shown(sentences):
    """`+` joins the words of a multiword token."""
    written = (read_tokens(each.conllu, each.words) for each in sentences)
    return " ¦ ".join(" ".join("+".join(token.words) for token in tokens) for tokens in written)


def notes(name, text, **options):
    return " ".join(text_notes(bundled(name).sentences(text, **options), bundled(name).record, None))


@either
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        # A full stop before a lower-case word, a number or a comma
        (
            "We met at 5 p.m. on Monday. Lee et al. found pens, paper, etc. in it.",
            "We met at 5 p.m. on Monday . ¦ Lee et al. found pens , paper , etc. in it .",
        ),
        ("See Eq. (3) for Acme Bros. and others.", "See Eq. ( 3 ) for Acme Bros. and others ."),
        ("It is 6 ft. tall.", "It is 6 ft. tall ."),
        (
            "The Univ. of Ohio uses 3 in. nails, per Ref. [12].",
            "The Univ. of Ohio uses 3 in. nails , per Ref. [ 12 ] .",
        ),
        ("Come on Tues., or call the govt. office.", "Come on Tues. , or call the govt. office ."),
        ("i fed my 2 cats. they slept.", "i fed my 2 cats . ¦ they slept ."),
        ("The cat sat. We left.", "The cat sat . ¦ We left ."),
        ("Il reste env. 30 places dans la salle.", "Il reste env. 30 places dans la salle ."),
        # A letter that is no initial
        ("We chose plan B. Nobody objected.", "We chose plan B . ¦ Nobody objected ."),
        ("Take vitamin C. Doctors like it.", "Take vitamin C . ¦ Doctors like it ."),
        ("He left the U.S. Everyone knew.", "He left the U.S. ¦ Everyone knew ."),
        ("John F. Kennedy met J. A. Smith and Dr. House.", "John F. Kennedy met J. A. Smith and Dr. House ."),
        # Ranges
        ("from 1990-1995, pages 10-20", "from 1990 - 1995 , pages 10 - 20"),
        ("Read 100-200, 500-1000 or 5-7 pages.", "Read 100 - 200 , 500 - 1000 or 5 - 7 pages ."),
        ("Call 555-867-5309 before 2020-01-02.", "Call 555-867-5309 before 2020-01-02 ."),
        # Clitics, whatever follows them
        ("I won't, thanks.", "I wo+n't , thanks ."),
        ("DON'T! I'd've said it’s Jo's; we cannot.", "DO+N'T ! ¦ I+'d+'ve said it+’s Jo+'s ; we can+not ."),
        ("She lets him go.", "She lets him go ."),
        # Addresses, and changes of script
        ("See https://a.org/Owl_(bird) now.", "See https://a.org/Owl_(bird) now ."),
        ("Read it (at https://a.org/f(x)).", "Read it ( at https://a.org/f(x) ) ."),
        ("Read it (at https://a.org/x).", "Read it ( at https://a.org/x ) ."),
        ("访问www.example.cn/a的内容。", "访问 www.example.cn/a 的 内容 。"),
        ("ฉันใช้Pythonทุกวัน", "ฉัน ใช้ Python ทุก วัน"),
        ("ฉันมี3คน", "ฉัน มี 3 คน"),
        # Words that stay whole, and phrases that do not
        ("Der Zug kommt spät.", "Der Zug kommt spät ."),
        ("Nous marchons sur la dune.", "Nous marchons sur la dune ."),
        ("כהן", "כהן"),
        ("これをください。", "これ を ください 。"),
        ("ごめんなさい。", "ごめん なさい 。"),
        ("我爱你", "我 爱 你"),
        ("她想我们。他的吉他。", "她 想 我们 。 ¦ 他 的 吉他 。"),
    ],
)
def test_words_and_sentences(name, text, expected):
    assert shown(bundled(name).sentences(text)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("詳しくはhttps://example.jp/newsをご覧ください。", "詳しく は https://example.jp/news を ご覧 ください 。"),
        ("人口は1.2億です。", "人口 は 1.2 億 です 。"),
        ("猫が魚を食べた｡犬は寝ている｡", "猫 が 魚 を 食べ た ｡ ¦ 犬 は 寝 て いる ｡"),
        ("猫が寝た!犬は?鳥が飛ぶ．魚も泳ぐ．", "猫 が 寝 た ! ¦ 犬 は ? ¦ 鳥 が 飛ぶ ． ¦ 魚 も 泳ぐ ．"),
        ("Wir nehmen Plan B. Die Leute warten.", "Wir nehmen Plan B . ¦ Die Leute warten ."),
        ("Elle écoute M. Le Goff. 30 personnes attendent.", "Elle écoute M. Le Goff . ¦ 30 personnes attendent ."),
        ("Это видно на рис. 3 в книге.", "Это видно на рис. 3 в книге ."),
    ],
)
def test_words_and_sentences_in_the_multilingual_probes_languages(text, expected):
    assert shown(bundled(MULTILINGUAL).sentences(text)) == expected


def test_hebrew_is_split_alike_with_and_without_its_vowel_points():
    text = "הַיְּלָדִים אָכְלוּ בַּבַּיִת וְהָלְכוּ לָעִיר."
    [pointed], [bare] = map(bundled(MULTILINGUAL).sentences, (text, VOWEL_POINTS.sub("", text)))
    assert (pointed.language, "".join(pointed.words)) == ("he", text.replace(" ", ""))
    assert VOWEL_POINTS.sub("", shown([pointed])) == shown([bare]) == "ה+ילדים אכלו ב+בית ו+הלכו ל+עיר ."


@either
@pytest.mark.parametrize(
    ("text", "languages"),
    [
        ("The owl isn't here. L'enfant n'aime pas l'eau. It is late.", "en fr en"),
        ("Der Zug fährt am 4. Mai ab.\nWe chose plan B.\n猫が魚を食べた。\nEl Sr. Ruiz vino a casa.", "de en ja es"),
        ("The kettle is boiling\nJe suis ici\nМы читаем книгу\n猫が寝た", "en fr ru ja"),
        ("Nous sommes dans le jardin. Oui. Ah. Non merci.", "fr fr fr fr"),
        ("Kim slept. Maria sings. Bees hum.", "en en en"),
        ("A carta foi escrita por Pedro.", "pt"),
        ("Je t'aime.", "fr"),
    ],
)
def test_each_sentence_is_in_its_own_language(name, text, languages):
    assert " ".join(each.language for each in bundled(name).sentences(text)) == languages


def test_a_sentence_amid_another_language_is_split_by_its_own_rules_and_noted():
    text = "The owl isn't here. L'enfant n'aime pas l'eau. It's late."
    expected = "The owl is+n't here . ¦ L' enfant n' aime pas l' eau . ¦ It+'s late ."
    assert shown(bundled(ENGLISH).sentences(text)) == expected
    assert "Part of this text is read as French" in notes(ENGLISH, text)
    assert "This text is read as French" in notes(ENGLISH, "Je t'aime.")


def test_a_close_call_between_languages_is_noted_unless_one_is_stated():
    assert "Sentence 1 is read as English, but it may be in French." in notes(ENGLISH, "Le chat dort.")
    assert notes(ENGLISH, "Le chat dort.", language="English") == notes(ENGLISH, "The hen ran.") == ""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(3) a. *Who left?", [("(3) a. *", "Who left ?")]),
        ("(4)\na. #Rocks sleep\nb. ?? Owls sleep", [("(4) a. #", "Rocks sleep"), ("b. ??", "Owls sleep")]),
        (
            "(ii) He left. We stayed. (5b) *Him left.",
            [("(ii)", "He left ."), ("", "We stayed ."), ("(5b) *", "Him left .")],
        ),
        ("He left.\n*Him left.\n2. ?Left he.", [("", "He left ."), ("*", "Him left ."), ("2. ?", "Left he .")]),
        ("*Really* good.", [("", "* Really * good .")]),
        ("(713) 853-7408 is mine.", [("", "( 713 ) 853-7408 is mine .")]),
        ("(3)", [("", "( 3 )")]),
    ],
)
def test_an_examples_number_and_mark_are_set_aside(text, expected):
    assert [(each.set_aside, " ".join(each.words)) for each in bundled(ENGLISH).sentences(text)] == expected


def test_what_is_set_aside_is_in_every_output(probe):
    parse = probe.parse("(3) a. *Who left?", split="lines")
    assert parse.sentences[0].set_aside == "(3) a. *"
    assert "# text = Who left?\n# set_aside = (3) a. *\n" in parse.to_conllu()
    assert "“(3) a. *” before sentence 1" in parse.notes[0]
    assert probe.sentences("(3) a. *Who left?", split="spaces")[0].words == ("(3)", "a.", "*Who", "left?")
