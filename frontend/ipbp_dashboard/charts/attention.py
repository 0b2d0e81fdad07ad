"""One head's scores on a sentence, which the Parse page and the page of a head draw."""

from typing import Any

from plotly.graph_objects import Figure, Heatmap

from ipbp_dashboard.api.types import HeadScores
from ipbp_dashboard.charts.exports import grid_rows
from ipbp_dashboard.charts.theme import (
    SCALE,
    colour_bar,
    named_axis,
    outline,
    themed,
)
from ipbp_dashboard.ui.choices import Orientation

_LEAST_ELSEWHERE = 0.005  # less may be only the rounding of a row
_KINDS = {"raw": "Score", "centred": "Centred score", "weights": "Weight"}
_QUERY_AND_KEY = {
    "original": ("dependent", "governor"),
    "transposed": ("governor", "dependent"),
    "visible": ("later word", "earlier word"),
}


def score_matrix(scores: HeadScores, arc: tuple[int, int] | None, orientation: Orientation) -> Figure:
    """Draw words by words. `arc` is a (dependent, governor) pair to frame.

    Weights get one more column, for what goes to no word, so that each row adds up to 1.
    """
    words = scores["words"]
    keys = words
    cells = scores["scores"][1:]
    if scores["kind"] == "weights" and min(map(sum, cells)) < 1 - _LEAST_ELSEWHERE:
        keys = [*words, "(no word)"]
        cells = [[*row, round(max(0, 1 - sum(row)), 4)] for row in cells]
    shapes = _arc_frames(*arc, orientation) if arc else []
    query_role, key_role = _QUERY_AND_KEY[orientation]
    slant: dict[str, Any] = {"tickangle": -45} if len(words) < 18 else {"tickangle": -90, "tickfont": {"size": 9}}
    if scores["causal"]:
        steps = "".join(f"H{row + 1.5}V{row + 0.5}" for row in range(len(words) - 1))
        path = f"M1.5,-0.5{steps}H{len(words) - 0.5}V-0.5Z"
        shapes.insert(0, {"type": "path", "path": path, "fillcolor": "rgba(255,255,255,.5)", "line": {"width": 0}})
    return themed(
        [
            Heatmap(
                z=cells,
                zmin=0 if scores["kind"] == "weights" else None,
                zmax=1 if scores["kind"] == "weights" else None,
                colorscale=SCALE,
                colorbar=colour_bar(_KINDS[scores["kind"]]),
                xgap=1,
                ygap=1,
                hovertemplate="%{y} → %{x}<br><b>%{z:.2f}</b><extra></extra>",
            )
        ],
        xaxis=named_axis(keys, title=f"Key ({key_role})", **slant),
        yaxis=named_axis(words[1:], downward=True, title=f"Query ({query_role})"),
        shapes=shapes,
        rows=grid_rows(
            {"layer": [scores["layer"]], "head": [scores["head"]], "kind": [scores["kind"]]},
            {"query_id": range(1, len(words)), "query": words[1:]},
            {"key_id": range(len(keys)), "key": keys},
            score=cells,
        ),
    )


def _arc_frames(dependent: int, governor: int, orientation: Orientation) -> list[dict[str, Any]]:
    """Frame the score that the orientation reads and, unless that is `visible`, dot its reverse. ROOT has no row."""
    cells = {
        "original": [(dependent, governor, "solid"), (governor, dependent, "dot")],
        "transposed": [(governor, dependent, "solid"), (dependent, governor, "dot")],
        "visible": [(max(dependent, governor), min(dependent, governor), "solid")],
    }
    return [outline(key, query - 1, dash) for query, key, dash in cells[orientation] if query]
