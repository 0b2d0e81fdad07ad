"""This page gives a model's report card on minimal pairs, and makes such pairs from a treebank."""

from typing import Any

from dash import ALL, Dash, Input, State

from ipbp_dashboard.api.client import Api
from ipbp_dashboard.api.types import ProbeDetail
from ipbp_dashboard.pages.pairs import making, scoring
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query, link

PATH = "/pairs"
TITLE = "Minimal pairs"
_READ_ONLY = "This server is read-only, so it scores no pairs. To score some, run your own."


def layout(api: Api, record: ProbeDetail, query: Query) -> list[Any]:
    writes = api.health()["writes"]
    return [
        ui.address_store("pairs"),
        ui.heading(
            "Does the model know the grammar?",
            "It should find a good sentence likelier than a bad one that differs in a single word.",
        ),
        ui.note(_READ_ONLY) if writes == "off" else None,
        ui.token_field(writes),
        scoring.layout(api, record["id"], query, writes),
        making.layout(api, record["id"], query, writes),
    ]


def register(app: Dash, api: Api) -> None:
    scoring.register(app, api)
    making.register(app, api)

    @app.callback(ui.address_output("pairs"), Input({"address-part": ALL}, "data"), State("probe", "data"))
    def keep_address(parts: list[dict[str, Any]], probe: str) -> str:
        return link(PATH, probe=probe, **{name: value for part in parts for name, value in part.items()})
