"""The matrix of gold labels against predicted ones, which the Accuracy and Examples pages draw."""

import numpy as np
from plotly.graph_objects import Figure, Heatmap

from ipbp_dashboard.api.types import Accuracy
from ipbp_dashboard.charts.exports import grid_rows
from ipbp_dashboard.charts.theme import colour_bar, named_axis, themed


def confusion_labels(score: Accuracy) -> tuple[list[str], list[str]]:
    """List the gold labels, most frequent first, and the predicted ones, which add any that are never gold."""
    gold = [row["name"] for row in score["by_label"]]
    predicted = {label for row in score["confusion"].values() for label in row}
    return gold, gold + sorted(predicted - set(gold))


def confusion_matrix(score: Accuracy) -> Figure:
    gold, predicted = confusion_labels(score)
    counts = np.array([[score["confusion"][row].get(column, 0) for column in predicted] for row in gold])
    percents = 100 * counts / counts.sum(1, keepdims=True)
    cells = Heatmap(
        z=percents,
        customdata=counts.tolist(),
        zmin=0,
        zmax=100,
        # Most confusions are a few percent, so the scale darkens early.
        colorscale=[[0, "#f7f9fc"], [0.02, "#dbe6f5"], [0.15, "#93b4e0"], [0.5, "#3f73c0"], [1, "#12305f"]],
        colorbar=colour_bar("% of the gold label’s words"),
        xgap=1,
        ygap=1,
        hovertemplate="gold %{y}, predicted %{x}<br><b>%{customdata:,}</b> words, %{z:.1f}%<extra></extra>",
    )
    return themed(
        [cells],
        xaxis=named_axis(predicted, title="Predicted label", tickangle=-90),
        yaxis=named_axis(gold, downward=True, title="Gold label"),
        rows=grid_rows({"gold": gold}, {"predicted": predicted}, words=counts, percent_of_gold=percents),
        meta={"gold": gold, "predicted": predicted},  # `assets/examples.js` names a clicked cell by these
    )
