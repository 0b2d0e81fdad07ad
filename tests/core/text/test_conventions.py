"""What a fit learns of a treebank's words, and where multiword tokens show."""

import json
from types import SimpleNamespace
from xml.etree import ElementTree

import conllu
import pytest

from ipbp_core import InputError, Probe, ProbeError
from ipbp_core.corpus.annotation import Token
from ipbp_core.corpus.treebank import read_treebank
from ipbp_core.results.parses import Arc, GivenTree, MultiwordToken
from ipbp_core.settings import Settings
from ipbp_core.text.conventions import Conventions
from ipbp_core.text.learning import learn, learn_conventions
from ipbp_core.text.sentences import Languages, sentences_of
from ipbp_core.text.words import tokens_of
from tests.french import FRENCH, TEXT, tokens, treebank
from tests.stored import files_of, with_file, write_files
from tests.validator import complaints

PREFIXED = ["הילד", "הספר", "הכלב", "השולחן", "בעיר", "בחדר", "בשדה", "במטבח"]
PLAIN = ["גדול", "קטנה", "אדום", "ירוק", "שחור", "צהוב", "כחול", "רחוק"]
HEBREW = [f"{word}={word[0]}+{word[1:]} {other}~ ." for word, other in zip(PREFIXED, PLAIN, strict=True)]


def words(text, language, sentences):
    known = Languages(conventions={language: learn(list(map(tokens, sentences)), language)}, stated=language)
    return " ¦ ".join(" ".join(each.words) for each in sentences_of(text, Settings.read(), languages=known))


@pytest.fixture(scope="module")
def stored(tmp_path_factory, tiny_bert):
    folder = tmp_path_factory.mktemp("french")
    Probe.fit(treebank(folder / "fr_toy-ud-train.conllu", FRENCH), tiny_bert).save(folder / "probe")
    return folder / "probe"


def test_contractions_keep_their_case_and_stay_whole_where_the_treebank_has_them_whole():
    assert words("Du lait sort du pot avec du sel.", "fr", FRENCH) == "De le lait sort de le pot avec du sel ."


def test_hyphens_and_prefixes_carry_over_to_unseen_words():
    assert words("Le grand-père dort.", "fr", FRENCH) == "Le grand-père dort ."
    assert words("הסוס שותה בכפר.", "he", HEBREW) == "ה סוס שותה ב כפר ."


def test_an_edit_generalises_only_from_several_different_words():
    def taught(verbs, times=1):
        return [f"Quiere {verb}lo={verb}+lo hoy~ ." for verb in verbs] * times

    assert words("Quiere beberlo.", "es", taught(["comer", "tener"], 20)) == "Quiere beberlo ."
    assert words("Quiere comerlo.", "es", taught(["comer", "tener"], 20)) == "Quiere comer lo ."
    assert words("Quiere beberlo.", "es", taught(["comer", "tener", "poner"])) == "Quiere beber lo ."


def test_one_misprint_or_one_abbreviation_teaches_nothing():
    assert words("La dune dort.", "fr", [*FRENCH, "Il parle d~ une chose~ ."]) == "La dune dort ."
    assert words("The cat sat. We left.", "en", ["Come on sat. , please~ ."]) == "The cat sat . ¦ We left ."


def test_a_word_starts_a_sentence_after_a_letter_only_if_the_treebank_does_not_have_it_as_a_name():
    taught = ["Brown owls saw Mr. Brown and brown mice~ .", "Owls like owls~ ."]
    assert words("Try plan B. Owls did.", "en", taught) == "Try plan B . ¦ Owls did ."
    assert words("Try asking B. Brown today.", "en", taught) == "Try asking B. Brown today ."


def test_a_treebank_with_vowel_points_is_followed_with_them():
    pointed = [f"הַ{noun}=הַ+{noun} טוֹב~ ." for noun in ("סֵפֶר", "כֶּלֶב", "יֶלֶד")] + ["הֵבִין הֵמָּה הֵנָּה~ ."] * 2
    assert words("הַמֶּלֶךְ הֵקִים.", "he", pointed) == "הַ מֶּלֶךְ הֵקִים ."


def test_stored_edits_that_join_half_of_a_range_join_none_of_it():
    older = Conventions.model_validate({"edits": [["x 9 - 9", "join", 49], ["y a a _a", "words", 183]]})
    found = tokens_of("It won't last 1990-1995", "en", older)
    assert [token.words for token in found] == [("It",), ("wo", "n't"), ("last",), ("1990",), ("-",), ("1995",)]


def test_a_treebank_that_spaces_every_word_does_not_teach_that_punctuation_is_part_of_one():
    spaced = [f"{word}. et le chat , {word}-là ." for word in ("etc", "env", "hab", "chap")]
    assert words("Le chat dort. Il rêve, je crois.", "fr", spaced) == "Le chat dort . ¦ Il rêve , je crois ."


def test_a_treebank_that_spaces_every_word_still_teaches_the_words_that_hold_a_space():
    gold = [[Token(word) for word in ("sinh viên", verb, "sách", ".")] for verb in ("đọc", "mua", "viết")]
    found = tokens_of("sinh viên bán sách.", "vi", learn(gold, "vi"))
    assert [token.form for token in found] == ["sinh viên", "bán", "sách", "."]


@pytest.mark.parametrize(
    ("language", "text", "count"),
    [("el", "Πού είσαι; Είμαι εδώ.", 2), ("hy", "Կատուն քնած է: Շունը վազում է:", 2), ("fr", "Il dort; Léa lit.", 1)],
)
def test_a_semicolon_or_a_colon_ends_a_sentence_only_where_it_is_a_stop(language, text, count):
    assert len(sentences_of(text, Settings.read(), languages=Languages(stated=language))) == count


def test_each_language_learns_from_its_own_files_and_an_unnamed_one_is_used_for_any_text(tmp_path):
    files = [treebank(tmp_path / "one", FRENCH), treebank(tmp_path / "other", HEBREW)]
    examples = read_treebank(files, Settings.read()).examples
    learned = learn_conventions(examples, {"one": "fr", "other": "he"})
    assert (set(learned["fr"].contractions), learned["he"].contractions) == ({"du", "au"}, {})
    unnamed = Languages((), learn_conventions(examples, {"one": None, "other": None}))
    assert sentences_of(TEXT, Settings.read(), languages=unnamed)[0].words[2:4] == ("de", "le")


def test_a_stored_probe_splits_as_its_treebank_and_every_format_keeps_the_tokens(stored, tmp_path):
    parse = Probe.load(stored).parse(TEXT)
    [sentence] = parse.sentences
    assert sentence.language == "fr"
    assert [(x.first, x.last, x.form) for x in sentence.multiword_tokens] == [(3, 4, "du"), (7, 8, "au")]

    (path := tmp_path / "out.conllu").write_bytes(parse.to_conllu().encode())
    [rows] = conllu.parse(parse.to_conllu())
    assert [(row["id"], row["form"]) for row in rows[2:5]] == [((3, "-", 4), "du"), (3, "de"), (4, "le")]
    assert rows.metadata["text"] == TEXT
    assert [each for each in complaints(path, 2) if "upos" not in each] == []
    assert Probe.load(stored).parse_file(path).sentences[0].multiword_tokens == sentence.multiword_tokens

    drawn = list(ElementTree.fromstring(parse.to_svg()).iter())
    places = [float(each.get("x")) for each in drawn if each.get("class") == "form"]
    du, au = (each[1] for each in drawn if each.get("class") == "token")
    assert (du.text, au.text) == ("du", "au")
    assert places[2] < float(du.get("x")) < places[3]
    assert r"\wordgroup{1}{3}{4}" in parse.to_latex()


def test_a_probe_with_no_conventions_splits_by_rule_and_gives_the_same_trees_for_the_same_words(stored, tmp_path):
    files = files_of(stored)
    record = json.loads(files["probe.json"])
    del files["conventions.json"], record["files"]["conventions.json"]
    older = Probe.load(write_files(tmp_path / "older", files | {"probe.json": json.dumps(record).encode()}))
    [sentence] = older.parse("L'enfant du voisin dort.").sentences
    forms = [word.form for word in sentence.words]
    assert forms == ["L'", "enfant", "du", "voisin", "dort", "."]
    assert Probe.load(stored).parse(forms).sentences[0].words == sentence.words


@pytest.mark.parametrize(
    "content", [None, b"{", b'{"fr": {"contractions": {"du": {"words": ["de\\tx", "le"], "count": 1}}}}']
)
def test_missing_or_damaged_conventions_are_named(stored, tmp_path, content):
    files = with_file(files_of(stored), "conventions.json", content or b"")
    if content is None:
        del files["conventions.json"]
    with pytest.raises(ProbeError, match=r"conventions\.json"):
        Probe.load(write_files(tmp_path / "damaged", files))


@pytest.mark.parametrize("ranges", [[(2, 4)], [(2, 2)], [(1, 2), (2, 3)]])
def test_a_given_tree_refuses_tokens_that_do_not_fit_its_words(ranges):
    arcs = [Arc(form=form, head=head, deprel="dep") for form, head in [("de", 3), ("le", 3), ("pain", 0)]]
    given = [MultiwordToken(first=first, last=last, form="du") for first, last in ranges]
    with pytest.raises(InputError, match="does not fit"):
        GivenTree.of(SimpleNamespace(words=arcs, multiword_tokens=given), 1, Settings.read())
