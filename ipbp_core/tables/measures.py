"""Measures of mutual information between one head's score and the class of a pair, in bits."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.special import stdtrit

from ipbp_core.names import MeasureName

_NO_ENTROPY = 1e-9
_ROW_AXES = {"errors": 1, "deviations": 1}
_BY_HEAD = {"bits", *_ROW_AXES}


@dataclass(frozen=True)
class Information:
    """One measure. Rows are the classes, no-arc last. There may be leading axes, such as one for each shuffle.

    `positive` and `matched` have no row for no-arc, and `all` has one row.
    """

    bits: Float[np.ndarray, "*copy row head"]
    entropy: Float[np.ndarray, "*copy row"]
    """Of the variable that each row is about: the most that a head could tell."""

    @property
    def defined(self) -> Bool[np.ndarray, "*copy row"]:
        """The rows that can be normalised."""
        return self.entropy > _NO_ENTROPY

    @property
    def normalized(self) -> Float[np.ndarray, "*copy row head"]:
        """The share of the entropy that the head removes, and 0 where there is none to remove."""
        shares: np.ndarray = self.bits / self.divisors[..., None]
        return shares

    @property
    def divisors(self) -> Float[np.ndarray, "*copy row"]:
        return np.where(self.defined, self.entropy, np.inf)

    def bounded(self) -> "Information":
        """In float32, and from 0 to the entropy. Those bounds hold exactly, so this only removes rounding."""
        entropy = self.entropy.astype(np.float32)
        return Information(self.bits.astype(np.float32).clip(0, entropy[..., None]), entropy)


@dataclass(frozen=True)
class Measure(Information):
    """A measure as a map shows it. A probe that was fitted before a part was kept has None for that part."""

    errors: Float[np.ndarray, "unit row head"] | None = None
    """The standard errors of `bits`, and then those of `normalized`."""
    deviations: Float[np.ndarray, "group row head"] | None = None
    """How far `normalized` moves when each group is left out, scaled so that the squares add up to its variance.
    The differences of two cells' deviations give their paired error. Only the whole of a fit keeps them."""
    groups: Int[np.ndarray, " row"] | None = None
    """How many groups the errors rest on."""
    noise: Float[np.ndarray, " row"] | None = None
    """In bits, the largest value of any head in any shuffle. It is not corrected for bias, and so errs high."""
    coverage: Float[np.ndarray, " row"] | None = None
    """Under `matched`, the share of the label's arcs that have pairs like them to be told from."""
    contrasts: Int[np.ndarray, " row"] | None = None
    """Under `matched`, how many different pairs those are."""

    @property
    def parts(self) -> dict[str, np.ndarray]:
        return {x.name: part for x in fields(self) if (part := getattr(self, x.name)) is not None}

    @property
    def reach(self) -> Float[np.ndarray, " row"] | None:
        """The standard errors on each side of a 95% interval, by Student's t."""
        return None if self.groups is None else stdtrit(np.maximum(self.groups - 1, 1), 0.975)

    @classmethod
    def by_rows(cls, rows: Sequence[Self]) -> Self:
        parts = [each.parts for each in rows]
        return cls(**{name: np.concatenate([x[name] for x in parts], _ROW_AXES.get(name, 0)) for name in parts[0]})

    @classmethod
    def by_heads(cls, blocks: Sequence[Self]) -> Self:
        """Blocks of one table's heads. What belongs to a row is the same in each, but for the noise."""
        parts = blocks[0].parts
        for name in parts.keys() & _BY_HEAD:
            parts[name] = np.concatenate([x.parts[name] for x in blocks], -1)
        if "noise" in parts:
            parts["noise"] = np.max([x.parts["noise"] for x in blocks], 0)
        return cls(**parts)


Measures = dict[MeasureName, Measure]


@dataclass(frozen=True)
class Maps:
    """Under one orientation."""

    whole: Measures
    by_treebank: tuple[Measures, ...]
    """In the order of the record's `treebanks`. They have no noise floor, and no `beyond-position`."""


def mixed(binary: Information, positive: Information, alpha: float) -> Information:
    """α·binary + (1 − α)·positive for a label, and binary for no-arc."""

    def mix(of_binary: np.ndarray, of_positive: np.ndarray) -> np.ndarray:
        labels = alpha * of_binary[..., :-1, :] + (1 - alpha) * of_positive
        return np.concatenate([labels, of_binary[..., -1:, :]], -2)

    entropy = mix(binary.entropy[..., None], positive.entropy[..., None])[..., 0]
    return Information(mix(binary.bits, positive.bits), entropy)


def larger(one: Measure, other: Measure) -> tuple[Measure, Bool[np.ndarray, "row head"]]:
    """Each cell from the larger of two measures of the same rows, and where that is `other`."""
    taken = other.bits > one.bits
    parts = one.parts
    for name in parts.keys() & _BY_HEAD:
        parts[name] = np.where(taken, other.parts[name], parts[name])
    if one.noise is not None and other.noise is not None:
        parts["noise"] = np.maximum(one.noise, other.noise)
    return Measure(**parts), taken


def falling(values: np.ndarray, axis: int | None = -1) -> Int[np.ndarray, "..."]:
    """The indices from the largest value to the smallest. Equal ones keep their order."""
    return np.argsort(-values, axis, kind="stable")
