import gzip
import io
import os
import sys

import conllu
import pytest

from ipbp_core import InputError, LimitError, check_treebank
from ipbp_core.corpus import files
from ipbp_core.corpus.conllu import Reading, write_conllu
from ipbp_core.corpus.files import TextFile
from ipbp_core.corpus.given import from_words
from ipbp_core.corpus.labels import in_one_case
from ipbp_core.corpus.sentence import Tree
from ipbp_core.corpus.treebank import read_treebank
from ipbp_core.settings import Settings
from ipbp_core.text.sentences import read_sentences
from tests import grammar
from tests.inputs.cases import CLEAN, OTHER_TOOLS, SAVES, TREES


@pytest.fixture
def saved(tmp_path):
    def save(content, name="mine.conllu"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def every_sentence(text):
    return list(Reading(TextFile(io.BytesIO(text.encode()), "a", None)).every())


def rows_of(treebank):
    return [list(zip(each.words, each.tree.governors, each.tree.labels, strict=True)) for each in treebank.examples]


@pytest.mark.parametrize("kind", SAVES)
def test_a_file_reads_the_same_however_it_was_saved(saved, caplog, kind):
    content, repaired = SAVES[kind]
    assert rows_of(read_treebank(saved(content), Settings.read())) == TREES
    assert bool(caplog.records) == repaired
    # With no telling suffix it is still not taken for plain text.
    assert [list(each.words) for each in read_sentences(saved(content, "mine.txt"), Settings.read())] == [
        [r[0] for r in t] for t in TREES
    ]


@pytest.mark.parametrize("kind", OTHER_TOOLS)
def test_another_tools_file_gives_the_same_trees(saved, caplog, kind):
    content, repair = OTHER_TOOLS[kind]
    assert rows_of(read_treebank(saved(content), Settings.read())) == TREES
    assert repair in caplog.text
    parsed = read_sentences(saved(content, "mine.txt"), Settings.read())
    assert [list(each.words) for each in parsed] == [[row[0] for row in tree] for tree in TREES]


def test_further_roots_hang_from_the_main_one_unless_reading_is_strict(saved):
    rows = [("«", 0, "ROOT"), ("Well", 0, "ROOT"), ("bees", 4, "sb"), ("hum", 0, "ROOT"), ("too", 0, "mo")]
    path = saved(CLEAN + grammar.conllu([rows]))
    tree = read_treebank(path, Settings.read()).examples[-1].tree
    assert tree == Tree((4, 4, 4, 0, 4), ("punct", "dep", "sb", "root", "mo"))
    with pytest.raises(InputError, match="line 10: it has 4 roots"):
        read_treebank(path, Settings.read(), strict=True)


def test_a_damaged_first_sentence_does_not_decide_the_layout(saved):
    treebank = read_treebank(saved("1\tGo\t0\troot\n\n" + CLEAN), Settings.read())
    assert (rows_of(treebank), treebank.skipped) == (TREES, 1)


def test_labels_that_differ_only_in_case_become_the_usual_one():
    trees = [[("a", 2, label), ("b", 0, "root")] for label in ("Sb", "Sb", "sb", "SB:X", "ROOT")]
    found = in_one_case(read_treebank(trees, Settings.read()))
    assert [each.tree.labels[0] for each in found.examples] == ["Sb", "Sb", "Sb", "Sb:x", "ROOT"]


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (grammar.conllu([[("a", 2, "x"), ("b", 1, "x"), ("c", 0, "root")]]), "line 10: its arcs form a cycle"),
        (grammar.conllu([[("a", 0, "root"), ("b", 2, "x")]]), "line 10: its arcs form a cycle"),
        (grammar.conllu([[("_", 0, "root"), ("_", 1, "x")]]), "line 10: its words are left out"),
        (grammar.conllu([[("a", 0, "root"), ("b", 7, "x")]]), "line 10: word 2 has HEAD 7"),
        (grammar.conllu([[("a", 0, "root"), ("b", "²", "x")]]), "line 10: word 2 has HEAD '²'"),
        (grammar.conllu([[("a", 0, "root"), ("b", 1, "_")]]), "line 10: word 2 has no DEPREL"),
        ("1\ta\t_\t0\troot\n", "line 10: expected 10 columns"),
        (grammar.conllu([[("a", 0, "root"), ("b", 1, "x")]]).replace("2\tb", "4-Mar\tb"), "line 11: expected ID 2"),
    ],
)
def test_a_bad_sentence_is_named_skipped_and_counted(saved, caplog, fault, reason):
    path = saved(CLEAN + fault)
    treebank = read_treebank(path, Settings.read())
    assert (rows_of(treebank), treebank.skipped) == (TREES, 1)
    assert reason in caplog.text
    with pytest.raises(InputError, match=reason):
        read_treebank(path, Settings.read(), strict=True)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "no sentences"),
        (b"Just some prose.\n", "expected 10 columns"),
        (CLEAN.encode("latin-1"), "line 5: byte 0xE9"),
        (gzip.compress(CLEAN.encode())[:-9], "damaged compressed file"),
        (b"PK\x03\x04", "zip archive"),
        (grammar.conllu([[("Frogs", "_", "_")]]), "has no trees"),
    ],
)
def test_an_unusable_file_is_refused_with_its_cause(saved, content, reason):
    with pytest.raises(InputError, match=reason):
        read_treebank(saved(content), Settings.read())


def test_the_size_limit_counts_unpacked_bytes(saved, monkeypatch):
    monkeypatch.setenv("IPBP_MAX_FILE_BYTES", "5000")
    with pytest.raises(LimitError, match="5,000 bytes"):
        read_treebank(saved(gzip.compress(CLEAN.encode() * 100)), Settings.read())


def test_writing_changes_only_the_predicted_columns():
    source = (
        "# sent_id = a\n# text = zum 10 000\n1-2\tzum\t_\t_\t_\t_\t_\t_\t_\tX=1\n"
        "1\tzu\tzu\tADP\tA\tB=C\t3\tcase\t3:case\t_\n2\tdem\tder\tDET\t_\t_\t3\tdet\t3:det\t_\n"
        "2.1\tx\t_\t_\t_\t_\t_\t_\t3:dep\t_\n3\t10 000\t_\tNUM\t_\t_\t0\troot\t0:root\tSpaceAfter=No\n\n"
    )
    [sentence] = every_sentence(source)
    assert sentence.words == ("zu", "dem", "10 000")
    [before], [after] = (
        conllu.parse(source),
        conllu.parse(write_conllu([(sentence.conllu, Tree((0, 1, 1), ("root", "p", "q")))])),
    )
    assert [(row["head"], row["deprel"]) for row in after.filter(id=lambda i: isinstance(i, int))] == [
        (0, "root"),
        (1, "p"),
        (1, "q"),
    ]
    predicted = dict.fromkeys(["head", "deprel", "deps"])
    assert [{**row, **predicted} for row in after] == [{**row, **predicted} for row in before]
    assert after.metadata == before.metadata


def test_heights_are_longest_paths_down():
    assert Tree((2, 3, 0, 3, 4, 5), ("x",) * 6).heights() == [0, 1, 3, 2, 1, 0]


@pytest.mark.parametrize("words", [[], [""], ["a", " "], ["a\tb"], ["a\nb"], ["\ud83d"], [3], "text"])
def test_words_that_conllu_cannot_hold_are_refused(words):
    with pytest.raises(InputError):
        from_words(words, Settings.read())


@pytest.mark.parametrize("kind", SAVES)
def test_it_makes_no_difference_where_a_file_is_cut_into_blocks(monkeypatch, kind):
    content = SAVES[kind][0]
    whole = list(TextFile(io.BytesIO(content), "a", None).lines())
    for size in (4, 5, 7):
        monkeypatch.setattr(files, "_BLOCK_BYTES", size)
        assert list(TextFile(io.BytesIO(content), "a", None).lines()) == whole


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("x" * 3_000_000, "line 1: it has over 2,000,000 characters"),
        ("# a remark\n" * 100_000, "no sentence has ended"),
        (grammar.conllu([("a", 0, "root"), ("b", 1, f"l{n}")] for n in range(1001)), "over 1,000 different labels"),
    ],
    ids=["line", "sentence", "labels"],
)
def test_what_could_grow_without_bound_is_refused(saved, content, reason):
    with pytest.raises(LimitError, match=reason):
        read_treebank(saved(content), Settings.read())


def test_every_skipped_sentence_is_counted_though_only_the_first_are_named(saved):
    report = check_treebank(saved(CLEAN + "1\tx\n\n" * 500))
    assert (report.sentences, report.skipped, len(report.errors), report.errors[-1].line) == (2, 500, 200, 408)


def test_a_pipe_is_read_like_a_file(monkeypatch):
    reading, writing = os.pipe()
    os.write(writing, SAVES["gzip"][0])
    os.close(writing)
    with open(reading) as pipe:
        monkeypatch.setattr(sys, "stdin", pipe)
        assert rows_of(read_treebank("-", Settings.read())) == TREES


def test_cells_and_comments_that_the_conllu_package_would_change_are_written_as_they_came():
    source = (
        "# a remark\n# note = one\n# note = two\n#text=a  b\n"
        "1\ta  b\t=\tX\t_\tA=1|A=2\t0\troot\t_\tGloss=x=y|Flag=|_\n\n"
    )
    [sentence] = every_sentence(source)
    assert write_conllu([(sentence.conllu, Tree((0,), ("root",)))]) == source


def test_an_attribute_that_only_ends_in_space_after_is_not_taken_for_it(saved):
    miscs = ["CorrectSpaceAfter=No", "A=b|SpaceAfter=No", "_"]
    rows = [f"{at + 1}\tw\t_\t_\t_\t_\t{at}\tdep\t_\t{misc}\n" for at, misc in enumerate(miscs)]
    [example] = read_treebank(saved("".join(rows)), Settings.read()).examples
    assert [token.spaced for token in example.tokens] == [True, False, True]
