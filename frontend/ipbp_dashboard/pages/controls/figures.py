"""These are the control-task study's charts. A ranker is one of its ways to rank heads, which the API calls a probe."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from plotly.graph_objects import Figure, Heatmap, Scatter

from ipbp_dashboard.api.types import ProbeRanking, Ranking
from ipbp_dashboard.charts.exports import grid_rows, head_rows, record_rows
from ipbp_dashboard.charts.grids import layer_grid
from ipbp_dashboard.charts.theme import BLUE, GREY, INK, LINES, MUTED, ORANGE, colour_bar, named_axis, themed
from ipbp_dashboard.ui.choices import RANKINGS
from ipbp_dashboard.ui.wording import head_at, head_name

BEST = 5


def controlled_map(ranking: ProbeRanking, layers: Sequence[int], heads: int) -> Figure:
    """The best five carry their rank."""
    values = np.array(ranking["scores"]).reshape(-1, heads)
    ranks = np.argsort(ranking["order"]) + 1
    rows = head_rows({"ranking": [RANKINGS[ranking["probe"]]]}, values, "points", layers, rank=ranks)
    figure = layer_grid(
        values, "points", rows=rows, layers=layers, limits=(min(0, values.min()), max(values.max(), 1e-9))
    )
    for rank, index in enumerate(ranking["order"][:BEST], 1):
        figure.add_annotation(
            x=index % heads, y=index // heads, text=f"<b>{rank}</b>", showarrow=False, font={"color": INK, "size": 13}
        )
    return figure


def real_against_control(ranking: ProbeRanking, layers: Sequence[int], heads: int, unit: str) -> Figure:
    """A relation for which no control task could be made has no points."""
    real = ranking["real"]
    control = ranking["control"] or []
    best = set(ranking["order"][:BEST])
    best_uncontrolled = set(ranking["uncontrolled_order"][:BEST])
    groups = [
        ("Other heads", sorted(set(ranking["order"]) - best - best_uncontrolled), GREY, "circle-open", 5),
        ("Best five", sorted(best), BLUE, "circle", 10),
        ("Best only with no control task", sorted(best_uncontrolled - best), ORANGE, "diamond", 9),
    ]
    if not control:
        groups = []
    traces = [
        Scatter(
            x=[control[index] for index in group],
            y=[real[index] for index in group],
            text=[head_name(*head_at(index, layers, heads)) for index in group],
            name=name,
            mode="markers",
            marker={"color": colour, "symbol": symbol, "size": size},
            hovertemplate="head %{text}<br>real %{y:.1f}, broken %{x:.1f}<extra></extra>",
        )
        for name, group, colour, symbol, size in groups
        if group
    ]
    reach = 1.05 * max([1, *real, *control])
    equal = {"type": "line", "x0": 0, "y0": 0, "x1": reach, "y1": reach, "layer": "below"}
    return themed(
        traces,
        xaxis={"title": f"On the control tasks: {unit}", "range": [0, 1.08 * max([1, *control])]},
        yaxis={"title": f"On real instances: {unit}", "range": [0, reach]},
        shapes=[equal | {"line": {"color": MUTED, "dash": "dash", "width": 1}}],
        showlegend=True,
        rows=record_rows(
            {
                "group": name,
                "layer": layers[index // heads],
                "head": index % heads,
                "unit": unit,
                "real": real[index],
                "control": control[index],
            }
            for name, group, *_ in groups
            for index in group
        ),
    )


def agreement_matrix(rankings: Ranking) -> Figure:
    names = [RANKINGS[each["probe"]] for each in rankings["probes"]]
    cells = Heatmap(
        z=rankings["agreement"],
        zmin=-1,
        zmax=1,
        colorscale="RdBu",
        colorbar=colour_bar("Spearman’s ρ"),
        texttemplate="%{z:.2f}",
        xgap=2,
        ygap=2,
        hovertemplate="%{y} and %{x}<br><b>%{z:.2f}</b><extra></extra>",
    )
    return themed(
        [cells],
        xaxis=named_axis(names, tickangle=-25),
        yaxis=named_axis(names, downward=True),
        dragmode=False,
        rows=grid_rows({"ranking": names}, {"other_ranking": names}, spearman_rho=np.array(rankings["agreement"])),
    )


def overlap_curves(rankings: Ranking, ranker: str) -> Figure:
    """Draw how many of its top heads one ranker shares with each of the others."""
    colours = dict(zip(RANKINGS, LINES, strict=True))
    ranks = list(range(1, len(rankings["probes"][0]["scores"]) + 1))
    shared = {
        other: overlap["shared"]
        for overlap in rankings["overlaps"]
        for other in overlap["probes"]
        if ranker in overlap["probes"] and other != ranker
    }
    by_chance = [100 * rank / len(ranks) for rank in ranks]
    traces = [
        Scatter(
            x=ranks,
            y=percents,
            name=RANKINGS[other],
            line={"color": colours[other][0], "dash": colours[other][1], "width": 2},
            hovertemplate="%{y:.0f}%",
        )
        for other, percents in shared.items()
    ]
    dotted = {"color": MUTED, "dash": "dot", "width": 1}
    traces.append(Scatter(x=ranks, y=by_chance, name="Chance", line=dotted, hoverinfo="skip"))
    return themed(
        traces,
        xaxis={"title": "k, the number of top heads", "range": [1, len(ranks)]},
        yaxis={"title": "Shared, %", "range": [0, 102]},
        hovermode="x unified",
        rows=grid_rows(
            {"ranking": [RANKINGS[ranker]]},
            {"other_ranking": [RANKINGS[other] for other in shared]},
            {"k": ranks, "percent_by_chance": by_chance},
            percent_shared=list(shared.values()),
        ),
    )


def slice_layers(ranking: ProbeRanking, layers: Sequence[int], heads: int) -> Figure:
    slices = {"training sentences": ranking["order"][:BEST]} | ranking["slice_heads"]
    counts = [Counter(layers[index // heads] for index in best) for best in slices.values()]
    table = [[row[layer] for layer in layers] for row in counts]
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
        xaxis=named_axis([str(layer) for layer in layers], title="Layer", tickangle=0),
        yaxis=named_axis(list(slices), downward=True),
        dragmode=False,
        rows=grid_rows({"slice": list(slices)}, {"layer": layers}, best_heads=table),
    )
