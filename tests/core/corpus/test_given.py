"""Words and gold sentences that are already in memory."""

import io
import re

import conllu
import numpy as np
import pandas
import pytest
import spacy
from spacy.tokens import Doc

from ipbp_core import InputError, Probe, split_treebank
from ipbp_core.corpus.given import from_given, from_words
from ipbp_core.corpus.treebank import read_treebank
from ipbp_core.settings import Settings
from tests import grammar

WORDS = ["the", "fox", "saw", "a", "hen", "."]
GOOD = [("Owls", 2, "nsubj"), ("hunt", 0, "root")]


@pytest.fixture(scope="module")
def nlp():
    pipeline = spacy.blank("en")
    pipeline.add_pipe("sentencizer")
    return pipeline


def words_of(given):
    return [list(each.words) for each in from_given(given, Settings.read())]


def read(source, **options):
    return read_treebank(source, Settings.read(), **options)


def parsed_doc(nlp, trees):
    rows = []
    for tree in trees:
        rows += [(form, len(rows) + (head or at) - 1, label) for at, (form, head, label) in enumerate(tree, 1)]
    words, heads, labels = map(list, zip(*rows, strict=True))
    return Doc(nlp.vocab, words, heads=heads, deps=labels)


def test_every_call_takes_words_in_any_container(causal_probe, nlp):
    calls = [
        lambda words: causal_probe.parse(words).to_records(),
        lambda words: causal_probe.head_scores(words, 1, 2),
        lambda words: causal_probe.attention(words).tolist(),
        lambda words: causal_probe.arc_probabilities(words).tolist(),
        lambda words: causal_probe.explain(words, 1, 2),
        lambda words: causal_probe.mask(words, 6),
        lambda words: causal_probe.intervene(words, off="0.1"),
        lambda words: causal_probe.attribute(words, WORDS[::-1]),
    ]
    doc = nlp("the fox saw a hen.")
    span = nlp("Look! the fox saw a hen.")[2:]
    for call in calls:
        expected = call(WORDS)
        for words in (np.array(WORDS), pandas.Series(WORDS, index=range(6, 0, -1)), iter(WORDS), doc, span):
            assert call(words) == expected


def test_many_sentences_give_the_trees_of_each_alone(probe):
    sentences = [[row[0] for row in rows] for rows in grammar.sentences(6)]
    together = probe.parse(sentences)
    for found, words in zip(together.sentences, sentences, strict=True):
        alone = probe.parse(words).sentences[0]
        assert [(x.form, x.head, x.deprel) for x in found.words] == [(x.form, x.head, x.deprel) for x in alone.words]
    assert [each.metadata["sent_id"] for each in conllu.parse(together.to_conllu())] == list("123456")


def test_documents_and_tables_hold_many_sentences(nlp):
    expected = [["Owls", "hunt", "."], ["Mice", "hide", "."]]
    doc = nlp("Owls hunt. Mice hide.")
    for given in (doc, doc[:], doc.sents, nlp.pipe(["Owls hunt.", "Mice hide."]), np.array(expected)):
        assert words_of(given) == expected
    assert "# text = Owls hunt.\n" in from_given(doc, Settings.read())[0].conllu
    with pytest.raises(InputError, match="2 sentences, and this call takes one"):
        from_words(doc, Settings.read())


def test_what_a_document_does_not_say_is_warned_of(nlp, caplog):
    assert words_of(nlp("Owls hunt. Mice hide.")) == [["Owls", "hunt", "."], ["Mice", "hide", "."]]
    assert not caplog.text
    assert "# text = Owls hunt mice\n" in from_words(nlp("Owls\nhunt  mice"), Settings.read()).conllu
    assert "Left out 2 tokens of white space" in caplog.text
    assert len(words_of(nlp.make_doc("Owls hunt. Mice hide."))) == 1
    assert "no sentence boundaries" in caplog.text


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (["Owls hunt mice.", "Mice hide."], "'Owls hunt mice.' looks like a whole sentence"),
        (["owls hunt mice"], "looks like a whole sentence"),
        (["One sentence.", "Another one."], "looks like a whole sentence"),
        (["Dogs bark.", "Cats sleep!"], "looks like a whole sentence"),
        (["我喜欢猫。", "狗在叫。"], "looks like a whole sentence"),
        ([["a"], ["Owls hunt mice."]], "Sentence 2: .* looks like a whole sentence"),
        ([["a"], "b"], "Sentence 2: 'b' is not a list of words"),
        (["a", ["b"]], "Word 2 is blank or not a string"),
        ([["a"], []], "Sentence 2: The list of words is empty"),
        (np.array([["a", "b"], ["c", ""]]), "Sentence 2: Word 2 is blank"),
        (np.array([1, 2]), "Word 1 is blank or not a string"),
        (np.array([], str), "empty"),
        (np.array("a"), "not a list of words"),
        ({"a", "b"}, "not a list of words"),
        (pandas.DataFrame({"form": ["a"]}), "not a list of words"),
        (None, "not a list of words"),
        ([["a"], ["a"] * 301], "Sentence 2 is too long"),
    ],
)
def test_what_is_not_words_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        words_of(given)


def test_words_may_hold_spaces(caplog):
    for words in (["New York", "is", "big"], ["Học sinh", "vào", "câu lạc bộ", "."], ["1 000 000", "2 000 000", "€"]):
        assert words_of(words) == [words]
    assert not caplog.text
    assert words_of(["dogs bark", "cats sleep"]) == [["dogs bark", "cats sleep"]]
    assert "each was read as one word" in caplog.text


def test_gold_sentences_in_every_form_equal_the_file(dev_file, nlp):
    trees = grammar.sentences(40, seed=1)
    tables = [pandas.DataFrame(rows, columns=["form", "head", "deprel"]) for rows in trees]
    text = dev_file.read_text()
    expected = read(dev_file)
    for given in (
        trees,
        iter(trees),
        tables,
        [table.to_dict("list") for table in tables],
        [table.to_dict("records") for table in tables],
        [table.to_numpy() for table in tables],
        parsed_doc(nlp, trees),
        [parsed_doc(nlp, trees[:3]), parsed_doc(nlp, trees[3:])],
        io.StringIO(text),
    ):
        assert read(given, strict=True).checksum == expected.checksum
    assert [each.tags for each in read(conllu.parse(text)).examples] == [each.tags for each in expected.examples]
    assert split_treebank(trees)[1].checksum == split_treebank(dev_file)[1].checksum


def test_multiword_tokens_and_features_of_the_conllu_package_are_read():
    text = (
        "1-2\tau\t_\t_\t_\t_\t_\t_\t_\t_\n1\tà\t_\t_\t_\t_\t2\tcase\t_\t_\n2\tle\tle\tDET\t_\tA=b|C=d\t0\troot\t_\t_\n"
    )
    [example] = read(conllu.parse(text), strict=True).examples
    assert (example.words, example.tags[1]) == (("à", "le"), ("le", "DET", "A=b|C=d"))


def test_a_fit_and_its_scores_are_those_of_the_file(tiny_bert, dev_file, tmp_path):
    trees = grammar.sentences(40, seed=1)
    untagged = tmp_path / "untagged.conllu"  # as the trees in memory are
    untagged.write_text(re.sub(r"\t[A-Z]+\t", "\t_\t", dev_file.read_text()))
    from_file = Probe.fit(untagged, tiny_bert)
    from_memory = Probe.fit(trees, tiny_bert)
    found, expected = (x.mutual_information().model_dump(exclude={"cautions"}) for x in (from_memory, from_file))
    assert found == expected  # but for the cautions, which name the treebank
    assert from_memory.evaluate(trees).uas_interval == from_file.evaluate(dev_file).uas_interval
    assert from_memory.inspect(trees).sentences[2].place == "treebank in memory, sentence 3"
    with pytest.raises(InputError, match=r"held-out treebank in memory, sentence 2: .* cycle"):
        Probe.fit(trees, tiny_bert, held_out=[GOOD, [("a", 1, "det")]], strict=True)


@pytest.mark.parametrize(
    "rows",
    [
        [("a", 2, "det"), ("b", 1, "det")],
        [("_", 0, "root"), ("_", 1, "det")],
        [("a", 9, "det"), ("b", 0, "root")],
        [("a", -1, "det"), ("b", 0, "root")],
        [("a", 2.0, "det"), ("b", 0, "root")],
        [("a", 2, "_"), ("b", 0, "root")],
        [("a", 2, "no-arc"), ("b", 0, "root")],
        [("", 2, "det"), ("b", 0, "root")],
    ],
)
def test_a_faulty_sentence_is_treated_as_in_a_file(rows, caplog):
    with pytest.raises(InputError) as in_file:
        read(io.StringIO(grammar.conllu([GOOD, rows])), strict=True)
    with pytest.raises(InputError) as in_memory:
        read([GOOD, rows], strict=True)
    assert str(in_memory.value) == str(in_file.value).replace("line 4", "sentence 2")
    assert read([GOOD, rows]).skipped == 1
    assert "Skipped: treebank in memory, sentence 2" in caplog.text


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (GOOD, "sentence 1: word 1 is 'Owls'. Give a list of sentences"),
        ([["the", "fox"]], "sentence 1: word 1 is 'the'"),
        ([GOOD, []], "sentence 2: .* is not a list of words"),
        ([GOOD, "train.conllu"], "sentence 2: 'train.conllu' is not a list of words"),
        ([[(0, "a", "root")]], "Give its form and its deprel as text"),
        ([[("a", 0, 7)]], "Give its form and its deprel as text"),
        ([[("a\tb", 0, "root")]], "sentence 1: word 1 holds a tab"),
        ([{"words": ["a"], "heads": [0]}], "a list under each of form, head and deprel"),
        ([{"form": ["a", "b"], "head": [0], "deprel": ["root"]}], "form has 2, head has 1"),
        ([[("a", None, None)]], "has no trees"),
        (pandas.DataFrame(GOOD), "A DataFrame is not a treebank"),
        (grammar.conllu([GOOD]), "io.StringIO"),
    ],
)
def test_what_is_not_gold_sentences_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        read(given)


def test_a_document_needs_whole_trees(nlp):
    with pytest.raises(InputError, match="has no trees"):
        read([nlp("Owls hunt.")])
    with pytest.raises(InputError, match="outside the sentence"):
        read([parsed_doc(nlp, [GOOD])[:1]])
