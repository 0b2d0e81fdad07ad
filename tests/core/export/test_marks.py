"""What a drawing shows beside its arcs: doubt, tags and subtypes, and the legend that says how to read them."""

from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from ipbp_core.names import DOUBTFUL_BELOW
from ipbp_core.results.parses import Arc, GivenTrees
from ipbp_core.settings import Settings

JUST_BELOW = DOUBTFUL_BELOW - 0.01
PASSIVE = [
    Arc(form="It", head=3, deprel="nsubj", subtype="pass", upos="PRON", probability=1, label_probability=JUST_BELOW),
    Arc(form="was", head=3, deprel="aux:pass", subtype="pass", upos="AUX", probability=1, label_probability=1),
    Arc(form="seen", head=0, deprel="root", upos="<V&>", probability=0.9, label_probability=DOUBTFUL_BELOW),
]


def given(words, caption="Figure 1"):
    sentence = SimpleNamespace(words=words, multiword_tokens=(), no_space_after=(), marked=())
    return GivenTrees.of([sentence, sentence], 1, caption, Settings.read())


def changed(**values):
    return [word.model_copy(update={name: own[at] for name, own in values.items()}) for at, word in enumerate(PASSIVE)]


def texts(svg, kind):
    return [text.text for text in svg.iterfind(f".//{{*}}g[@class='{kind}']/{{*}}text")]


@pytest.mark.parametrize(
    ("words", "dashed", "numbers", "legend"),
    [
        (PASSIVE, [True, False, False], [JUST_BELOW, 1, DOUBTFUL_BELOW], "its governor and label are both right"),
        (
            changed(label_probability=[None] * 3, probability=[1, JUST_BELOW, 1]),
            [False, True, False],
            [1, JUST_BELOW, 1],
            "its governor is right",
        ),
        (changed(label_probability=[None] * 3, probability=[None] * 3), [False] * 3, [], None),
    ],
)
def test_an_arc_is_dashed_by_the_number_under_its_word_and_the_legend_says_which(words, dashed, numbers, legend):
    svg, latex = ElementTree.fromstring(given(words).to_svg()), given(words).to_latex()
    assert ["stroke-dasharray" in path.attrib for path in svg.iterfind(".//*[@class='stroke']")] == dashed * 2
    assert ["{dashed}" in line for line in latex.splitlines() if "edge height" in line] == dashed * 2
    assert [text for text in texts(svg, "word") if text[0].isdigit()] == [f"{each:.2f}" for each in numbers] * 2
    for said in (" ".join(texts(svg, "note")), svg.findtext("{*}desc", ""), latex.split("\\begin")[0]):
        assert said.count("doubtful") == bool(legend)
        assert not legend or (legend in said and str(DOUBTFUL_BELOW) in said)


def test_a_tree_for_a_page_has_its_legend_only_as_its_description():
    svg = ElementTree.fromstring(given(PASSIVE, caption="").to_svg())
    assert (texts(svg, "note"), "doubtful" in svg.findtext("{*}desc")) == ([], True)


def test_every_format_has_the_tags_and_the_subtypes():
    trees, labels = given(PASSIVE), ["nsubj:pass", "aux:pass", "root"]
    svg = ElementTree.fromstring(trees.to_svg())
    assert texts(svg, "arc") == labels * 2
    assert [text.text for text in svg.iterfind(".//*[@class='tag']")] == ["PRON", "AUX", "<V&>"] * 2
    rows = [line.split("\t") for line in trees.to_conllu().splitlines() if line[:1].isdigit()]
    assert [(row[3], row[7]) for row in rows] == list(zip(["PRON", "AUX", "<V&>"], labels, strict=True)) * 2
    assert r"{\scriptsize PRON} \& {\scriptsize AUX} \& {\scriptsize \textless{}V" in trees.to_latex()
    assert all(f"{{{label}}}" in trees.to_latex() for label in labels)
    assert "scriptsize" not in given(changed(upos=[None] * 3)).to_latex()
