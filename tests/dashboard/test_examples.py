"""The Parse page's examples, and what it says of one that a probe gets wrong."""

import pytest

from ipbp_core.corpus.sentence import tree_defect
from ipbp_core.text.language import identify
from ipbp_dashboard.pages.parse.examples import EXAMPLES, mistakes
from ipbp_dashboard.ui.explanations import LABELS

BY_NAME = {each.name: each for each in EXAMPLES}


def told(name, changes, decoder="eisner", forms=None):
    """For a parse that has the expected tree, but for the arcs of some words."""
    example = BY_NAME[name]
    arcs = [changes.get(form, right[0]) for form, right in zip(example.forms, example.readings, strict=True)]
    words = [{"form": x, "head": y, "deprel": z} for x, (y, z) in zip(forms or example.forms, arcs, strict=False)]
    _, note = mistakes(example.text, {"sentences": [{"words": words}], "pooling": "refined", "decoder": decoder})
    return note and "".join(part if isinstance(part, str) else part.children for part in note.children)


@pytest.mark.parametrize("name", BY_NAME)
def test_an_examples_readings_are_trees_and_its_language_is_identified(name):
    example = BY_NAME[name]
    for reading in (0, -1):
        assert tree_defect([right[reading][0] for right in example.readings]) is None
    assert {label for right in example.readings for _, label in right} <= set(LABELS)
    for expected in (["en"], sorted({each.language for each in EXAMPLES})):
        assert identify(example.text, expected) == example.language


def test_only_a_wrong_tree_gets_a_note_and_it_names_what_is_right():
    assert told("Ambiguous attachment", {}) is None
    assert told("Ambiguous attachment", {"telescope": (4, "nmod:with")}) is None
    assert "wrong. “telescope” should be the obl of “watched”. The" in told(
        "Ambiguous attachment", {"telescope": (4, "obl")}
    )
    assert "“man” should be the root. 2 more arcs are" in told(
        "Garden path", dict.fromkeys(["The", "old", "man", "the", "."], (5, "dep"))
    )
    assert "words should be: L' · enfant · de · le" in told("French", {}, forms=["L'", "enfant", "du"])
    wrong = {"flooded": (4, "acl")}
    assert ["crossing arcs" in told("Crossing arc", wrong, each) for each in ("eisner", "mst")] == [True, False]
