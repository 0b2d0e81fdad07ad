"""A UD treebank whose train file comes in parts is one treebank at every entrance."""

import pytest

from ipbp_core import list_treebanks
from ipbp_core.corpus.treebank import read_treebank
from ipbp_core.settings import Settings
from ipbp_core.store.shelves import TreebankStore
from tests import grammar, ud
from tests.inputs.test_bundles import packed

SENTENCES = grammar.sentences(9)
# The first part lacks the blank line after its last sentence.
PARTS = {
    "xx_toy-ud-train-b-1.conllu": grammar.conllu(SENTENCES[5:]),
    "xx_toy-ud-train-a-1.conllu": grammar.conllu(SENTENCES[:2]).rstrip(),
    "xx_toy-ud-train-a-2.conllu": grammar.conllu(SENTENCES[2:5]),
    "xx_toy-ud-dev.conllu": grammar.conllu(SENTENCES[:1]),
}


def in_folder(home, files, kind="folder"):
    return packed(home, kind, {f"UD_English-Toy/{name}": text for name, text in files.items()})


def assert_is_whole(treebank):
    assert [each.words for each in treebank.examples] == [tuple(row[0] for row in rows) for rows in SENTENCES]
    assert {each.treebank for each in treebank.examples} == {"xx_toy-ud-train.conllu"}


@pytest.mark.parametrize("way", ["get", "folder", "tar.gz"])
def test_the_parts_are_kept_as_one(ipbp, own_home, tmp_path, monkeypatch, way):
    monkeypatch.setattr(ud, "FILES", PARTS)
    with ud.repositories(tmp_path / "site") as (environment, _):
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        assert not ipbp("treebank", *(("get", ud.NAME) if way == "get" else ("add", in_folder(own_home, PARTS, way))))[
            0
        ]
    assert {each.id: each.sentences for each in list_treebanks().treebanks} == {
        "xx_toy-ud-train": 9,
        "xx_toy-ud-dev": 1,
    }
    assert_is_whole(TreebankStore(Settings.read()).read("xx_toy-ud-train"))


def test_a_fit_reads_the_parts_as_one_and_still_names_each_sentences_own_file(tmp_path):
    folder = in_folder(tmp_path, PARTS)
    for given in (folder, sorted(folder.glob("*train*"))):
        assert_is_whole(treebank := read_treebank(given, Settings.read()))
        assert "xx_toy-ud-train-b-1.conllu" in treebank.examples[-1].place


def test_files_that_are_not_parts_of_one_ud_file_stay_apart(tmp_path):
    names = ["train-en.conllu", "train-fr.conllu", "xx_toy-ud-train-a.conllu", "yy_toy-ud-train-b.conllu"]
    folder = in_folder(tmp_path, dict.fromkeys(names, grammar.conllu(SENTENCES[:1])))
    assert [each.treebank for each in read_treebank(folder, Settings.read()).examples] == names
