"""This is the table of pages, grouped by the user's question, and the header that lists them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypeVar

from dash import Dash, html

from ipbp_dashboard.api.client import Api
from ipbp_dashboard.api.types import ProbeDetail
from ipbp_dashboard.pages.accuracy import page as accuracy
from ipbp_dashboard.pages.ask import page as ask
from ipbp_dashboard.pages.compare import page as compare
from ipbp_dashboard.pages.controls import page as controls
from ipbp_dashboard.pages.cut import page as cut
from ipbp_dashboard.pages.depth import page as depth
from ipbp_dashboard.pages.examples import page as examples
from ipbp_dashboard.pages.head import page as head
from ipbp_dashboard.pages.heads import page as heads
from ipbp_dashboard.pages.methods import page as methods
from ipbp_dashboard.pages.pairs import page as pairs
from ipbp_dashboard.pages.parse import page as parse
from ipbp_dashboard.pages.training import page as training
from ipbp_dashboard.pages.use import page as use
from ipbp_dashboard.pages.workbench import page as workbench
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query, link
from ipbp_dashboard.ui.explanations import label_list

_Subject = TypeVar("_Subject", contravariant=True)
Followed = Literal["label", "head", "direction"]


class PageModule(Protocol[_Subject]):
    """A page's `page.py` has these four names. Its subject is a probe's record, or only a probe's id."""

    PATH: str
    TITLE: str

    def layout(self, api: Api, subject: _Subject, query: Query, /) -> list[Any]: ...

    def register(self, app: Dash, api: Api) -> None: ...


@dataclass(frozen=True)
class Page:
    path: str
    title: str
    layout: Callable[[Api, str, Query], list[Any]]
    register: Callable[[Dash, Api], None]
    follows: tuple[Followed, ...]
    """Its tab opens on the user's latest choice of these, which `assets/following.js` keeps."""
    tab: str
    """This is the path of the tab under which it is shown."""
    shows: tuple[str, ...]
    """It shows the result of a job of these kinds, which its address names as `job`."""


def about_probe(
    module: PageModule[ProbeDetail], *follows: Followed, under: str | None = None, shows: tuple[str, ...] = ()
) -> Page:
    """A page that is `under` another's path has no tab of its own."""

    def layout(api: Api, probe: str, query: Query) -> list[Any]:
        record = api.probe(probe)
        return [*module.layout(api, record, query), label_list(record["labels"]), ui.provenance(record)]

    return Page(module.PATH, module.TITLE, layout, module.register, follows, under or module.PATH, shows)


def without_probe(module: PageModule[str], *follows: Followed, shows: tuple[str, ...] = ()) -> Page:
    """Such a page opens even if the chosen probe does not."""
    return Page(module.PATH, module.TITLE, module.layout, module.register, follows, module.PATH, shows)


QUESTIONS = {
    "What can be read": (
        about_probe(heads, "label", "head", "direction"),
        about_probe(head, "label", "head", "direction", under=heads.PATH),
        about_probe(ask, shows=("ask",)),
        about_probe(parse, "head"),
        about_probe(depth, "direction"),
    ),
    "What is used": (
        about_probe(use, "label", "head", "direction", shows=("use", "pairs")),
        about_probe(pairs, under=use.PATH, shows=("score",)),
        about_probe(cut, under=use.PATH),
    ),
    "How far to trust it": (
        about_probe(accuracy, shows=("sufficient",)),
        about_probe(examples, "label", "head"),
        about_probe(controls, "label", shows=("controls",)),
        about_probe(methods, "label", shows=("baselines",)),
    ),
    "My own models": (
        without_probe(workbench),
        about_probe(compare, "label"),
        without_probe(training, "label", shows=("sweep",)),
    ),
}
PAGES = {page.path: page for pages in QUESTIONS.values() for page in pages}
RESULT_PAGES = {kind: page.path for page in PAGES.values() for kind in page.shows}


def page_at(path: str) -> Page | None:
    return PAGES.get(path.rstrip("/") or "/")


def header(shown: Page | None, probes: list[str], probe: str | None) -> html.Header:
    def tab(page: Page) -> html.A:
        attributes = ui.data_attributes(follows=" ".join(page.follows))
        if shown and shown.tab == page.path:
            attributes["aria-current"] = "page"
        return html.A(page.title, href=link(page.path, probe=probe), **attributes)

    def group(question: str, pages: tuple[Page, ...]) -> html.Div:
        named: dict[str, Any] = {"aria-label": question}
        tabs = html.Div([tab(page) for page in pages if page.tab == page.path])
        return html.Div([html.Span(question), tabs], className="question", role="group", **named)

    return html.Header(
        [
            html.A([html.Img(src="/assets/logo.svg", alt=""), "IPBP"], href=link("/", probe=probe), className="brand"),
            html.Nav([group(question, pages) for question, pages in QUESTIONS.items()]),
            ui.dropdown("probe-choice", "Probe", probes, probe, 190),
        ]
    )
