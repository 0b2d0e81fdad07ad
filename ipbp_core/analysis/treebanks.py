"""Mutual information within one of a probe's treebanks, and what holds in all of them."""

from dataclasses import dataclass

import torch
from jaxtyping import Float
from torch import Tensor

from ipbp_core.errors import InputError
from ipbp_core.estimation.estimates import SingleHeads, ViewEstimates
from ipbp_core.estimation.information import Information, mixed
from ipbp_core.languages import language_code
from ipbp_core.options import DEFAULT_ALPHA, EVERY_TREEBANK, RARE_BELOW, MeasureName
from ipbp_core.record import ProbeRecord


@dataclass(frozen=True)
class Within:
    treebank: str
    values: Float[Tensor, "row head"]
    entropy: Float[Tensor, " row"]
    counted: tuple[int, ...]
    """For each row, how many treebanks its values rest on."""
    reasons: dict[int, str]
    """Why a row has no values."""


def within(
    record: ProbeRecord, estimates: SingleHeads, measure: MeasureName, treebank: str, *, normalized: bool
) -> Within:
    """A label counts in a treebank only if it is not rare there, since few examples give too high a value."""
    chosen = _chosen(record, treebank)
    if not isinstance(estimates, ViewEstimates):
        raise InputError("Transposed scores are not measured for each treebank. Choose the orientation original.")
    measures = [_measured(estimates.by_treebank[index], measure) for index in chosen]
    rows = len(measures[0].bits)
    counts = [[record.treebanks[index].counts.get(label, 0) for label in record.label_names] for index in chosen]
    enough = torch.ones(len(chosen), rows, dtype=torch.bool)
    if measure != "all":
        enough[:, : len(record.labels)] = torch.tensor(counts) >= RARE_BELOW
    enough &= torch.stack([each.defined for each in measures])

    tables = torch.stack([each.normalized if normalized else each.bits for each in measures])
    entropies = torch.stack([each.entropy for each in measures])
    counted = enough.sum(0)
    usable = counted >= min(2, len(chosen))
    name = record.treebanks[chosen[0]].name if len(chosen) == 1 else EVERY_TREEBANK
    why = f"{name} has under" if len(chosen) == 1 else "Fewer than two treebanks have"
    return Within(
        name,
        tables.masked_fill(~enough[..., None], torch.inf).amin(0).where(usable[:, None], 0),
        entropies.masked_fill(~enough, torch.inf).amin(0).where(usable, 0),
        tuple((counted * usable).tolist()),
        dict.fromkeys((~usable).nonzero()[:, 0].tolist(), f"{why} {RARE_BELOW} examples of this label."),
    )


def _chosen(record: ProbeRecord, treebank: str) -> list[int]:
    names = [each.name for each in record.treebanks]
    if not names:
        raise InputError("This probe keeps no figures for single treebanks. A fit on several treebanks keeps them.")
    if treebank in names:
        return [names.index(treebank)]
    if treebank == EVERY_TREEBANK:
        return list(range(len(names)))
    code = language_code(treebank)
    found = [index for index, each in enumerate(record.treebanks) if code and each.language == code]
    if len(found) == 1:
        return found
    if found:
        raise InputError(f"Several treebanks are in {treebank}. Choose one of {', '.join(names[at] for at in found)}.")
    raise InputError(f"This probe has no treebank {treebank!r}. Choose {EVERY_TREEBANK}, or one of {', '.join(names)}.")


def _measured(measures: dict[MeasureName, Information], measure: MeasureName) -> Information:
    if measure == "mixed":
        return mixed(measures["binary"], measures["positive"], DEFAULT_ALPHA)
    if measure not in measures:
        raise InputError(f"The measure {measure} is not kept for each treebank. Choose binary, positive, mixed or all.")
    return measures[measure]
