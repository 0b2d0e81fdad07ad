import pytest
from babel import Locale

from ipbp_core.corpus.sentence import Sentence
from ipbp_core.corpus.treebank import read_treebank
from ipbp_core.inference.parsing import text_notes
from ipbp_core.languages import code_in_file_name, codes_in, language_code, language_name
from ipbp_core.record import ProbeRecord
from ipbp_core.settings import Settings
from ipbp_core.store.migrations import migrate_record
from ipbp_core.text.language import identify, treebank_languages

FRENCH = ["Le chat de ma voisine dort dans le jardin .", "Nous avons mangé une soupe avec du pain ."]
GERMAN = ["Die Katze meiner Nachbarin schläft in dem Garten .", "Wir haben eine Suppe mit Brot gegessen ."]


def flat_file(path, sentences):
    path.parent.mkdir(exist_ok=True)
    blocks = (
        "".join(f"{n}\t{word}\t_\t_\t_\t_\t{int(n > 1)}\tdep\t_\t_\n" for n, word in enumerate(each.split(), 1))
        for each in sentences
    )
    path.write_text("\n".join(blocks))
    return path


def languages(paths, stated=None):
    return treebank_languages(read_treebank(paths, Settings.read()).examples, stated)


@pytest.mark.parametrize("text", ["fr", "FR", " French", "fra", "fr-CA", "fr_FR"])
def test_a_language_is_known_by_its_name_or_any_code(text):
    assert language_name(language_code(text)) == "French"


def test_a_code_is_never_read_as_another_languages_name():
    codes = [code for code in Locale("en").languages if code.isalpha() and len(code) <= 3]
    assert [code_in_file_name(f"{code}_toy-ud-train.conllu") for code in codes] == codes
    assert (language_name(language_code("ga")), language_code("Ga")) == ("Irish", "gaa")


def test_free_text_gives_the_languages_that_it_lists():
    assert codes_in("Ancient Greek, Latin and Hebrew (modern)") == ("grc", "la", "he")
    assert codes_in("my own cipher") == codes_in(None) == ()


def test_a_files_language_is_stated_or_named_or_identified(tmp_path):
    named = flat_file(tmp_path / "oc_toy-ud-train.conllu", FRENCH)
    plain = flat_file(tmp_path / "train.conllu", FRENCH)
    twin = flat_file(tmp_path / "other" / "train.conllu", GERMAN)
    assert languages([named, plain, twin]) == {named.name: "oc", "train.conllu": "fr", "train.conllu (2)": "de"}
    assert set(languages([named, plain], "Walloon").values()) == {"wa"}
    german = flat_file(tmp_path / "de_toy-ud-train.conllu", GERMAN)
    assert list(languages([named, german], "Occitan").values()) == ["oc", "de"]


def test_an_older_record_gets_its_languages_from_the_free_text(probe):
    older = probe.record.model_dump(exclude={"languages"})
    assert probe.record.languages == ProbeRecord.model_validate(migrate_record(older)).languages == ("en",)
    assert ProbeRecord.model_validate(migrate_record(older | {"language": None})).languages == ()


def test_a_language_that_the_identifier_lacks_is_not_taken_for_another():
    assert identify(FRENCH[0], ["fro"]) == "fro"
    assert identify(GERMAN[0], ["fro", "de"]) == "de"


def test_only_a_script_of_none_of_a_probes_languages_gets_a_note(probe):
    record = probe.record.model_copy(update={"languages": ("en", "ja", "ru")})
    sentences = [Sentence((word,), language="ja") for word in ("кот", "ねこ", "猫", "ᎣᏏᏲ")]
    [note] = text_notes(sentences, record, None)
    assert note.endswith("for text in Cherokee script.")
