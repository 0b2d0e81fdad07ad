"""Seeded properties of reading, writing and decoding. Those of alignment are with the other tests of attention."""

import io
import unicodedata

import conllu
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from ipbp_core import InputError
from ipbp_core.corpus.conllu import Reading, write_conllu
from ipbp_core.corpus.files import TextFile
from ipbp_core.corpus.report import report_on
from ipbp_core.corpus.sentence import Tree
from ipbp_core.decoding.eisner import best_projective_trees, projective_marginals
from ipbp_core.decoding.spanning import best_spanning_tree, spanning_marginals
from ipbp_core.settings import Settings
from ipbp_core.text.sentences import sentences_of
from tests.core.decoding.test_decoding import every_tree
from tests.inputs.cases import SAVES
from tests.validator import complaints

CHARACTERS = st.characters(codec="utf-8", exclude_categories=["C", "Z"]) | st.sampled_from("\"'#_-.,;=|")
FIELDS = st.lists(st.text(CHARACTERS, min_size=1, max_size=5), min_size=1, max_size=2).map(
    lambda parts: unicodedata.normalize("NFC", " ".join(parts))
)


@st.composite
def trees(draw, words):
    order = draw(st.permutations(range(1, words + 1)))
    above = {word: draw(st.sampled_from(order[:at])) if at else 0 for at, word in enumerate(order)}
    governors = tuple(above[word] for word in sorted(above))
    return Tree(governors, tuple(draw(st.sampled_from(["obj", "nmod:poss"])) if x else "root" for x in governors))


@st.composite
def sentences(draw):
    """Its words, their tree, another tree, and its block with the first."""
    forms = draw(st.lists(FIELDS.filter(lambda form: form.strip("_")), min_size=1, max_size=6))
    tree, lines = draw(trees(len(forms))), [f"# text = {' '.join(forms)}"]
    for number, (form, governor, label) in enumerate(zip(forms, tree.governors, tree.labels, strict=True), 1):
        if number % 2 and number < len(forms) and draw(st.booleans()):
            lines.append(f"{number}-{number + 1}\t{form}" + "\t_" * 8)
        lines.append(f"{number}\t{form}\t{draw(FIELDS)}\tX\t_\t_\t{governor}\t{label}\t_\t_")
        if draw(st.integers(0, 9)) == 0:
            lines.append(f"{number}.1\t{form}" + "\t_" * 8)
    return tuple(forms), tree, draw(trees(len(forms))), "\n".join(lines) + "\n\n"


def reading(text, encoding="utf-8"):
    return Reading(TextFile(io.BytesIO(text.encode(encoding)), "a", None))


@given(
    st.lists(sentences(), min_size=1, max_size=3), st.sampled_from(["\n", "\r\n"]), st.sampled_from(["utf-8", "utf-16"])
)
def test_a_valid_file_is_read_unrepaired_and_written_with_only_its_trees_changed(drawn, ending, encoding):
    forms, gold, predicted, blocks = zip(*drawn, strict=True)
    source = reading("".join(blocks).replace("\n", ending), encoding)
    found = list(source.annotated())
    assert [(each.words, tree) for each, tree, *_ in found] == list(zip(forms, gold, strict=True))
    assert (source.skipped, source.repairs) == (0, {})

    written = write_conllu([(each.conllu, tree) for (each, *_), tree in zip(found, predicted, strict=True)])
    assert tuple(gold.tree for gold in reading(written).annotated()) == predicted
    heads = [tuple(row["head"] for row in each if isinstance(row["id"], int)) for each in conllu.parse(written)]
    assert heads == [tree.governors for tree in predicted]
    for before, after in zip("".join(blocks).split("\n"), written.split("\n"), strict=True):
        assert before.split("\t")[:6] + before.split("\t")[9:] == after.split("\t")[:6] + after.split("\t")[9:]


@given(st.sampled_from(list(SAVES)), st.integers(0, 400), st.integers(0, 9), st.binary(max_size=6))
def test_a_damaged_file_is_read_or_refused_by_name(kind, at, cut, inserted):
    content = SAVES[kind][0]
    try:
        report = report_on(
            TextFile(io.BytesIO(content[:at] + inserted + content[at + cut :]), "mine", None), Settings.read()
        )
    except InputError as error:
        message = str(error)
    else:
        message = report.name
        assert report.words >= report.sentences > 0
    assert message.startswith("mine")


@settings(max_examples=30)
@given(
    st.text(st.characters(codec="utf-8") | st.sampled_from(" .'\"#\n\r\u00a0\u0301")),
    st.sampled_from(["auto", "lines", "spaces"]),
)
def test_any_typed_text_is_written_in_the_valid_format(tmp_path_factory, text, split):
    found, path = sentences_of(f"a {text}", Settings.read(), split), tmp_path_factory.getbasetemp() / "typed.conllu"
    chains = [Tree(tuple(range(len(x.words))), ("root", *["dep"] * (len(x.words) - 1))) for x in found]
    path.write_bytes(write_conllu([(x.conllu, tree) for x, tree in zip(found, chains, strict=True)]).encode())
    assert complaints(path, 1) == []


# Whole numbers tie often, and -1e4 is what a pooling gives an arc that it has no evidence for.
SCORES = st.integers(1, 5).flatmap(
    lambda n: arrays(float, (n, n + 1), elements=st.floats(-300, 300) | st.sampled_from([-1e4, 0.0, 1.0]))
)


@given(SCORES, st.booleans())
def test_a_decoder_finds_a_best_tree_and_the_marginals_of_all(scores, projective):
    words = len(scores)
    every = every_tree(words, projective)
    totals = scores[np.arange(words), every].sum(1)
    best = best_projective_trees(scores[None])[0] if projective else best_spanning_tree(scores)
    assert totals[every.tolist().index(best)] >= totals.max() - 1e-9
    weights = np.exp(totals - totals.max())
    expected = np.einsum("t,tdg->dg", weights / weights.sum(), np.eye(words + 1)[every])
    found = (projective_marginals if projective else spanning_marginals)(scores[None])[0]
    np.testing.assert_allclose(found, expected, atol=1e-8)
