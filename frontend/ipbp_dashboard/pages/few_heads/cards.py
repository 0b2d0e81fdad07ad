"""The study of sufficient heads has a card on the Accuracy page, and one on the Depth page."""

from collections.abc import Callable
from typing import Any

from dash import html

from ipbp_dashboard.api.client import Api, ApiError
from ipbp_dashboard.api.types import SufficientStudy
from ipbp_dashboard.pages.few_heads.figures import by_layer, by_number_of_heads
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui import studies
from ipbp_dashboard.ui.address import link
from ipbp_dashboard.ui.choices import Metric, method_name, orientation_name
from ipbp_dashboard.ui.explanations import explained
from ipbp_dashboard.ui.head_links import with_head_links
from ipbp_dashboard.ui.scores import scored_sentences
from ipbp_dashboard.ui.wording import LEFT_OUT, counted, head_name

_TRIED_HEADS = 8
_NAMED_HEADS = 16


def heads_card(api: Api, source: studies.Source, metric: Metric) -> html.Section:
    def body(study: SufficientStudy) -> list[Any]:
        probe = source["probe"]
        named = ", ".join(head_name(*head) for head in study["heads"][:_NAMED_HEADS])
        tried = [head_name(*head) for head in study["heads"][:_TRIED_HEADS]]
        orders = [
            "The greedy order always adds the head that tells the most beyond those before it. It begins ",
            *with_head_links(named, probe, study["heads"], orientation=study["settings"]["orientation"]),
            ". Best by MI ranks each head on its own, and Random is the mean of several orders.",
        ]
        return [
            html.P(explained(study["summary"] if metric == "uas" else _labelled_summary(study)), className="finding"),
            ui.graph("sufficient-heads", 360, by_number_of_heads(study, metric)),
            html.P(explained(orders), className="finding"),
            _try_link(f"Parse with the first {counted(len(tried), 'head')} →", study, probe, tried),
            html.A("Accuracy by layer →", href=link("/depth", **source, metric=metric), className="onward"),
        ]

    return _card(api, source, "How few heads are enough?", "only some heads", metric, body)


def _labelled_summary(study: SufficientStudy) -> str:
    """The study's own summary is of UAS."""
    told = min((x for x in study["curve"] if x["ranking"] == "greedy"), key=lambda x: abs(x["k"] - _TRIED_HEADS))
    whole = next(x["las"] for x in study["references"] if x["name"] == "all-heads")
    best = max((x for x in study["layers"] if x["span"] == "alone"), key=lambda x: x["las"])
    return (
        f"With {counted(told['k'], 'head')} in the greedy order, the probe gets {told['las']:.1f} LAS, against "
        f"{whole:.1f} with all heads (and no summaries). "
        f"The best single layer is {best['layer']}, with {best['las']:.1f}."
    )


def layers_card(api: Api, source: studies.Source, metric: Metric) -> html.Section:
    def body(study: SufficientStudy) -> list[Any]:
        alone = [point for point in study["layers"] if point["span"] == "alone"]
        best = max(alone, key=lambda point: point[metric])["layer"]
        onward = link("/accuracy", **source, metric=metric)
        return [
            ui.graph("sufficient-layers", 340, by_layer(study, metric)),
            _try_link(f"Parse with layer {best} alone →", study, source["probe"], [str(best)]),
            html.A("Accuracy by number of heads →", href=onward, className="onward"),
        ]

    return _card(api, source, "Accuracy by layer", "one layer alone, or all layers up to it", metric, body)


def _card(
    api: Api,
    source: studies.Source,
    title: str,
    read: str,
    metric: Metric,
    body: Callable[[SufficientStudy], list[Any]],
) -> html.Section:
    right = "governor" if metric == "uas" else "governor and label"
    caption = f"Percent of words with the right {right} when joint pooling reads {read}. {LEFT_OUT}"
    try:
        study = studies.find(api.sufficient_study, source)
    except ApiError as error:  # a damaged study must not take the rest of the page with it
        return ui.card(title, caption, ui.note(str(error), "error"))
    if not study:
        return ui.card(title, caption, studies.missing(source["probe"], "sufficient"))
    return ui.card(
        title,
        caption,
        *body(study),
        *(ui.note(note, "warning") for note in study["notes"]),
        ui.footnote(_about(study)),
        studies.downloads(source, "sufficient"),
    )


def _try_link(title: str, study: SufficientStudy, probe: str, read: list[str]) -> html.A:
    settings = study["settings"]
    method = {"decoder": settings["decoder"], "orientation": settings["orientation"]}
    return html.A(title, href=link("/parse", probe=probe, **method, read=",".join(read)), className="onward")


def _about(study: SufficientStudy) -> str:
    settings, treebank = study["settings"], study["treebank"]
    method = method_name("joint", settings["decoder"])
    if study["model"]["causal"]:
        method += f" · {orientation_name(settings['orientation'])}"
    return (
        f"{method}, on {scored_sentences(treebank['sentences'], treebank['name'], study)}, with 95% bootstrap "
        "intervals over sentences. The whole probe also reads a summary of each word. That mixes all heads, so every "
        "subset goes without it."
    )
