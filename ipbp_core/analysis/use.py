"""What a model uses, as a table by label and head, and how that compares with what can be read from its heads."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import model_validator

from ipbp_core.analysis.criteria import common_labels
from ipbp_core.analysis.heads import MutualInformation
from ipbp_core.errors import InputError, counted
from ipbp_core.evaluation.correlation import spearman
from ipbp_core.frozen import Frozen
from ipbp_core.head_ids import Head
from ipbp_core.model_record import ModelRecord
from ipbp_core.names import LOOKING, CellDirection, MapOrientation
from ipbp_core.record import ProbeRecord
from ipbp_core.tables.measures import falling
from ipbp_core.tabular import Rows, Tabular

Table = list[list[list[float]]]

SUBTYPES_DIFFER = (
    "Of this probe and its use map, one keeps subtypes apart and the other does not. Run `ipbp study use` again, with "
    "--subtypes only if the probe was fitted with it."
)

_BEST = 5
_COMMONEST = 15
_STRONG = 0.7
_FAIR = 0.5
_WEAK = 0.2


class UseMap(Frozen):
    model: ModelRecord
    labels: tuple[str, ...]
    """By falling count."""
    arcs: tuple[int, ...]
    """For each label, how many arcs were cut."""
    values: Table
    """`[label][layer][head]`: how far the predictions move for each arc that is cut there, as estimated KL in nats."""
    matched: list[list[list[float | None]]]
    """The same for pairs at the same offsets that are not arcs; null for a label with no such pair."""

    @model_validator(mode="after")
    def _every_cell(self) -> Self:
        shape = (len(self.labels), self.model.layers, self.model.heads)
        if not np.shape(self.values) == np.array(self.matched).shape == shape or len(self.arcs) != shape[0]:
            raise ValueError("a label or a head has no figure")
        return self

    def is_of(self, model: ModelRecord) -> bool:
        """An earlier release numbered a hybrid model's layers in another way, so the heads' names must agree too."""
        return self.model.same_as(model) and self.model.layer_numbers == model.layer_numbers

    def has_labels_like(self, labels: Sequence[str]) -> bool:
        """Whether both keep subtypes apart, or both merge them. Otherwise one name would stand for different arcs."""
        return any(":" in label for label in labels) == any(":" in label for label in self.labels)

    def most_used(self, label: str) -> list[Head]:
        """Every head, the most used first."""
        order = falling(np.array(self.values[self.labels.index(label)]), None)
        return [Head.at(place, self.model) for place in order]


class LabelUse(Frozen):
    label: str
    common: bool
    """It has at least 1% of the arcs, and is not `root`."""
    rho: float | None
    """Spearman's ρ over heads between information and use; null where either is the same for all heads."""
    most_readable: tuple[Head, ...]
    """The five heads with the most `binary` information."""
    directions: tuple[CellDirection, ...] | None
    """Which way each of those looks: `original` is from the dependent. It is null under `visible`."""
    most_used: tuple[Head, ...]
    summary: str


class ReadAgainstUsed(Frozen, Tabular):
    probe: str
    orientation: MapOrientation
    labels: tuple[LabelUse, ...]
    """Those that both the probe and its use map have."""
    median_rho: float | None
    """Over the common labels; null if none has a ρ."""
    median_rho_commonest: float | None
    """Over the 15 commonest of those, without `punct`."""
    summary: str
    notes: tuple[str, ...] = ()

    def _rows(self) -> Rows:
        origin = {"probe": self.probe, "orientation": self.orientation}
        return (dict(each) | origin for each in self.labels)

    def _notes(self) -> list[str]:
        return [self.summary, *self.notes]


def misfit(use: UseMap, record: ProbeRecord) -> str | None:
    """Say why a use map cannot be set beside this probe, if it cannot."""
    if not use.is_of(record.model):
        return "The attached use study is of another model. Run `ipbp study use` on this one, with --attach."
    return None if use.has_labels_like(record.label_names) else SUBTYPES_DIFFER


def read_against_used(record: ProbeRecord, information: MutualInformation, use: UseMap) -> ReadAgainstUsed:
    """`information` is that probe's `binary` measure, in bits."""
    if not use.has_labels_like(information.labels):
        raise InputError(SUBTYPES_DIFFER)
    common = common_labels(record)
    labels = tuple(_of_label(x, information, use, common=x in common) for x in use.labels if x in information.labels)
    rhos = {each.label: each.rho for each in labels if each.common and each.rho is not None}
    commonest = [rho for label, rho in rhos.items() if label != "punct"][:_COMMONEST]
    median, of_commonest = (round(float(np.median(x)), 3) if x else None for x in (list(rhos.values()), commonest))
    if median is None:
        summary = "The probe and its use map share no common label whose heads differ, so they cannot be compared."
    else:
        summary = (
            f"In {use.model.name}, how much can be read from a head {_agreement(median)} how much the model uses it: "
            f"over {counted(len(rhos), 'common label')}, the median rank correlation is {median:.2f}."
        )
        if len(commonest) == _COMMONEST < len(rhos):
            summary += f" Over the {_COMMONEST} commonest, without punctuation, it is {of_commonest:.2f}."
        summary += f" Each head is read as it looks {LOOKING[information.orientation]}."
        if not use.model.causal and information.orientation != "either":
            summary += " Use counts both directions, so this misses the heads that look the other way."
    return ReadAgainstUsed(
        probe=information.probe,
        orientation=information.orientation,
        labels=labels,
        median_rho=median,
        median_rho_commonest=of_commonest,
        summary=summary,
        notes=information.notes,
    )


def _of_label(label: str, information: MutualInformation, use: UseMap, *, common: bool) -> LabelUse:
    row = information.labels.index(label)
    both = np.array([information.values[row], use.values[use.labels.index(label)]], dtype=float)
    rho = float(spearman(both.reshape(2, -1))[0, 1])
    best = information.best[row][:_BEST]
    readable = [Head(each.layer, each.head) for each in best]
    turned = [head for head, each in zip(readable, best, strict=True) if each.direction == "transposed"]
    used = use.most_used(label)[:_BEST]
    shared = len(set(readable) & set(used))
    summary = (
        f"For {label}, the most can be read from heads {_listed(readable)}, and the model uses {_listed(used)} most. "
        f"The two lists share {shared} of their {len(used)} heads."
    )
    if information.orientation == "either":
        which = "all" if turned == readable else _listed(turned) or "none"
        summary += f" Of the first list, {which} {'looks' if len(turned) < 2 else 'look'} {LOOKING['transposed']}."
    return LabelUse(
        label=label,
        common=common,
        rho=None if np.isnan(rho) else round(rho, 3),
        most_readable=tuple(readable),
        directions=tuple(each.direction for each in best if each.direction) or None,
        most_used=tuple(used),
        summary=summary,
    )


def _agreement(rho: float) -> str:
    if rho >= _STRONG:
        return "is a good guide to"
    if rho >= _FAIR:
        return "is a fair guide to"
    if rho >= _WEAK:
        return "is only a weak guide to"
    return "says next to nothing about" if rho > -_WEAK else "runs against"


def _listed(heads: list[Head]) -> str:
    return ", ".join(map(str, heads))
