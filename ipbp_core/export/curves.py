"""A few curves over one axis, as SVG."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np

from ipbp_core.export.svg import INK, MUTED, Drawing, svg_text, text_width

_COLOURS = ("#d55e00", "#0072b2", "#5d6878")
_LEFT = 64
_TOP = 28
_WIDTH = 520
_HEIGHT = 150
_SIZE = 11
_TICKS = 5


def draw_curves(grid: Sequence[float], curves: Mapping[str, Sequence[float]], across: str, up: str) -> Drawing:
    """Each curve has a value of at least 0 for every point of the grid. `across` and `up` name the axes."""
    right = _LEFT + _WIDTH
    floor = _TOP + _HEIGHT
    highest = max(map(max, curves.values())) or 1
    ends = (grid[0], grid[-1])
    parts = [
        f'<path d="M{_LEFT} {_TOP}V{floor}H{right}" fill="none" stroke="{MUTED}"/>',
        _text(_LEFT, _TOP - 10, up, "start", INK),
        _text(_LEFT + _WIDTH / 2, floor + 30, across, "middle", INK),
        _text(_LEFT - 6, _TOP + 8, f"{highest:.3g}", "end", MUTED),
        _text(_LEFT - 6, floor, "0", "end", MUTED),
    ]
    for value, x in zip(np.linspace(*ends, _TICKS), np.linspace(_LEFT, right, _TICKS), strict=True):
        parts.append(_text(x, floor + 14, f"{value:.3g}", "middle", MUTED))
    xs = np.interp(grid, ends, (_LEFT, right))
    for row, (name, colour) in enumerate(zip(curves, cycle(_COLOURS))):
        ys = floor - _HEIGHT * np.array(curves[name]) / highest
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))
        parts.append(f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="1.5"/>')
        parts.append(_text(right + 10, _TOP + 8 + 16 * row, name, "start", colour))
    return Drawing("".join(parts), right + 26 + max(text_width(name, _SIZE) for name in curves), floor + 40)


def _text(x: float, y: float, content: str, anchor: str, colour: str) -> str:
    style = f'font-size="{_SIZE}" text-anchor="{anchor}" fill="{colour}"'
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{svg_text(content)}</text>'
