"""Heatmaps and curves as SVG."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np

from ipbp_core.export.svg import INK, MARGIN, MUTED, Drawing, small_text, small_width

_VIRIDIS = ("440154", "472d7b", "3b528b", "2c728e", "21918c", "28ae80", "5ec962", "addc30", "fde725")
_DIVERGING = ("8c3a00", "f0a15f", "f7f7f7", "7fa6db", "12305f")
_UNDEFINED = "#5b5e66"
_WIDTH = 864
_ROW = 14
_KEY_STEPS = 60
_KEY_WIDTH = 180
_DOT = 1.5
_DOT_EDGES = (0.3,)  # as shares of the scale
_DOT_COLOURS = ("#9187b8", "#000")
_DOT_KEY = "The head looks from the governor. With no dot, it looks from the dependent."

_CURVE_COLOURS = ("#d55e00", "#0072b2", "#5d6878")
_LEFT = 64
_TOP = 28
_CURVES_WIDTH = 520
_HEIGHT = 150
_TICKS = 5


class _Scale(NamedTuple):
    low: float
    high: float
    stops: Sequence[str]


def draw_heatmap(
    values: Sequence[Sequence[Sequence[float | None]]],
    labels: Sequence[str],
    unit: str,
    *,
    difference: bool = False,
    high: float | None = None,
    layer_numbers: Sequence[int] | None = None,
    directions: Sequence[Sequence[Sequence[str]]] | None = None,
    dotted: str = _DOT_KEY,
) -> Drawing:
    """`[label][layer][head]`. A `difference` is drawn on a scale with 0 in the middle.

    Maps with the same `high` share a scale. With `directions`, each cell with a value that is `transposed` gets a dot.
    """
    table = np.array(values, dtype=float)
    layers, heads = table.shape[1:]
    table = table.reshape(len(table), -1)
    high = high or float(np.abs(np.nan_to_num(table)).max()) or 1
    scale = _Scale(-high, high, _DIVERGING) if difference else _Scale(0, high, _VIRIDIS)
    cell = _WIDTH / (layers * heads)
    left, floor, parts = _rows(table, labels, cell, scale)
    for layer, x in zip(layer_numbers or range(layers), left + np.arange(layers) * _WIDTH / layers, strict=True):
        rule = f'<path d="M{x:.2f} {MARGIN}V{floor}" stroke="{"#c3cad5" if difference else "#fff"}"/>'
        parts += [rule, small_text(x + _WIDTH / layers / 2, floor + 13, str(layer))]
    parts += [small_text(left + _WIDTH / 2, floor + 30, f"Layer ({heads} heads each)")]
    parts += _key(left + _WIDTH - _KEY_WIDTH, floor + 38, unit, scale)
    if directions is not None:
        marked = (np.reshape(directions, table.shape) == "transposed") & ~np.isnan(table)
        parts += _dots(left, cell, marked, table / high)
        parts.append(f'<circle cx="{left + 3}" cy="{floor + 44}" r="{_DOT}" fill="{INK}"/>')
        parts.append(small_text(left + 12, floor + 48, dotted, "start"))
    return Drawing("".join(parts), left + _WIDTH + MARGIN, floor + 70)


def _dots(left: int, cell: float, marked: np.ndarray, shares: np.ndarray) -> list[str]:
    """A dot is black, but pale in a cell that is too dark for that."""
    inks = np.digitize(shares, _DOT_EDGES)
    paths = []
    for ink, colour in enumerate(_DOT_COLOURS):
        cells = np.argwhere(marked & (inks == ink))
        dots = "".join(f"M{left + (x + 0.5) * cell:.1f} {MARGIN + y * _ROW + (_ROW - 1) / 2}h0" for y, x in cells)
        style = f'stroke="{colour}" stroke-width="{min(2 * _DOT, 0.8 * cell):.2f}" stroke-linecap="round"'
        paths.append(f'<path class="from-governor" d="{dots}" {style}/>')
    return paths


def draw_matrix(values: Sequence[Sequence[float | None]], words: Sequence[str], unit: str) -> Drawing:
    """Words by words. A cell that is None is grey, and has no part in the scale."""
    table = np.array(values, dtype=float)
    low = np.nanmin(table)
    scale = _Scale(low, max(np.nanmax(table), low + 1e-9), _VIRIDIS)
    left, floor, parts = _rows(table, words, _ROW, scale)
    for column, word in enumerate(words):
        turned = f"translate({left + (column + 0.8) * _ROW:.1f} {floor + 4}) rotate(-90)"
        parts.append(f'<g transform="{turned}">{small_text(0, 0, word, "end", INK)}</g>')
    key = left + len(words) * _ROW + small_width(unit) + 2 * MARGIN
    return Drawing("".join([*parts, *_key(key, MARGIN, unit, scale)]), key + _KEY_WIDTH + MARGIN, floor + left)


def _rows(table: np.ndarray, names: Sequence[str], cell: float, scale: _Scale) -> tuple[int, int, list[str]]:
    """The cells' left and lower edges, and each row with its name."""
    left = round(MARGIN + max(small_width(name) for name in names) + 6)
    parts = []
    for row, (name, values) in enumerate(zip(names, table, strict=True)):
        top = MARGIN + row * _ROW
        parts += [small_text(left - 6, top + 10, name, "end", INK), _strip(left, top, cell, values, scale)]
    return left, MARGIN + _ROW * len(names), parts


def _key(x: float, y: int, unit: str, scale: _Scale) -> list[str]:
    return [
        _strip(x, y, _KEY_WIDTH / _KEY_STEPS, np.linspace(scale.low, scale.high, _KEY_STEPS), scale),
        small_text(x - 8, y + 10, unit, "end"),
        small_text(x, y + 26, f"{scale.low:.3g}", "start"),
        small_text(x + _KEY_WIDTH, y + 26, f"{scale.high:.3g}", "end"),
    ]


def _strip(x: float, y: int, width: float, values: np.ndarray, scale: _Scale) -> str:
    cells = (
        f'<rect x="{x + at * width:.2f}" y="{y}" width="{width:.2f}" height="{_ROW - 1}" fill="{colour}"/>'
        for at, colour in enumerate(_colours((values - scale.low) / (scale.high - scale.low), scale.stops))
    )
    return f'<g shape-rendering="crispEdges">{"".join(cells)}</g>'


def _colours(shares: np.ndarray, stops: Sequence[str]) -> list[str]:
    channels = np.array([list(bytes.fromhex(stop)) for stop in stops]).T
    mixed = np.stack([np.interp(shares, np.linspace(0, 1, len(stops)), channel) for channel in channels], 1)
    return [_UNDEFINED if np.isnan(each[0]) else f"#{each.round().astype(np.uint8).tobytes().hex()}" for each in mixed]


def draw_curves(grid: Sequence[float], curves: Mapping[str, Sequence[float]], across: str, up: str) -> Drawing:
    """Each curve has a value of at least 0 for every point of the grid. `across` and `up` name the axes."""
    right = _LEFT + _CURVES_WIDTH
    floor = _TOP + _HEIGHT
    highest = max(map(max, curves.values())) or 1
    ends = (grid[0], grid[-1])
    parts = [
        f'<path d="M{_LEFT} {_TOP}V{floor}H{right}" fill="none" stroke="{MUTED}"/>',
        small_text(_LEFT, _TOP - 10, up, "start", INK),
        small_text(_LEFT + _CURVES_WIDTH / 2, floor + 30, across, "middle", INK),
        small_text(_LEFT - 6, _TOP + 8, f"{highest:.3g}", "end"),
        small_text(_LEFT - 6, floor, "0", "end"),
    ]
    for value, x in zip(np.linspace(*ends, _TICKS), np.linspace(_LEFT, right, _TICKS), strict=True):
        parts.append(small_text(x, floor + 14, f"{value:.3g}"))
    xs = np.interp(grid, ends, (_LEFT, right))
    for row, (name, colour) in enumerate(zip(curves, cycle(_CURVE_COLOURS))):
        ys = floor - _HEIGHT * np.array(curves[name]) / highest
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))
        parts.append(f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="1.5"/>')
        parts.append(small_text(right + 10, _TOP + 8 + 16 * row, name, "start", colour))
    return Drawing("".join(parts), right + 26 + max(small_width(name) for name in curves), floor + 40)
