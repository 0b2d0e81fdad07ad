"""This shows what a question finds before any model runs: the count, and some of its pairs."""

from typing import Any

from dash import html

from ipbp_dashboard.api.client import Api
from ipbp_dashboard.api.types import DrawnPair, Preview
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.explanations import explained
from ipbp_dashboard.ui.trees import HeldOutTree, draw
from ipbp_dashboard.ui.wording import counted


class TaggedTree(HeldOutTree):
    upos: list[str]


def count(preview: Preview) -> list[Any]:
    others = counted(preview["contrasts"], "pair" if preview["coverage"] is None else "look-alike")
    told = [
        html.B(counted(preview["matches"], "pair")),
        f" in {counted(preview['sentences'], 'sentence')}, against {others}",
        " of the second set." if preview["coverage"] is None else ".",
    ]
    refusal = preview["refusal"] and ui.note(preview["refusal"], "warning")
    notes = ui.footnote(" ".join(preview["notes"])) if preview["notes"] else None
    return [html.P(explained(told), className="finding"), refusal, notes]


def trees(api: Api, preview: Preview, *, plain: bool) -> list[list[TaggedTree]]:
    """`plain` trees are only there to be clicked, and show no match."""

    def tree(shown: DrawnPair, title: str) -> list[TaggedTree]:
        words, named = shown["tree"] or [], {} if plain else shown["named"]
        arcs = [at for at in named.values() if at and words[at - 1]["head"] in named.values()]
        remark = " · ".join(f"{name}: {shown['words'][at - 1] if at else 'ROOT'}" for name, at in named.items())
        drawing = draw(api, words, arcs, title, remark, f"gold tree, {shown['place']}", [], shown, 1)
        found = [] if plain else [at for at in shown["pair"] if at]
        return [{**drawing, "words": words, "found": found, "compact": True, "upos": shown["upos"]}]

    return [tree(shown, title) for title, shown in _titled(preview, plain=plain) if shown["tree"]]


def sentences(preview: Preview) -> html.Section | None:
    """Marked sentences have no trees to draw."""
    rows = [
        (title, ui.marked_sentence(shown["words"], shown["pair"][1], shown["pair"][0]))
        for title, shown in _titled(preview, plain=False)
        if not shown["tree"]
    ]
    return html.Section(ui.table(("Kind", "Sentence"), rows), className="card prose") if rows else None


def _titled(preview: Preview, *, plain: bool) -> list[tuple[str, DrawnPair]]:
    if plain:
        return [("A sentence", each) for each in preview["shown"]]
    other = "From the second set" if preview["coverage"] is None else "A look-alike"
    return [*(("A match", each) for each in preview["shown"]), *((other, each) for each in preview["shown_contrasts"])]
