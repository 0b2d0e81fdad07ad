"""This panel is a map on which to pick the only heads that the probe reads.

What is picked is a list of names, in the store `parse-read` and in the address: `7.9` is a head, and `3` a whole layer.
"""

from typing import Any

import numpy as np
from dash import ALL, MATCH, Dash, Input, Output, State, ctx, dcc, html
from dash.exceptions import PreventUpdate

from ipbp_dashboard.api.client import Api, ApiError
from ipbp_dashboard.api.types import ModelRecord, ParseRequest, ProbeDetail, SufficientStudy
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query, link
from ipbp_dashboard.ui.choices import PoolingOrientation
from ipbp_dashboard.ui.explanations import explained
from ipbp_dashboard.ui.orientation import asked, map_read_from
from ipbp_dashboard.ui.wording import LEFT_OUT, head_at, head_name, head_names

_SET_SIZES = (2, 4, 8, 16, 32)
_ROWS = {"pick": "row", "layer": ALL}
_OWN_ROW = {"pick": "row", "layer": MATCH}


def layout(record: ProbeDetail, query: Query) -> html.Details:
    model = record["model"]
    layers = model["layer_numbers"]
    named = set(query.several("read", [*map(str, layers), *head_names(model)]))
    rows = []
    read = []
    for layer in layers:
        names = [head_name(layer, head) for head in range(model["heads"])]
        picked = [name for name in names if name in named or str(layer) in named]
        read += [str(layer)] if picked == names else picked
        whole = html.Button(
            f"Layer {layer}", id={"pick": "whole", "layer": layer}, title="Pick or drop this whole layer"
        )
        rows.append(
            html.Div([whole, dcc.Checklist(names, picked, id={"pick": "row", "layer": layer}, className="pick-row")])
        )
    caption = (
        f"Pick heads or whole layers, and the tree is read from those alone. {LEFT_OUT} To switch heads off, see "
        "“Change the model” below."
    )
    grid = [html.Div(rows, className="pick-map"), html.P(id="parse-flags", className="footnote")]
    beside = [html.P(explained(caption), className="caption"), html.Div(id="parse-sets")]
    heading = [html.H2("Heads that the probe reads"), html.Span(id="parse-read-count", role="status")]
    return html.Details(
        [
            html.Summary(heading),
            dcc.Store("parse-read", data=read),
            html.Div([html.Div(grid), html.Div(beside)], className="picking"),
        ],
        id="parse-picking",
        open=bool(read),
        className="card",
    )


def as_request(read: list[str]) -> ParseRequest:
    """With nothing picked, the whole probe is read."""
    heads = ",".join(name for name in read if "." in name)
    layers = ",".join(name for name in read if "." not in name)
    return ParseRequest(heads=heads or None, layers=layers or None)


def attached_study(api: Api, probe: str) -> SufficientStudy | None:
    """Parsing needs no study, so one that is damaged counts as missing here. The Accuracy page reports it."""
    try:
        return api.sufficient_study(probe, None)
    except ApiError:
        return None


def register(app: Dash, api: Api) -> None:
    app.clientside_callback(
        "(_, picked, names) => (picked.length < names.length ? names : [])",
        Output(_OWN_ROW, "value"),
        Input({"pick": "whole", "layer": MATCH}, "n_clicks"),
        State(_OWN_ROW, "value"),
        State(_OWN_ROW, "options"),
        prevent_initial_call=True,
    )
    app.clientside_callback(
        "(rows, names) => rows.flatMap((row, at) => (row.length < names[at].length ? row : row[0].split('.', 1)))",
        Output("parse-read", "data"),
        Input(_ROWS, "value"),
        State(_ROWS, "options"),
        prevent_initial_call=True,
    )

    @app.callback(
        Output(_ROWS, "value", allow_duplicate=True),
        Input({"pick-set": ALL, "heads": ALL}, "n_clicks"),
        State(_ROWS, "options"),
        prevent_initial_call=True,
    )
    def pick_set(clicks: list[int | None], rows: list[list[str]]) -> list[list[str]]:
        if not any(clicks) or not ctx.triggered_id:  # buttons that have just been drawn call this too
            raise PreventUpdate
        wanted = ctx.triggered_id["heads"].split(",")
        return [[name for name in row if name in wanted] for row in rows]

    @app.callback(
        Output(_ROWS, "style"),
        Output("parse-sets", "children"),
        Input("parse-orientation", "value"),
        State("probe", "data"),
        State("parse-model-record", "data"),
    )
    def offer(
        orientation: PoolingOrientation, probe: str, model: ModelRecord
    ) -> tuple[list[dict[str, str]], list[Any]]:
        mi = api.mutual_information(probe, "all", normalized=False, orientation=asked(orientation))
        bits = np.nan_to_num(np.array(mi["values"][0], dtype=float))
        shades = [_shading(row) for row in bits / (bits.max() or 1)]
        places = np.argsort(-bits, axis=None, kind="stable").tolist()
        by_mi = [head_at(place, mi["layer_numbers"], bits.shape[1]) for place in places]
        if study := attached_study(api, probe):
            greedy = _sets("Greedy order", study["heads"])
        else:
            start = html.A("Run the study of few heads", href=link("/workbench", probe=probe, kind="sufficient"))
            greedy = html.Div([start, " to find heads that work well together."], className="footnote")
        scale = f"Picked heads are blue. Darker grey is more mutual information (MI), up to {bits.max():.2g} bits."
        scale += map_read_from(mi["orientation"], causal=model["causal"])
        clear = html.Button("Read the whole probe again", id={"pick-set": "none", "heads": ""}, className="button")
        return shades, [html.P(explained(scale), className="caption"), greedy, _sets("Best by MI", by_mi), clear]

    @app.callback(
        Output("parse-read-count", "children"),
        Output("parse-flags", "children"),
        Input("parse-read", "data"),
        State("parse-model-record", "data"),
    )
    def describe(read: list[str], model: ModelRecord) -> tuple[str, Any]:
        total = model["layers"] * model["heads"]
        if not read:
            return "The whole probe. Pick some heads or layers, and watch the tree change.", None
        in_order = sorted(read, key=lambda name: [int(part) for part in name.split(".")])
        heads = [name for name in in_order if "." in name]
        layers = [name for name in in_order if "." not in name]
        count = len(heads) + len(layers) * model["heads"]
        flags = [f"--{flag} {','.join(names)}" for flag, names in (("layers", layers), ("heads", heads)) if names]
        left_out = f"with {total - count:,} left out of the probe" if count < total else "without the words’ summaries"
        return f"{count:,} of {total:,}, {left_out}.", ["On the command line: ", html.Code(" ".join(flags))]


def _shading(shares: np.ndarray) -> dict[str, str]:
    """A checklist cannot style one box, so its background has a stripe behind each."""
    width = 100 / len(shares)
    stripes = [
        f"rgb(125 136 152 / {0.8 * share:.2f}) {at * width:.2f}% {(at + 1) * width:.2f}%"
        for at, share in enumerate(shares)
    ]
    return {"background": f"linear-gradient(to right, {', '.join(stripes)})"}


def _sets(title: str, order: list[tuple[int, int]]) -> html.Div:
    names = [head_name(*head) for head in order]
    buttons = [
        html.Button(
            f"{size} heads",
            id={"pick-set": title, "heads": ",".join(names[:size])},
            className="chip",
        )
        for size in _SET_SIZES
        if size < len(names)
    ]
    return ui.field(title, html.Div(buttons, className="chips"))
