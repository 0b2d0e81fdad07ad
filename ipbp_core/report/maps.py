"""The report's heatmaps of labels by heads."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from markupsafe import Markup

from ipbp_core.analysis.heads import MutualInformation
from ipbp_core.analysis.overview import Overview
from ipbp_core.analysis.use import misfit
from ipbp_core.errors import NotFoundError, ProbeError
from ipbp_core.export.charts import draw_heatmap
from ipbp_core.export.svg import to_svg
from ipbp_core.names import EVERY_TREEBANK, LOOKING, RARE_BELOW
from ipbp_core.probe import Probe
from ipbp_core.studies.use.result import UseStudy


@dataclass(frozen=True)
class Map:
    title: str
    caption: str
    svg: Markup
    folded: bool = False
    """Whether the reader opens it with a click."""


def maps_of(probe: Probe, overview: Overview) -> list[Map]:
    """The open maps have the common labels alone, since `root` and rare labels would set the scale."""
    record = probe.record
    # Left to the default, an older probe also gives the maps that it has in only one direction.
    orientation = None if overview.orientation == record.map_orientation else overview.orientation
    read = partial(probe.mutual_information, orientation=orientation)
    binary = read()
    common = overview.common_labels or record.label_names
    about = (
        "How much one head’s score tells about whether a pair of words has the label, as a share of the uncertainty "
        "about that."
    )
    maps = [_information("Information, by label and head", about, binary, common)]
    if "matched" in binary.measures:
        caption = (
            "How well a head tells the label’s arcs from unrelated pairs with the same two word classes at the same "
            "distance, from 0 bits to 1. A head that fades here mostly follows word class or position."
        )
        maps.append(_information("Against look-alikes", caption, read("matched"), common))
    if "beyond-position" in binary.measures:
        caption = "The first map, once the words’ distance and order are known. A head that fades follows position."
        beyond = _information("Beyond word order", caption, read("beyond-position"), common)
        maps.append(replace(beyond, folded="matched" in binary.measures))
    if record.treebanks and (orientation != "transposed" or binary.errors):  # an older probe lacks these transposed
        everywhere = read(treebank=EVERY_TREEBANK)
        caption = "Each head’s lowest information in any treebank that has enough examples of the label."
        maps.append(_information("In every treebank", caption, everywhere, common))
    with suppress(NotFoundError, ProbeError):  # the section on studies says why there is none
        if not misfit(use := probe.use_study(), record):
            maps += _use(use, common)
    if others := [label for label in binary.labels if label not in common]:
        maps.append(replace(_information("Information for the other labels", about, binary, others), folded=True))
    return sorted(maps, key=lambda each: each.folded)


def _information(title: str, caption: str, information: MutualInformation, labels: Sequence[str]) -> Map:
    rows = [information.labels.index(label) for label in labels]
    table = np.array(information.values, dtype=float)[rows]
    if np.isnan(table).any():
        caption += " A grey row has no value, for lack of examples or of uncertainty."
    if information.noise_floor:
        floors = np.array(information.noise_floor, dtype=float)[rows]
        table[table <= floors[:, None, None]] = np.nan
        caption += " A grey cell tells no more than the best head does when the labels are shuffled."
    elif not information.treebank:
        caption += " This probe has no shuffled-label control, so faint cells may be noise."
    directions = None
    if information.orientation == "either":
        directions = np.array(information.directions)[rows].tolist()
    else:
        caption += f" Each head is read as it looks {LOOKING[information.orientation]}."
    unit, rare = information.unit.capitalize(), set(information.rare)
    return _map(title, caption, table, unit, labels, rare, information.layer_numbers, directions)


def _use(study: UseStudy, common: Sequence[str]) -> list[Map]:
    """Use spans many powers of ten between labels, so each row has a scale of its own."""
    labels = [label for label in common if label in study.labels]
    if not labels:
        return []
    table = np.array(study.values)[[study.labels.index(label) for label in labels]]
    shares = table / table.max((1, 2), keepdims=True).clip(min=1e-30)
    caption = (
        "An estimate of how far the model’s predictions move when a label’s arcs are cut in one head. Each row is "
        "scaled to its most used head."
    )
    rare = {label for label, arcs in zip(study.labels, study.arcs, strict=True) if arcs < RARE_BELOW}
    return [
        _map(
            "Use, by label and head",
            caption,
            shares,
            "Share of the row’s largest",
            labels,
            rare,
            study.model.layer_numbers,
        )
    ]


def _map(
    title: str,
    caption: str,
    table: np.ndarray,
    unit: str,
    labels: Sequence[str],
    rare: set[str],
    layers: Sequence[int],
    directions: list[list[list[str]]] | None = None,
) -> Map:
    if rare.intersection(labels):
        caption += " A label with † has too few examples to rely on."
    names = [f"{label} †" if label in rare else label for label in labels]
    drawing = draw_heatmap(table.tolist(), names, unit, layer_numbers=layers, directions=directions)
    return Map(title, caption, Markup(to_svg([drawing])))  # it escapes the names
