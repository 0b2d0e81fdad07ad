"""This is the table of pages, grouped into tabs, and the header that lists them."""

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
from ipbp_dashboard.ui.address import Query, link, rooted
from ipbp_dashboard.ui.explanations import label_list

_Subject = TypeVar("_Subject", contravariant=True)
Followed = Literal["label", "head", "direction"]
_NOTATION = "A head is named by its layer and its number, both from 0. So 0.6 is no decimal, but head 6 of layer 0."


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
    shows: tuple[str, ...]
    """It shows the result of a job of these kinds, which its address names as `job`."""


def about_probe(module: PageModule[ProbeDetail], *follows: Followed, shows: tuple[str, ...] = ()) -> Page:
    def layout(api: Api, probe: str, query: Query) -> list[Any]:
        record = api.probe(probe)
        return [*module.layout(api, record, query), label_list(record["labels"]), ui.provenance(record)]

    return Page(module.PATH, module.TITLE, layout, module.register, follows, shows)


def without_probe(module: PageModule[str], *follows: Followed, shows: tuple[str, ...] = ()) -> Page:
    """Such a page opens even if the chosen probe does not."""
    return Page(module.PATH, module.TITLE, module.layout, module.register, follows, shows)


TABS = {
    "Heads": (about_probe(heads, "label", "head", "direction"), about_probe(head, "label", "head", "direction")),
    "Parse": (about_probe(parse, "head"),),
    "Ask": (about_probe(ask, shows=("ask",)),),
    "Use": (about_probe(use, "label", "head", "direction", shows=("use", "pairs")), about_probe(cut)),
    "Pairs": (about_probe(pairs, shows=("score",)),),
    "Accuracy": (about_probe(accuracy, shows=("sufficient",)), about_probe(examples, "label", "head")),
    "Compare": (about_probe(compare, "label"), without_probe(training, "label", shows=("sweep",))),
    "Papers": (
        about_probe(methods, "label", shows=("baselines",)),
        about_probe(depth, "direction"),
        about_probe(controls, "label", shows=("controls",)),
    ),
    "Workbench": (without_probe(workbench),),
}
"""A tab opens its first page, and lists the others under it."""
PAGES = {page.path: page for pages in TABS.values() for page in pages}
RESULT_PAGES = {kind: page.path for page in PAGES.values() for kind in page.shows}


def page_at(path: str) -> Page | None:
    return PAGES.get(path.rstrip("/") or "/")


def header(shown: Page | None, probes: list[str], probe: str | None) -> html.Header:
    def to(page: Page, title: str, current: str | None) -> html.A:
        attributes = ui.data_attributes(follows=" ".join(page.follows))
        if current:
            attributes["aria-current"] = current
        return html.A(title, href=link(page.path, probe=probe), **attributes)

    def listed(name: str, links: list[html.A]) -> html.Nav:
        named: dict[str, Any] = {"aria-label": name.capitalize()}
        return html.Nav(links, className=name, **named)

    tabs = [to(pages[0], title, "true" if shown in pages else None) for title, pages in TABS.items()]
    beside = next((pages for pages in TABS.values() if shown in pages and len(pages) > 1), ())
    pages = [to(page, page.title, "page" if page is shown else None) for page in beside]
    logo = html.Img(src=rooted("/assets/logo.svg"), alt="")
    return html.Header(
        [
            html.A([logo, "IPBP"], href=link("/", probe=probe), className="brand"),
            listed("tabs", tabs),
            ui.dropdown("probe-choice", "Probe", probes, probe, 180),
            html.Div([listed("pages", pages) if pages else None, html.P(_NOTATION)], className="under-tabs"),
        ]
    )
