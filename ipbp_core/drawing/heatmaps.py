"""A label-by-head table as SVG, with a rectangle for each cell."""

from collections.abc import Sequence

import numpy as np

from ipbp_core.drawing.svg import INK, MUTED, Drawing, svg_text, text_width

_VIRIDIS = ("440154", "472d7b", "3b528b", "2c728e", "21918c", "28ae80", "5ec962", "addc30", "fde725")
_DIVERGING = ("8c3a00", "f0a15f", "f7f7f7", "7fa6db", "12305f")
_UNDEFINED = "#5b5e66"
_WIDTH, _ROW, _MARGIN, _SIZE = 864, 14, 16, 11
_KEY_STEPS, _KEY_WIDTH = 60, 180


def draw_heatmap(
    values: Sequence[Sequence[Sequence[float | None]]], labels: Sequence[str], unit: str, *, difference: bool = False
) -> Drawing:
    """`[label][layer][head]`. A `difference` is drawn on a scale with 0 in the middle."""
    table = np.array(values, dtype=float)
    layers, heads = table.shape[1:]
    high = float(np.abs(np.nan_to_num(table)).max()) or 1
    low, stops = (-high, _DIVERGING) if difference else (0, _VIRIDIS)
    left = round(_MARGIN + max(text_width(label, _SIZE) for label in labels) + 6)
    cell, floor = _WIDTH / (layers * heads), _MARGIN + _ROW * len(labels)

    def text(x: float, y: float, content: str, anchor: str = "middle", colour: str = MUTED) -> str:
        return (
            f'<text x="{x:.1f}" y="{y}" font-size="{_SIZE}" text-anchor="{anchor}" fill="{colour}">'
            f"{svg_text(content)}</text>"
        )

    def strip(x: float, y: int, width: float, shares: np.ndarray) -> str:
        cells = (
            f'<rect x="{x + at * width:.2f}" y="{y}" width="{width:.2f}" height="{_ROW - 1}" fill="{colour}"/>'
            for at, colour in enumerate(_colours(shares, stops))
        )
        return f'<g shape-rendering="crispEdges">{"".join(cells)}</g>'

    parts = []
    for row, (label, own) in enumerate(zip(labels, table, strict=True)):
        top = _MARGIN + row * _ROW
        parts += [
            text(left - 6, top + 10, label, "end", INK),
            strip(left, top, cell, (own.ravel() - low) / (high - low)),
        ]
    for layer in range(layers):
        x = left + layer * heads * cell
        parts += [
            f'<path d="M{x:.2f} {_MARGIN}V{floor}" stroke="#fff"/>',
            text(x + heads * cell / 2, floor + 13, str(layer)),
        ]
    key = left + _WIDTH - _KEY_WIDTH
    parts += [
        text(left + _WIDTH / 2, floor + 30, f"Layer ({heads} heads each)"),
        strip(key, floor + 38, _KEY_WIDTH / _KEY_STEPS, np.linspace(0, 1, _KEY_STEPS)),
        text(key - 8, floor + 48, unit, "end"),
        text(key, floor + 64, f"{low:.3g}", "start"),
        text(key + _KEY_WIDTH, floor + 64, f"{high:.3g}", "end"),
    ]
    return Drawing("".join(parts), left + _WIDTH + _MARGIN, floor + 70)


def _colours(shares: np.ndarray, stops: Sequence[str]) -> list[str]:
    channels = np.array([list(bytes.fromhex(stop)) for stop in stops]).T
    mixed = np.stack([np.interp(shares, np.linspace(0, 1, len(stops)), channel) for channel in channels], 1)
    return [_UNDEFINED if np.isnan(each[0]) else f"#{each.round().astype(np.uint8).tobytes().hex()}" for each in mixed]
