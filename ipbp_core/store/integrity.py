"""Whether a stored probe's tensors fit each other and its record. Checksums do not say: whoever wrote it made them."""

from collections.abc import Iterator, Mapping
from math import comb

import torch
from torch import Tensor

from ipbp_core.estimation.classes import NO_ARC_KINDS
from ipbp_core.estimation.estimates import SELECTING_MEASURES
from ipbp_core.estimation.features import MAX_HEADS, PROFILE_PARTS
from ipbp_core.estimation.histograms import BINS
from ipbp_core.options import MEASURES, NO_ARC, ROOT_LABEL
from ipbp_core.pooling.position import PLACES
from ipbp_core.record import ProbeRecord
from ipbp_core.scores import BANDS

_LARGEST = 1e15
_TYPES = {"log_mass": torch.float16, "triangles": torch.int8} | dict.fromkeys(
    ("counts", "overflows", "positions", "cells", "heads"), torch.int64
)
_POSITIVE = ("step", "spread", "diagonals", "row_scales", "joint.counts")


def defect(record: ProbeRecord, tensors: Mapping[str, Tensor]) -> str | None:
    """The first thing that no fit could have written."""
    names = record.label_names
    if ROOT_LABEL not in names or NO_ARC in names or len(set(names)) < len(names):
        return "its labels repeat, or lack `root`"
    expected = dict(_shapes(record, tensors))
    if odd := sorted(set(expected) ^ set(tensors)):
        return f"its files do not hold the expected tensors ({odd[0][:60]!r})"
    if tensors["features.heads"].numel() not in range(1, MAX_HEADS + 1):
        return "the tensor features.heads has an impossible size"
    bounds = {
        "features.heads": record.model.layers * record.model.heads,
        "joint.cells": (len(names) + len(NO_ARC_KINDS)) * BANDS,
    }
    for name, shape in expected.items():
        tensor = tensors[name]
        if tensor.shape != shape or tensor.dtype != _TYPES.get(name.rpartition(".")[2], torch.float32):
            return f"the labels and heads in its record do not match the tensor {name}"
        if tensor.numel() and not _in_range(name, tensor, bounds.get(name)):
            return f"the tensor {name} holds an impossible value"
    return None


def _in_range(name: str, tensor: Tensor, index_below: int | None) -> bool:
    least, most = map(float, tensor.aminmax())
    if not -_LARGEST < least <= most < _LARGEST or (tensor.dtype == torch.int64 and least < 0):
        return False
    if index_below is not None:
        return most < index_below and len(tensor.unique()) == len(tensor)
    return most > 0 if name.endswith("densities.counts") else least > 0 or not name.endswith(_POSITIVE)


def _shapes(record: ProbeRecord, tensors: Mapping[str, Tensor]) -> Iterator[tuple[str, tuple[int, ...]]]:
    def last_axis(name: str) -> int:
        return tensors[name].shape[-1] if name in tensors and tensors[name].ndim else 0

    classes, heads = len(record.labels) + 1, record.model.layers * record.model.heads
    yield "positions", (PLACES, classes)
    for side in ("", "transposed."):
        yield from ((side + name, (heads,)) for name in ("grid.low", "grid.step", "densities.overflows"))
        yield f"{side}densities.log_mass", (classes, heads, BINS)
        yield f"{side}densities.bandwidths", (classes, heads)
        yield f"{side}densities.counts", (classes,)
    groups = [("information", MEASURES, heads), ("transposed.information", SELECTING_MEASURES, heads)]
    for group, measures, columns in groups + [("noise", MEASURES, 1)] * ("noise.all.bits" in tensors):
        for measure in measures:
            rows = {"all": 1, "positive": classes - 1}.get(measure, classes)
            yield f"{group}.{measure}.bits", (rows, columns)
            yield f"{group}.{measure}.entropy", (rows,)

    kept, summary, cells = map(last_axis, ("features.heads", "features.summary", "joint.cells"))
    size = 2 * (kept + summary)
    yield from ((f"features.{name}", (kept,)) for name in ("heads", "centre", "spread"))
    yield "features.profile_centre", (PROFILE_PARTS * kept,)
    yield "features.summary", (PROFILE_PARTS * kept, summary)
    yield "joint.whitening", (size, size)
    yield from ((f"joint.{name}", (cells,)) for name in ("cells", "counts"))
    yield from ((f"joint.{name}", (cells, size)) for name in ("means", "diagonals", "row_scales"))
    yield "joint.triangles", (cells, comb(size, 2))
