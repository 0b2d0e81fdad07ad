"""A probe's tensors, part by part. Their names, shapes and types are the stored format."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import product
from math import comb
from typing import Any, Protocol

import torch
from torch import Tensor

from ipbp_core.corpus.groups import GROUPS
from ipbp_core.estimation.classes import NO_ARC_KINDS
from ipbp_core.estimation.correction import Correction, input_size
from ipbp_core.estimation.correlations import Discriminant
from ipbp_core.estimation.densities import BINS, Densities, Grid
from ipbp_core.estimation.estimates import (
    SELECTING_MEASURES,
    Dialects,
    Estimates,
    ProbeData,
    Refinement,
    SingleHeads,
    ViewEstimates,
)
from ipbp_core.estimation.features import MAX_HEADS, PARTS, Features
from ipbp_core.estimation.information import Information
from ipbp_core.estimation.joint import JointDensities, LowRankShapes, TriangularShapes
from ipbp_core.estimation.maps import Maps, Measures
from ipbp_core.estimation.measures import Measure
from ipbp_core.estimation.prefixes import PREFIX_BANDS, PrefixEstimates
from ipbp_core.estimation.tagger import Tagger
from ipbp_core.estimation.targets import NEAREST, OFFSETS, PARTS_OF_SPEECH, SPECIAL, Targets
from ipbp_core.model_record import ModelRecord
from ipbp_core.names import MEASURES, NO_ARC, ORIENTATIONS, ROOT_LABEL, MeasureName, OrientationName
from ipbp_core.pooling.position import PLACES
from ipbp_core.record import ProbeRecord
from ipbp_core.scores import BANDS, View
from ipbp_core.store.files import DENSITIES_FILE, JOINT_FILE, REFINED_FILE, VISIBLE_FILE

Tensors = Mapping[str, Tensor]
Shapes = Iterator[tuple[str, tuple[int, ...]]]

_LARGEST = 1e15
_TYPES = {
    "log_mass": [torch.float16],
    **{name: [torch.int8] for name in ("triangles", "directions", "own")},
    **{name: [torch.bfloat16, torch.float32] for name in ("cues", "summary")},
    **{name: [torch.int64] for name in ("counts", "overflows", "positions", "cells", "heads", "nearest", "ranks")},
    **{name: [torch.bfloat16] for name in ("errors", "deviations")},
    **{name: [torch.int64] for name in ("groups", "contrasts")},
    "transitions": [torch.int64, torch.int32],
    "weights": [torch.float16, torch.bfloat16],
}
_OF_EVERY_MEASURE = (".bits", ".entropy")
_POSITIVE = ("step", "spread", "diagonals", "scales", "variances", "joint.counts")


class Part(Protocol):
    def tensors(self, data: ProbeData) -> Tensors: ...

    def shapes(self, record: ProbeRecord, tensors: Tensors) -> Shapes:
        """The name and shape of each tensor that the part must have, given the record and the sizes that are free."""
        ...


class _Positions:
    def tensors(self, data: ProbeData) -> Tensors:
        return {"positions": data.positions}

    def shapes(self, record: ProbeRecord, tensors: Tensors) -> Shapes:
        yield "positions", (PLACES, len(record.labels) + 1)


class _Targets:
    """It is optional, since only a pass over the treebank can give it."""

    def tensors(self, data: ProbeData) -> Tensors:
        return {f"targets.{name}": tensor for name, tensor in vars(data.targets).items()} if data.targets else {}

    def shapes(self, record: ProbeRecord, tensors: Tensors) -> Shapes:
        if "targets.offsets" in tensors:
            heads = record.model.layers * record.model.heads
            columns = {"offsets": OFFSETS, "parts_of_speech": PARTS_OF_SPEECH, "special": SPECIAL}
            yield from ((f"targets.{name}", (heads + 1, len(each))) for name, each in columns.items())
            yield from ((f"targets.{name}", (heads, min(NEAREST, heads - 1))) for name in ("nearest", "overlaps"))

    def build(self, tensors: Tensors) -> Targets | None:
        fields = {key.removeprefix("targets."): x for key, x in tensors.items() if key.startswith("targets.")}
        return Targets(**fields) if fields else None


@dataclass(frozen=True)
class _OfOrientation:
    orientation: OrientationName

    @property
    def prefix(self) -> str:
        return "" if self.orientation == "original" else f"{self.orientation}."

    def _whole(self, data: ProbeData) -> ViewEstimates:
        estimates = data.estimates.under(self.orientation)
        assert isinstance(estimates, ViewEstimates)
        return estimates

    def _named(self, group: str, value: object) -> dict[str, Tensor]:
        tensors = {name: part for name, part in vars(value).items() if isinstance(part, Tensor)}
        return {f"{self.prefix}{group}.{name}": tensor.contiguous().clone() for name, tensor in tensors.items()}

    def _fields(self, group: str, tensors: Tensors) -> dict[str, Any]:
        return {
            key.rpartition(".")[2]: x for key, x in tensors.items() if key.rpartition(".")[0] == self.prefix + group
        }

    def _measure_shapes(self, group: str, measure: MeasureName, record: ProbeRecord) -> dict[str, tuple[int, ...]]:
        """Of all that the measure may have."""
        labels, heads = len(record.labels), record.model.layers * record.model.heads
        rows = {"all": 1, "positive": labels, "matched": labels}.get(measure, labels + 1)
        by_head = {"bits": (rows, heads), "errors": (2, rows, heads), "deviations": (GROUPS, rows, heads)}
        return {f"{self.prefix}{group}.{measure}.{x.name}": by_head.get(x.name, (rows,)) for x in fields(Measure)}


class _SingleHeads(_OfOrientation):
    def tensors(self, data: ProbeData) -> Tensors:
        heads = data.estimates.under(self.orientation)
        tensors = self._named("densities", heads.densities) | self._named("grid", heads.densities.grid)
        for name, measure in heads.information.items():
            tensors |= self._named(f"information.{name}", measure)
        return tensors

    def shapes(self, record: ProbeRecord, tensors: Tensors) -> Shapes:
        classes = len(record.labels) + 1
        heads = record.model.layers * record.model.heads
        yield from ((self.prefix + name, (heads,)) for name in ("grid.low", "grid.step", "densities.overflows"))
        yield f"{self.prefix}densities.log_mass", (classes, heads, BINS)
        yield f"{self.prefix}densities.bandwidths", (classes, heads)
        yield f"{self.prefix}densities.counts", (classes,)
        for measure in SELECTING_MEASURES:
            shapes = self._measure_shapes("information", measure, record)
            yield from ((name, shape) for name, shape in shapes.items() if name.endswith(_OF_EVERY_MEASURE))

    def build(self, record: ProbeRecord, tensors: Tensors) -> SingleHeads:
        return SingleHeads(
            View(self.orientation, record.settings.scores == "centred"),
            Densities(Grid(**self._fields("grid", tensors)), **self._fields("densities", tensors)),
            {name: Information(**self._fields(f"information.{name}", tensors)) for name in SELECTING_MEASURES},
        )


class _Maps(_OfOrientation):
    """Which measures there are, and which parts they have, depends on the fit."""

    def _groups(self, record: ProbeRecord) -> list[str]:
        return ["maps", *(f"treebanks.{index}" for index in range(len(record.treebanks)))]

    def tensors(self, data: ProbeData) -> Tensors:
        maps = data.maps[self.orientation]
        tensors: dict[str, Tensor] = {}
        for group, measures in zip(self._groups(data.record), (maps.whole, *maps.by_treebank), strict=True):
            for name, measure in measures.items():
                tensors |= self._named(f"{group}.{name}", measure)
        return tensors

    def shapes(self, record: ProbeRecord, tensors: Tensors) -> Shapes:
        for group, measure in product(self._groups(record), MEASURES):
            shapes = self._measure_shapes(group, measure, record)
            if shapes.keys() & tensors.keys() or (group == "maps" and measure in SELECTING_MEASURES):
                yield from ((x, shape) for x, shape in shapes.items() if x in tensors or x.endswith(_OF_EVERY_MEASURE))

    def build(self, record: ProbeRecord, tensors: Tensors) -> Maps:
        def measures(group: str) -> Measures:
            own = {key: x for key, x in tensors.items() if key.startswith(f"{self.prefix}{group}.")}
            return {name: Measure(**parts) for name in MEASURES if (parts := self._fields(f"{group}.{name}", own))}

        whole, *by_treebank = map(measures, self._groups(record))
        return Maps(whole, tuple(by_treebank))


class _Joint(_OfOrientation):
    def tensors(self, data: ProbeData) -> Tensors:
        return self.of(self._whole(data).joint)

    def of(self, joint: JointDensities) -> dict[str, Tensor]:
        tensors = self._named("joint", joint) | self._named("joint", joint.shapes)
        tensors |= self._named("features", joint.features)
        for name in (f"{self.prefix}features.cues", f"{self.prefix}features.summary"):
            if torch.equal(narrow := tensors[name].bfloat16(), tensors[name]):
                tensors[name] = narrow
        return tensors

    def shapes(self, record: ProbeRecord | None, tensors: Tensors) -> Shapes:
        def axis(name: str, which: int = -1) -> int:
            tensor = tensors.get(self.prefix + name)
            return tensor.shape[which] if tensor is not None and tensor.ndim else 0

        visible = self.orientation == "visible"
        kept, cues, summary, cells = map(axis, ("features.heads", "features.cues", "features.summary", "joint.cells"))
        profile = kept * min(axis("features.cues", 0) // max(kept, 1), PARTS[visible])
        description = profile + kept * cues
        size = (kept if visible else 2 * kept) + 2 * summary
        yield from ((f"{self.prefix}features.{name}", (kept,)) for name in ("heads", "centre", "spread"))
        yield f"{self.prefix}features.cues", (profile, cues)
        yield f"{self.prefix}features.profile_centre", (description,)
        yield f"{self.prefix}features.summary", (description, summary)
        yield f"{self.prefix}joint.whitening", (size, size)
        yield from ((f"{self.prefix}joint.{name}", (cells,)) for name in ("cells", "counts"))
        yield f"{self.prefix}joint.means", (cells, size)
        if (ranks := tensors.get(f"{self.prefix}joint.ranks")) is None:
            yield from ((f"{self.prefix}joint.{name}", (cells, size)) for name in ("diagonals", "row_scales"))
            yield f"{self.prefix}joint.triangles", (cells, comb(size, 2))
        else:
            directions = int(ranks.long().clamp(0, size).sum())
            yield from ((f"{self.prefix}joint.{name}", (cells,)) for name in ("scales", "ranks"))
            yield f"{self.prefix}joint.variances", (directions,)
            yield f"{self.prefix}joint.directions", (directions, size)

    def build(self, tensors: Tensors) -> JointDensities:
        described = self._fields("features", tensors)
        described |= {name: described[name].float() for name in ("cues", "summary")}
        own = self._fields("joint", tensors)
        kind = LowRankShapes if "ranks" in own else TriangularShapes
        shapes = kind(**{field.name: own.pop(field.name) for field in fields(kind)})
        return JointDensities(Features(**described, visible=self.orientation == "visible"), **own, shapes=shapes)


class _Refined(_OfOrientation):
    """The grammar, the correction and the tagger. The record says which it has, but a small fit has no correction."""

    def tensors(self, data: ProbeData) -> Tensors:
        whole = self._whole(data)
        tensors: dict[str, Tensor] = {}
        if refinement := whole.refinement:
            tensors |= self._named("grammar", refinement)
            tensors |= self._named("correction", refinement.correction) if refinement.correction else {}
            if dialects := refinement.dialects:
                tensors |= self._named("dialects", dialects) | self._named("dialects", dialects.discriminant)
                tensors[f"{self.prefix}dialects.weights"] = dialects.discriminant.weights.bfloat16().contiguous()
        if tagger := whole.tagger:
            tensors |= self._named("tagger", tagger) | self._named("tagger", tagger.discriminant)
            tensors[f"{self.prefix}tagger.weights"] = tagger.discriminant.weights.bfloat16().contiguous()
        return tensors

    def shapes(self, record: ProbeRecord, tensors: Tensors) -> Shapes:
        joint = dict(_Joint(self.orientation).shapes(record, tensors))
        labels = len(record.labels)
        if record.pooling == "refined":
            yield f"{self.prefix}grammar.transitions", (2, labels, labels + 1, labels + 1)
            described = joint[f"{self.prefix}features.profile_centre"]
            several = tensors[key].numel() if (key := f"{self.prefix}dialects.biases") in tensors else 0
            if several:
                yield key, (several,)
                yield f"{self.prefix}dialects.weights", (*described, several)
                yield f"{self.prefix}dialects.transitions", (several, 2, labels, labels + 1, labels + 1)
            if f"{self.prefix}correction.scale" in tensors:
                inputs = input_size(joint[f"{self.prefix}joint.whitening"][0], labels)
                yield f"{self.prefix}correction.scale", ()
                yield f"{self.prefix}correction.weights", (BANDS, inputs, labels)
                if several:
                    yield f"{self.prefix}correction.own_steps", (inputs + BANDS,)
                    yield f"{self.prefix}correction.own", (several, inputs + BANDS, labels)
        if tagset := record.tagset:
            yield f"{self.prefix}tagger.weights", (*joint[f"{self.prefix}features.profile_centre"], tagset.size)
            yield f"{self.prefix}tagger.biases", (tagset.size,)
            yield f"{self.prefix}tagger.counts", (labels, tagset.size)

    def build(self, record: ProbeRecord, tensors: Tensors) -> dict[str, Any]:
        """The fields of `ViewEstimates`."""
        parts: dict[str, Any] = {}
        if grammar := self._fields("grammar", tensors):
            correction = Correction(**own) if (own := self._fields("correction", tensors)) else None
            dialects = None
            if own := self._fields("dialects", tensors):
                dialects = Dialects(Discriminant(own["weights"].float(), own["biases"]), own["transitions"])
            root = record.label_names.index(ROOT_LABEL)
            parts["refinement"] = Refinement(root, grammar["transitions"], correction, dialects)
        if record.tagset:
            own = self._fields("tagger", tensors)
            parts["tagger"] = Tagger(record.tagset, Discriminant(own["weights"].float(), own["biases"]), own["counts"])
        return parts


def parts_by_file(record: ProbeRecord) -> dict[str, list[Part]]:
    """The tensor files that a probe with this record has, and what is in each."""
    files: dict[str, list[Part]] = {
        DENSITIES_FILE: [_Positions(), _SingleHeads("original"), _SingleHeads("transposed"), _Targets()],
        JOINT_FILE: [_Joint("original")],
    }
    files[DENSITIES_FILE] += [_Maps("original"), _Maps("transposed")]
    if record.visible:
        files[VISIBLE_FILE] = [_SingleHeads("visible"), _Maps("visible"), _Joint("visible")]
    if record.pooling == "refined" or record.tagset:
        files[REFINED_FILE] = [_Refined("original"), *([_Refined("visible")] if record.visible else [])]
    return files


def assemble(record: ProbeRecord, tensors: Tensors, studies: dict[str, bytes]) -> ProbeData:
    """The tensors must have passed the check of integrity."""

    def whole(orientation: OrientationName) -> ViewEstimates:
        heads = _SingleHeads(orientation).build(record, tensors)
        refined = _Refined(orientation).build(record, tensors)
        return ViewEstimates(**vars(heads), joint=_Joint(orientation).build(tensors), **refined)

    estimates = Estimates(
        **vars(whole("original")),
        transposed=_SingleHeads("transposed").build(record, tensors),
        visible=whole("visible") if record.visible else None,
    )
    maps = {x: _Maps(x).build(record, tensors) for x in ORIENTATIONS if x != "visible" or record.visible}
    return ProbeData(record, estimates, maps, tensors["positions"], studies, _Targets().build(tensors))


def defect(record: ProbeRecord, tensors: Mapping[str, Tensor]) -> str | None:
    """The first thing that no fit could have written."""
    names = record.label_names
    if ROOT_LABEL not in names or NO_ARC in names or len(set(names)) < len(names):
        return "its labels repeat, or lack `root`"
    parts = [part for own in parts_by_file(record).values() for part in own]
    expected = {name: shape for part in parts for name, shape in part.shapes(record, tensors)}
    return _defect_among(tensors, expected, record.model, len(names), BANDS)


def prefix_tensors(estimates: PrefixEstimates) -> Tensors:
    """What the study of prefixes keeps. Its names are those of a probe's visible view."""
    part, refinement = _Joint("visible"), estimates.refinement
    correction = part._named("correction", refinement.correction) if refinement.correction else {}
    return part.of(estimates.joint) | part._named("grammar", refinement) | correction


def prefix_parts(tensors: Tensors, model: ModelRecord, labels: Sequence[str]) -> tuple[JointDensities, Refinement]:
    """It raises a `ValueError` for what no study could have written."""
    part, count = _Joint("visible"), len(labels)
    expected = dict(part.shapes(None, tensors)) | {"visible.grammar.transitions": (2, count, count + 1, count + 1)}
    if correction := part._fields("correction", tensors):
        inputs = input_size(expected["visible.joint.whitening"][0], count)
        expected |= {"visible.correction.scale": (), "visible.correction.weights": (PREFIX_BANDS, inputs, count)}
    if cause := _defect_among(tensors, expected, model, count, PREFIX_BANDS):
        raise ValueError(cause)
    transitions = tensors["visible.grammar.transitions"]
    refinement = Refinement(labels.index(ROOT_LABEL), transitions, Correction(**correction) if correction else None)
    return replace(part.build(tensors), bands=PREFIX_BANDS), refinement


def _defect_among(
    tensors: Tensors, expected: Mapping[str, tuple[int, ...]], model: ModelRecord, labels: int, bands: int
) -> str | None:
    if odd := sorted(set(expected) ^ set(tensors)):
        return f"its files do not hold the expected tensors ({odd[0][:60]!r})"
    bounds = {"heads": model.layers * model.heads, "cells": (labels + len(NO_ARC_KINDS)) * bands}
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
    if not -_LARGEST < least <= most < _LARGEST or (tensor.dtype in (torch.int32, torch.int64) and least < 0):
        return False
    if index_below is not None:
        return most < index_below and len(tensor.unique()) == len(tensor)
    return most > 0 if name.endswith("densities.counts") else least > 0 or not name.endswith(_POSITIVE)
