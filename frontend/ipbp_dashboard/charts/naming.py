"""This finds room for the names beside the points of a scatter."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

_SIDES = {"middle right": (1, 0), "top center": (0, 1), "middle left": (-1, 0), "bottom center": (0, -1)}
# In pixels: the least size of a plot, a character's size, a point's radius, and the gap between a point and its name.
_PLOT_SIZE = (430, 340)
_CHARACTER_SIZE = np.array([6.2, 13])
_RADIUS = 4
_GAP = 6


def name_sides(names: Sequence[str], places: ArrayLike, spans: ArrayLike) -> list[tuple[str, bool]]:
    """Give each name, in turn, the side of its point on which it overlaps the fewest points and earlier names.

    `places` has each point's x and y, and `spans` the range of the data along each axis. With each side comes whether
    the name is clear of everything there.
    """
    centres = np.reshape(places, (-1, 2)) * _PLOT_SIZE / np.maximum(spans, 1e-12)
    boxes = [(centre, np.full(2, _RADIUS)) for centre in centres]
    sides = []
    for name, centre in zip(names, centres, strict=True):
        half = _CHARACTER_SIZE * (len(name), 1) / 2
        offered = {side: centre + (half + _GAP) * direction for side, direction in _SIDES.items()}
        overlaps = {
            side: sum(bool((np.abs(at - other) < half + size).all()) for other, size in boxes)
            for side, at in offered.items()
        }
        side = min(overlaps, key=overlaps.__getitem__)
        sides.append((side, not overlaps[side]))
        if not overlaps[side]:
            boxes.append((offered[side], half))
    return sides
