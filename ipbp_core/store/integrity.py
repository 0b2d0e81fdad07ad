"""The arrays that a probe's files must hold. Their names, shapes and types are the stored format."""

from collections.abc import Iterator, Mapping
from dataclasses import fields
from itertools import chain, product
from math import comb

import numpy as np

from ipbp_core.corpus.groups import GROUPS
from ipbp_core.model_record import ModelRecord
from ipbp_core.names import MEASURES, NO_ARC, ROOT_LABEL, MeasureName, OrientationName
from ipbp_core.record import ProbeRecord
from ipbp_core.store.files import DENSITIES_FILE, JOINT_FILE, REFINED_FILE, VISIBLE_FILE
from ipbp_core.tables.layout import BANDS, BINS, MAX_HEADS, NO_ARC_KINDS, PARTS, PLACES, PREFIX_BANDS, input_size
from ipbp_core.tables.measures import Measure
from ipbp_core.tables.probe_data import Arrays, map_groups, prefix_of
from ipbp_core.tables.single_heads import SELECTING_MEASURES
from ipbp_core.tables.targets import NEAREST, OFFSETS, PARTS_OF_SPEECH, SPECIAL

Shape = tuple[int, ...]
Shapes = Iterator[tuple[str, Shape]]

_LARGEST = 1e15
_TYPES = {
    "log_mass": ["float16"],
    **{name: ["int8"] for name in ("triangles", "directions", "own")},
    **{name: ["int64"] for name in ("counts", "overflows", "positions", "cells", "heads", "nearest", "ranks")},
    **{name: ["int64"] for name in ("groups", "contrasts")},
    "transitions": ["int64", "int32"],
    "weights": ["float16", "float32"],
}
_OF_EVERY_MEASURE = (".bits", ".entropy")
_POSITIVE = ("step", "spread", "diagonals", "scales", "variances", "joint.counts")


def array_files(record: ProbeRecord) -> list[str]:
    refined = record.pooling == "refined" or record.tagset
    return [DENSITIES_FILE, JOINT_FILE, *[VISIBLE_FILE] * bool(record.visible), *[REFINED_FILE] * bool(refined)]


def shapes_by_file(record: ProbeRecord, arrays: Arrays) -> dict[str, dict[str, Shape]]:
    """What each file must hold, given the record, the optional parts that are there and the sizes that are free."""

    def single(orientation: OrientationName) -> Shapes:
        return chain(_single_heads(prefix_of(orientation), record), _maps(prefix_of(orientation), record, arrays))

    positions = [("positions", (PLACES, len(record.labels) + 1))]
    files: dict[str, Shapes] = {
        DENSITIES_FILE: chain(positions, _targets(record, arrays), single("original"), single("transposed")),
        JOINT_FILE: _joint("", arrays),
        VISIBLE_FILE: chain(single("visible"), _joint("visible.", arrays)),
        REFINED_FILE: chain(*(_refined(x, record, arrays) for x in ("", "visible.")[: 1 + bool(record.visible)])),
    }
    return {name: dict(files[name]) for name in array_files(record)}


def _targets(record: ProbeRecord, arrays: Arrays) -> Shapes:
    """They are optional, since only a pass over the treebank can give them."""
    if "targets.offsets" in arrays:
        heads = record.model.layers * record.model.heads
        columns = {"offsets": OFFSETS, "parts_of_speech": PARTS_OF_SPEECH, "special": SPECIAL}
        yield from ((f"targets.{name}", (heads + 1, len(each))) for name, each in columns.items())
        yield from ((f"targets.{name}", (heads, min(NEAREST, heads - 1))) for name in ("nearest", "overlaps"))


def _measure_shapes(group: str, measure: MeasureName, record: ProbeRecord) -> dict[str, Shape]:
    """Of all that the measure may have."""
    labels, heads = len(record.labels), record.model.layers * record.model.heads
    rows = {"all": 1, "positive": labels, "matched": labels}.get(measure, labels + 1)
    by_head = {"bits": (rows, heads), "errors": (2, rows, heads), "deviations": (GROUPS, rows, heads)}
    return {f"{group}.{measure}.{x.name}": by_head.get(x.name, (rows,)) for x in fields(Measure)}


def _single_heads(prefix: str, record: ProbeRecord) -> Shapes:
    classes = len(record.labels) + 1
    heads = record.model.layers * record.model.heads
    yield from ((prefix + name, (heads,)) for name in ("grid.low", "grid.step", "densities.overflows"))
    yield f"{prefix}densities.log_mass", (classes, heads, BINS)
    yield f"{prefix}densities.bandwidths", (classes, heads)
    yield f"{prefix}densities.counts", (classes,)
    for measure in SELECTING_MEASURES:
        shapes = _measure_shapes(f"{prefix}information", measure, record)
        yield from ((name, shape) for name, shape in shapes.items() if name.endswith(_OF_EVERY_MEASURE))


def _maps(prefix: str, record: ProbeRecord, arrays: Arrays) -> Shapes:
    """Which measures there are, and which parts they have, depends on the fit."""
    for group, measure in product(map_groups(len(record.treebanks)), MEASURES):
        shapes = _measure_shapes(prefix + group, measure, record)
        if shapes.keys() & arrays.keys() or (group == "maps" and measure in SELECTING_MEASURES):
            yield from ((x, shape) for x, shape in shapes.items() if x in arrays or x.endswith(_OF_EVERY_MEASURE))


def _joint(prefix: str, arrays: Arrays) -> Shapes:
    def axis(name: str, which: int = -1) -> int:
        array = arrays.get(prefix + name)
        return array.shape[which] if array is not None and array.ndim else 0

    visible = bool(prefix)
    kept, cues, summary, cells = map(axis, ("features.heads", "features.cues", "features.summary", "joint.cells"))
    profile = kept * min(axis("features.cues", 0) // max(kept, 1), PARTS[visible])
    description = profile + kept * cues
    size = (kept if visible else 2 * kept) + 2 * summary
    yield from ((f"{prefix}features.{name}", (kept,)) for name in ("heads", "centre", "spread"))
    yield f"{prefix}features.cues", (profile, cues)
    yield f"{prefix}features.profile_centre", (description,)
    yield f"{prefix}features.summary", (description, summary)
    yield f"{prefix}joint.whitening", (size, size)
    yield from ((f"{prefix}joint.{name}", (cells,)) for name in ("cells", "counts"))
    yield f"{prefix}joint.means", (cells, size)
    if (ranks := arrays.get(f"{prefix}joint.ranks")) is None:
        yield from ((f"{prefix}joint.{name}", (cells, size)) for name in ("diagonals", "row_scales"))
        yield f"{prefix}joint.triangles", (cells, comb(size, 2))
    else:
        directions = int(ranks.astype(np.int64).clip(0, size).sum())
        yield from ((f"{prefix}joint.{name}", (cells,)) for name in ("scales", "ranks"))
        yield f"{prefix}joint.variances", (directions,)
        yield f"{prefix}joint.directions", (directions, size)


def _refined(prefix: str, record: ProbeRecord, arrays: Arrays) -> Shapes:
    """The grammar, the correction and the tagger. The record says which it has, but a small fit has no correction."""
    joint = dict(_joint(prefix, arrays))
    described = joint[f"{prefix}features.profile_centre"]
    labels = len(record.labels)
    if record.pooling == "refined":
        yield f"{prefix}grammar.transitions", (2, labels, labels + 1, labels + 1)
        several = arrays[key].size if (key := f"{prefix}dialects.biases") in arrays else 0
        if several:
            yield key, (several,)
            yield f"{prefix}dialects.weights", (*described, several)
            yield f"{prefix}dialects.transitions", (several, 2, labels, labels + 1, labels + 1)
        if f"{prefix}correction.scale" in arrays:
            inputs = input_size(joint[f"{prefix}joint.whitening"][0], labels)
            yield f"{prefix}correction.scale", ()
            yield f"{prefix}correction.weights", (BANDS, inputs, labels)
            if several:
                yield f"{prefix}correction.own_steps", (inputs + BANDS,)
                yield f"{prefix}correction.own", (several, inputs + BANDS, labels)
    if tagset := record.tagset:
        yield f"{prefix}tagger.weights", (*described, tagset.size)
        yield f"{prefix}tagger.biases", (tagset.size,)
        yield f"{prefix}tagger.counts", (labels, tagset.size)


def defect(record: ProbeRecord, arrays: Arrays) -> str | None:
    """The first thing that no fit could have written."""
    names = record.label_names
    if ROOT_LABEL not in names or NO_ARC in names or len(set(names)) < len(names):
        return "its labels repeat, or lack `root`"
    expected = {name: shape for own in shapes_by_file(record, arrays).values() for name, shape in own.items()}
    return _defect_among(arrays, expected, record.model, len(names), BANDS)


def defect_of_prefixes(arrays: Arrays, model: ModelRecord, labels: int) -> str | None:
    """The same for the study of prefixes, whose names are those of a probe's visible view."""
    expected = dict(_joint("visible.", arrays)) | {"visible.grammar.transitions": (2, labels, labels + 1, labels + 1)}
    if "visible.correction.scale" in arrays:
        inputs = input_size(expected["visible.joint.whitening"][0], labels)
        expected |= {"visible.correction.scale": (), "visible.correction.weights": (PREFIX_BANDS, inputs, labels)}
    return _defect_among(arrays, expected, model, labels, PREFIX_BANDS)


def _defect_among(
    arrays: Arrays, expected: Mapping[str, Shape], model: ModelRecord, labels: int, bands: int
) -> str | None:
    if odd := sorted(set(expected) ^ set(arrays)):
        return f"its files do not hold the expected tensors ({odd[0][:60]!r})"
    bounds = {"heads": model.layers * model.heads, "cells": (labels + len(NO_ARC_KINDS)) * bands}
    for name, shape in expected.items():
        array = arrays[name]
        field = name.rpartition(".")[2]
        if field == "heads" and array.size not in range(1, MAX_HEADS + 1):
            return f"the tensor {name} has an impossible size"
        if array.shape != shape or array.dtype.name not in _TYPES.get(field, ["float32"]):
            return f"the labels and heads in its record do not match the tensor {name}"
        if array.size and not _in_range(name, array, bounds.get(field)):
            return f"the tensor {name} holds an impossible value"
        if field == "ranks" and (array >= len(arrays[name.removesuffix("ranks") + "whitening"])).any():
            return f"the tensor {name} holds an impossible value"
        if name.startswith("targets."):
            most = bounds["heads"] - 1 if field == "nearest" else 1
            if ((array < 0) | (array > most)).any():
                return f"the tensor {name} holds an impossible value"
    return None


def _in_range(name: str, array: np.ndarray, index_below: int | None) -> bool:
    wide = array.astype(np.float32) if array.itemsize == 2 else array  # numpy compares 16-bit numbers slowly
    least, most = float(wide.min()), float(wide.max())
    if not -_LARGEST < least <= most < _LARGEST or (array.dtype in (np.int32, np.int64) and least < 0):
        return False
    if index_below is not None:
        return most < index_below and len(set(array.tolist())) == len(array)
    return most > 0 if name.endswith("densities.counts") else least > 0 or not name.endswith(_POSITIVE)
