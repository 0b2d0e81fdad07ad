"""Every label and every choice has an explanation, and marking them leaves a text as it was."""

import json
import re
import tomllib
from collections import Counter
from importlib.resources import files

from ipbp_dashboard.ui import choices
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.explanations import LABELS, TERMS, explained


def marked(content):
    parts = content if isinstance(content, list) else [content]
    return "".join(part if isinstance(part, str) else f"[{part.children}]" for part in parts)


def test_the_labels_are_those_of_the_ud_validator_and_each_example_marks_both_words():
    known = json.loads(files("udtools").joinpath("data/deprels.json").read_text())["deprels"]
    universal = {label for label, about in known["en"].items() if about["type"] == "universal"}
    assert len(universal) == 37
    assert {label for label in LABELS if ":" not in label} == universal | {"no-arc"}
    assert {label for label in LABELS if ":" in label} <= {label for labels in known.values() for label in labels}
    for entry in LABELS.values():
        assert sorted(re.findall(r"[][{}]", entry["example"])) == list("[]{}")


def test_every_choice_that_the_pages_offer_has_a_term_in_it():
    tables = (choices.POOLINGS, choices.DECODERS, choices.ORIENTATIONS, choices.CONTROLS, choices.METRICS)
    tables += (choices.DIRECTIONS, choices.FIRST_MEASURES)
    options = [*(title for table in tables for title in table.values()), *(x for x, _ in choices.MEASURES.values())]
    assert [x for x in options if x.lower() not in TERMS and f"/ {x.lower()}" not in TERMS] == []
    assert [title for title in choices.METHODS.values() if explained(title) == title] == []


def test_no_name_has_two_meanings_on_one_page():
    terms = tomllib.loads(files("ipbp_dashboard.ui").joinpath("terms.toml").read_text()).values()
    names = Counter((x.get("page"), name.lower()) for x in terms for name in x.get("phrases", []) + x.get("names", []))
    assert [name for name, count in names.items() if count > 1] == []


def test_a_term_is_marked_once_as_a_whole_word_and_the_longest_wins():
    text = "Mutual information (MI) in joint pooling; an arcade, no-arc, UUAS, MI and <b>."
    assert marked(explained(text)) == text.replace("Mutual information", "[Mutual information]").replace(
        "joint pooling", "[joint pooling]"
    ).replace("UUAS", "[UUAS]")
    assert marked(explained("Head")) == "[Head]"
    assert explained("Its head hurts.") == "Its head hurts."


def test_a_table_explains_its_labels_and_leaves_a_users_words():
    _, body = ui.table(("", "Label", "Word"), [("Untrained model", "case", "gold")]).children
    assert [marked(cell.children) for cell in body.children[0].children] == ["[Untrained model]", "[case]", "gold"]
