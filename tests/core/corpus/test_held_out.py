import io
from collections import Counter

import conllu
import pytest
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ipbp_core import InputError
from ipbp_core.corpus.held_out import hold_out, split_treebank
from ipbp_core.corpus.treebank import read_treebank
from ipbp_core.settings import Settings


def sentence(first, second, head=1):
    label = "obj" if head else "root"
    return f"1\t{first}\t_\t_\t_\t_\t0\troot\t_\t_\n2\t{second}\t_\t_\t_\t_\t{head}\t{label}\t_\t_\n\n"


def documents(sizes, prefix="d", opening="# newdoc id = {}\n"):
    """Each sentence's first word names its document, so that a test does not rely on the reader for that."""
    return "".join(
        opening.format(number) + "".join(sentence(f"{prefix}{number}", f"s{at}") for at in range(size))
        for number, size in enumerate(sizes)
    )


def names(examples):
    return {example.words[0] for example in examples}


def read(text, **options):
    return read_treebank(io.StringIO(text), Settings.read(), **options)


@pytest.mark.parametrize("opening", ["# newdoc id = {}\n", "# newdoc\n", "#newdoc_id={}\n", "# newdoc id =\n"])
@pytest.mark.parametrize("seed", range(3))
def test_whole_documents_are_held_out_near_the_share(opening, seed):
    train, held = split_treebank(io.StringIO(documents(list(range(1, 21)), opening=opening)), 0.2, seed=seed)
    assert not names(train.examples) & names(held.examples)
    assert len(train.examples) + len(held.examples) == 210
    assert 38 <= len(held.examples) <= 46


def spacy_documents():
    def one(name):
        words = [word for at in range(5) for word in (name, f"s{at}")]
        return Doc(Vocab(), words, heads=[at - at % 2 for at in range(10)], deps=["ROOT", "obj"] * 5)

    return [one(f"d{number}") for number in range(10)]


@pytest.mark.parametrize(
    "sentences",
    [
        lambda: conllu.parse(documents([5] * 10)),
        lambda: conllu.parse(documents([5] * 10, opening="# newdoc\n")),
        spacy_documents,
        lambda: [span for each in spacy_documents() for span in each.sents],
    ],
    ids=["conllu", "conllu without ids", "docs", "spans"],
)
def test_sentences_in_memory_keep_their_documents(sentences):
    train, held = split_treebank(sentences(), 0.2)
    assert (len(held.examples), len(names(held.examples))) == (10, 2)
    assert not names(train.examples) & names(held.examples)


def test_a_document_that_resumes_under_its_id_is_one_document():
    text = "".join(f"# newdoc id = {at % 5}\n" + sentence(f"d{at % 5}", f"s{at}") for at in range(50))
    assert len(names(split_treebank(io.StringIO(text), 0.2)[1].examples)) == 1


def test_each_treebank_gives_its_share_though_their_ids_are_the_same(tmp_path):
    texts = {"a": documents([5] * 20, "a"), "b": documents([4] * 5, "b"), "c": documents([30], "c", opening="")}
    for name, text in texts.items():
        (tmp_path / f"{name}.conllu").write_text(text)
    train, held = split_treebank(sorted(tmp_path.glob("*.conllu")), 0.2)
    assert Counter(example.words[0][0] for example in held.examples) == {"a": 20, "b": 4, "c": 6}
    assert names(train.examples) & names(held.examples) == {"c0"}


@pytest.mark.parametrize(("files", "opening"), [(10, "# newdoc\n"), (60, "")])
def test_many_files_are_the_documents_of_one_treebank(tmp_path, files, opening):
    for number in range(files):
        (tmp_path / f"{number}.conllu").write_text(documents([10], f"f{number}d", opening))
    train, held = split_treebank(tmp_path, 0.2)
    assert len(held.examples) == 2 * files
    assert not names(train.examples) & names(held.examples)


def test_few_documents_stay_whole_and_the_name_gives_the_share_that_was_reached():
    train, held = split_treebank(io.StringIO(documents([25] * 4)), 0.1)
    assert not names(train.examples) & names(held.examples)
    assert held.name.startswith("25% of")


@pytest.mark.parametrize("sizes", [[100], [99, 1]])
def test_the_end_of_a_giant_document_is_held_out_with_a_warning(sizes, caplog):
    held = split_treebank(io.StringIO(documents(sizes)), 0.1)[1]
    assert len(held.examples) == 10
    assert [x.words[1] for x in held.examples if x.words[0] == "d0"] == [f"s{at}" for at in range(90, sizes[0])]
    assert "the end of one is held out" in caplog.text


def test_a_sentence_that_other_documents_repeat_is_not_scored():
    text = "".join(documents([4], f"d{at}", "# newdoc\n") + sentence("Thank", "you") for at in range(10))
    train, held = split_treebank(io.StringIO(text), 0.2)
    assert (len(train.examples), len(held.examples), held.skipped) == (40, 8, 2)
    assert "Thank" not in names(held.examples)


def test_a_split_is_seeded_and_keeps_the_copies_of_a_sentence_together(dev_file):
    train, held = split_treebank([dev_file, dev_file], 0.25)
    assert (len(train.examples), len(held.examples)) == (60, 20)
    assert not {each.words for each in train.examples} & {each.words for each in held.examples}
    assert split_treebank([dev_file, dev_file], 0.25)[1] == held != split_treebank([dev_file] * 2, 0.25, seed=1)[1]
    with pytest.raises(InputError, match="between 0 and 1"):
        split_treebank(dev_file, 10)


@given(st.lists(st.integers(1, 30), min_size=1, max_size=8), st.integers(0, 40), st.integers(0, 60), st.integers(0, 9))
def test_holding_out_loses_nothing_and_keeps_within_its_bound(sizes, wanted, most, seed):
    examples = read(documents(sizes)).examples
    parts = hold_out(examples, wanted, seed, most=most)
    assert Counter(x for part in parts for x in part) == Counter(examples)
    assert parts.kept
    assert len(parts.scored) <= most
    assert bool(parts.scored) == bool(wanted and most and len(examples) > 1)
    assert len(names(parts.kept) & names(parts.scored)) <= 1


def test_a_sentence_with_several_roots_is_fitted_on_but_never_scored(caplog):
    text = "".join(documents([4], f"d{at}", "# newdoc\n") + sentence("Two", f"roots{at}", 0) for at in range(10))
    whole = read(text)
    assert (len(whole.examples), whole.skipped) == (50, 0)
    for source in (io.StringIO(text), whole):
        caplog.clear()
        gold = read_treebank(source, Settings.read(), purpose="scoring")
        assert (len(gold.examples), gold.skipped) == (40, 10)
        assert "Skipped: treebank in memory, line 14: it has 2 roots" in caplog.text
    train, held = split_treebank(whole, 0.2)
    assert (len(train.examples), len(held.examples), held.skipped) == (40, 8, 2)
    assert "Two" not in names(held.examples) | names(gold.examples)
    with pytest.raises(InputError, match="can be scored"):
        read(sentence("Two", "roots", 0), purpose="scoring")
