"""Whether a stored probe's tensors fit each other and its record. Checksums do not say: whoever wrote it made them."""

from collections.abc import Mapping

import torch
from torch import Tensor

from ipbp_core.estimation.classes import NO_ARC_KINDS
from ipbp_core.estimation.features import MAX_HEADS
from ipbp_core.options import NO_ARC, ROOT_LABEL
from ipbp_core.record import ProbeRecord
from ipbp_core.scores import BANDS
from ipbp_core.store.parts import parts_by_file

_LARGEST = 1e15
_TYPES = {
    "log_mass": [torch.float16],
    **{name: [torch.int8] for name in ("triangles", "directions")},
    **{name: [torch.bfloat16, torch.float32] for name in ("cues", "summary")},
    **{name: [torch.int64] for name in ("counts", "overflows", "positions", "cells", "heads", "nearest", "ranks")},
}
_POSITIVE = ("step", "spread", "diagonals", "scales", "variances", "joint.counts")


def defect(record: ProbeRecord, tensors: Mapping[str, Tensor]) -> str | None:
    """The first thing that no fit could have written."""
    names = record.label_names
    if ROOT_LABEL not in names or NO_ARC in names or len(set(names)) < len(names):
        return "its labels repeat, or lack `root`"
    parts = [part for own in parts_by_file(record).values() for part in own]
    expected = {name: shape for part in parts for name, shape in part.shapes(record, tensors)}
    if odd := sorted(set(expected) ^ set(tensors)):
        return f"its files do not hold the expected tensors ({odd[0][:60]!r})"
    bounds = {"heads": record.model.layers * record.model.heads, "cells": (len(names) + len(NO_ARC_KINDS)) * BANDS}
    for name, shape in expected.items():
        tensor = tensors[name]
        field = name.rpartition(".")[2]
        if field == "heads" and tensor.numel() not in range(1, MAX_HEADS + 1):
            return f"the tensor {name} has an impossible size"
        if tensor.shape != shape or tensor.dtype not in _TYPES.get(field, [torch.float32]):
            return f"the labels and heads in its record do not match the tensor {name}"
        if tensor.numel() and not _in_range(name, tensor, bounds.get(field)):
            return f"the tensor {name} holds an impossible value"
        if field == "ranks" and (tensor >= len(tensors[name.removesuffix("ranks") + "whitening"])).any():
            return f"the tensor {name} holds an impossible value"
        if name.startswith("targets."):
            most = bounds["heads"] - 1 if field == "nearest" else 1
            if ((tensor < 0) | (tensor > most)).any():
                return f"the tensor {name} holds an impossible value"
    return None


def _in_range(name: str, tensor: Tensor, index_below: int | None) -> bool:
    least, most = map(float, tensor.aminmax())
    if not -_LARGEST < least <= most < _LARGEST or (tensor.dtype == torch.int64 and least < 0):
        return False
    if index_below is not None:
        return most < index_below and len(tensor.unique()) == len(tensor)
    return most > 0 if name.endswith("densities.counts") else least > 0 or not name.endswith(_POSITIVE)
