"""From the margins of one file's pairs to its rows, and to a sentence that says what they show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Float

from ipbp_core.evaluation.bootstrap import Bootstrap, interval, observed
from ipbp_core.evaluation.verdicts import verdict
from ipbp_core.head_ids import Head, ModelShape
from ipbp_core.studies.pairs.result import HeadOrder, SwitchedOff

_DIGITS = {"accuracy": 2, "margin": 4}
_TOLD_SIZE = 5
_ORDER_NAMES = {"attribution": "attribution", "mi": "mutual information for {}", "use": "use for {}"}


@dataclass(frozen=True)
class Figures:
    """Accuracy and mean margin. Each holds the observed value, and then the resamples'."""

    accuracy: np.ndarray
    margin: np.ndarray

    @classmethod
    def of(cls, margins: Float[np.ndarray, " pair"], bootstrap: Bootstrap) -> "Figures":
        pairs = np.arange(len(margins))
        return cls(bootstrap.percent(margins > 0, pairs), bootstrap.percent(margins, pairs) / 100)

    def __sub__(self, other: "Figures") -> "Figures":
        return Figures(self.accuracy - other.accuracy, self.margin - other.margin)


def fields(figures: Figures | None, suffix: str = "") -> dict[str, Any]:
    """Both figures with their intervals, under the names that the result gives them."""
    found: dict[str, Any] = {}
    for name, digits in _DIGITS.items():
        values = getattr(figures, name, None)
        found[f"{name}{suffix}"] = observed(values, digits)
        found[f"{name}{suffix}_interval"] = interval(values, digits)
    return found


def rows_of(
    paradigm: str,
    order: HeadOrder,
    places: tuple[Sequence[int], Sequence[int]],
    figures: tuple[Figures, Figures],
    intact: Figures,
    model: ModelShape,
) -> tuple[SwitchedOff, SwitchedOff]:
    """The row of an order's best heads, and that of the random heads which match them."""

    def row(side: int, **own: Any) -> SwitchedOff:
        return SwitchedOff(
            paradigm=paradigm,
            k=len(places[side]),
            heads=tuple(Head.at(place, model) for place in places[side]),
            **fields(figures[side]),
            **fields(figures[side] - intact, "_change"),
            **own,
        )

    return (
        row(0, ranking=order, matched_to=None, **fields(figures[0] - figures[1], "_against_random")),
        row(1, ranking="random", matched_to=order, **fields(None, "_against_random")),
    )


def summarise(rows: Sequence[SwitchedOff], accuracy: float, pairs: int, label: str) -> str:
    size = min((row.k for row in rows), key=lambda k: abs(k - _TOLD_SIZE))
    told = [f"The model prefers the good sentence in {accuracy:.0f}% of {pairs:,} pairs."]
    for row in rows:
        if row.k == size and row.ranking != "random":
            beside_random = {
                "held": "lowers the margin more than random heads of the same layers do",
                "failed": "lowers the margin less than random heads of the same layers do",
                "not shown": "cannot be told from switching off random heads of the same layers",
            }[verdict([row.margin_against_random_interval], -1)]
            told.append(
                f"Switching off the best {size} by {_ORDER_NAMES[row.ranking].format(label)} leaves "
                f"{row.accuracy:.0f}%, and {beside_random}."
            )
    return " ".join(told)
