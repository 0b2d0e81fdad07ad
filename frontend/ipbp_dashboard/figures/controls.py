"""The control study's charts."""

from collections import Counter

import numpy as np
from plotly.graph_objects import Figure, Heatmap, Scatter

from ipbp_dashboard.client import Json
from ipbp_dashboard.figures.grids import layer_grid
from ipbp_dashboard.figures.theme import BLUE, GREY, INK, LINES, MUTED, ORANGE, colour_bar, named_axis, themed
from ipbp_dashboard.wording import RANKINGS, head_name

BEST = 5


def controlled_map(ranking: Json, heads: int) -> Figure:
    """The best five carry their rank."""
    values = np.array(ranking["scores"]).reshape(-1, heads)
    figure = layer_grid(values, "points", limits=(min(0, values.min()), max(values.max(), 1e-9)))
    for rank, index in enumerate(ranking["order"][:BEST], 1):
        figure.add_annotation(
            x=index % heads, y=index // heads, text=f"<b>{rank}</b>", showarrow=False, font={"color": INK, "size": 13}
        )
    return figure


def real_against_control(ranking: Json, heads: int, unit: str) -> Figure:
    best, before = set(ranking["order"][:BEST]), set(ranking["uncontrolled_order"][:BEST])
    groups = (
        ("Other heads", set(ranking["order"]) - best - before, GREY, "circle-open", 5),
        ("Best five", best, BLUE, "circle", 10),
        ("Best only with no control", before - best, ORANGE, "diamond", 9),
    )
    traces = [
        Scatter(
            x=[ranking["control"][index] for index in sorted(group)],
            y=[ranking["real"][index] for index in sorted(group)],
            text=[head_name(*divmod(index, heads)) for index in sorted(group)],
            name=name,
            mode="markers",
            marker={"color": colour, "symbol": symbol, "size": size},
            hovertemplate="head %{text}<br>real %{y:.1f}, control %{x:.1f}<extra></extra>",
        )
        for name, group, colour, symbol, size in groups
        if group
    ]
    reach = 1.05 * max(1, *ranking["real"], *ranking["control"])
    equal = {"type": "line", "x0": 0, "y0": 0, "x1": reach, "y1": reach, "layer": "below"}
    return themed(
        traces,
        xaxis={"title": f"On the controls: {unit}", "range": [0, 1.08 * max(1, *ranking["control"])]},
        yaxis={"title": f"On real instances: {unit}", "range": [0, reach]},
        shapes=[equal | {"line": {"color": MUTED, "dash": "dash", "width": 1}}],
        showlegend=True,
    )


def agreement_matrix(view: Json) -> Figure:
    names = [RANKINGS[each["probe"]] for each in view["probes"]]
    cells = Heatmap(
        z=view["agreement"],
        zmin=-1,
        zmax=1,
        colorscale="RdBu",
        colorbar=colour_bar("Spearman’s ρ"),
        texttemplate="%{z:.2f}",
        xgap=2,
        ygap=2,
        hovertemplate="%{y} and %{x}<br><b>%{z:.2f}</b><extra></extra>",
    )
    axes = {"xaxis": named_axis(names, tickangle=-25), "yaxis": named_axis(names, downward=True)}
    return themed([cells], dragmode=False, meta={"x": "Probe", "y": "Other probe"}, **axes)


def overlap_curves(view: Json, probe: str) -> Figure:
    """Of one probe with each other."""
    colours = dict(zip(RANKINGS, LINES, strict=True))
    ranks = list(range(1, len(view["probes"][0]["scores"]) + 1))
    traces = [
        Scatter(
            x=ranks,
            y=each["shared"],
            name=RANKINGS[other],
            line={"color": colours[other][0], "dash": colours[other][1], "width": 2},
            hovertemplate="%{y:.0f}%",
        )
        for each in view["overlaps"]
        for other in each["probes"]
        if probe in each["probes"] and other != probe
    ]
    chance = {"color": MUTED, "dash": "dot", "width": 1}
    traces.append(Scatter(x=ranks, y=100 * np.array(ranks) / len(ranks), name="Chance", line=chance, hoverinfo="skip"))
    return themed(
        traces,
        xaxis={"title": "k, the number of top heads", "range": [1, len(ranks)]},
        yaxis={"title": "Shared, %", "range": [0, 102]},
        hovermode="x unified",
    )


def slice_layers(ranking: Json, layers: int, heads: int) -> Figure:
    rows = {"training split": ranking["order"][:BEST]} | ranking["slice_heads"]
    counts = [Counter(index // heads for index in best) for best in rows.values()]
    table = [[row[layer] for layer in range(layers)] for row in counts]
    cells = Heatmap(
        z=table,
        text=[[str(count or "") for count in row] for row in table],
        texttemplate="%{text}",
        zmin=0,
        zmax=BEST,
        colorscale=[[0, "#f4f6f9"], [0.2, "#c5d7f2"], [0.6, "#5b8bd0"], [1, "#12305f"]],
        colorbar=colour_bar("Heads", dtick=1),
        xgap=2,
        ygap=2,
        hovertemplate="%{y}: %{z} of the best five in layer %{x}<extra></extra>",
    )
    return themed(
        [cells],
        xaxis=named_axis([str(layer) for layer in range(layers)], title="Layer", tickangle=0),
        yaxis=named_axis(list(rows), downward=True),
        dragmode=False,
        meta={"y": "Slice"},
    )
