"""Estimates to the arrays that a probe stores, and back. The two share their memory."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ipbp_core.estimation.correction import Correction
from ipbp_core.estimation.correlations import Discriminant
from ipbp_core.estimation.estimates import Dialects, Estimates, Refinement, SingleHeads, ViewEstimates
from ipbp_core.estimation.features import Features
from ipbp_core.estimation.joint import JointDensities, LowRankShapes, TriangularShapes
from ipbp_core.estimation.prefixes import PrefixEstimates
from ipbp_core.estimation.tagger import Tagger
from ipbp_core.names import ROOT_LABEL, OrientationName
from ipbp_core.scores import View
from ipbp_core.tables.layout import PREFIX_BANDS
from ipbp_core.tables.probe_data import Arrays, ProbeData, arrays_of_heads, grouped, prefix_of

_Groups = Mapping[str, Arrays]


def arrays_of(estimates: Estimates) -> dict[str, np.ndarray]:
    arrays = arrays_of_heads("transposed", estimates.transposed)
    for whole in filter(None, (estimates, estimates.visible)):
        orientation = whole.view.orientation
        arrays |= arrays_of_heads(orientation, whole)
        arrays |= _arrays(prefix_of(orientation), whole.joint, whole.refinement, whole.tagger)
    return arrays


def prefix_arrays(estimates: PrefixEstimates) -> dict[str, np.ndarray]:
    """What the study of prefixes keeps. Its names are those of a probe's visible view."""
    return _arrays("visible.", estimates.joint, estimates.refinement, None)


def _arrays(
    prefix: str, joint: JointDensities, refinement: Refinement | None, tagger: Tagger | None
) -> dict[str, np.ndarray]:
    holders: list[tuple[str, object]] = [("joint", joint), ("joint", joint.shapes), ("features", joint.features)]
    if refinement:
        holders += [("grammar", refinement), ("correction", refinement.correction)]
    for group, own in (("dialects", refinement.dialects if refinement else None), ("tagger", tagger)):
        holders += [(group, own), (group, own.discriminant)] if own else []
    tensors = {
        f"{group}.{name}": part
        for group, holder in holders
        for name, part in (vars(holder) if holder else {}).items()
        if isinstance(part, Tensor)
    }
    return {prefix + name: tensor.cpu().contiguous().numpy() for name, tensor in tensors.items()}


def _tensors(groups: _Groups, group: str) -> dict[str, Any]:
    return {name: torch.from_numpy(x) for name, x in groups.get(group, {}).items()}


def estimates_of(data: ProbeData) -> Estimates:
    record, groups = data.record, data.groups

    def single(orientation: OrientationName) -> SingleHeads:
        return SingleHeads(**vars(data.heads(orientation)), view=View(orientation, record.settings.scores == "centred"))

    def whole(orientation: OrientationName) -> ViewEstimates:
        prefix, tagger = prefix_of(orientation), None
        if record.tagset:
            own = _tensors(groups, f"{prefix}tagger")
            tagger = Tagger(record.tagset, _discriminant(own), own["counts"])
        refinement = _refinement(prefix, groups, record.label_names) if f"{prefix}grammar" in groups else None
        joint = _joint(prefix, groups)
        return ViewEstimates(**vars(single(orientation)), joint=joint, refinement=refinement, tagger=tagger)

    visible = whole("visible") if record.visible else None
    return Estimates(**vars(whole("original")), transposed=single("transposed"), visible=visible)


def prefix_parts(arrays: Arrays, labels: Sequence[str]) -> tuple[JointDensities, Refinement]:
    groups = grouped(arrays)
    return replace(_joint("visible.", groups), bands=PREFIX_BANDS), _refinement("visible.", groups, labels)


def _joint(prefix: str, groups: _Groups) -> JointDensities:
    described = _tensors(groups, f"{prefix}features")
    own = _tensors(groups, f"{prefix}joint")
    kind = LowRankShapes if "ranks" in own else TriangularShapes
    shapes = kind(**{field.name: own.pop(field.name) for field in fields(kind)})
    return JointDensities(Features(**described, visible=bool(prefix)), **own, shapes=shapes)


def _refinement(prefix: str, groups: _Groups, labels: Sequence[str]) -> Refinement:
    correction = Correction(**own) if (own := _tensors(groups, f"{prefix}correction")) else None
    dialects = (
        Dialects(_discriminant(own), own["transitions"]) if (own := _tensors(groups, f"{prefix}dialects")) else None
    )
    transitions = _tensors(groups, f"{prefix}grammar")["transitions"]
    return Refinement(labels.index(ROOT_LABEL), transitions, correction, dialects)


def _discriminant(own: Mapping[str, Tensor]) -> Discriminant:
    return Discriminant(own["weights"].float(), own["biases"])
