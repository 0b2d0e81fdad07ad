"""All that a probe holds. Its arrays go by their stored names, such as `visible.maps.binary.bits`."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int

from ipbp_core.corpus.hashes import SentenceHashes
from ipbp_core.names import MEASURES, ORIENTATIONS, OrientationName
from ipbp_core.record import ProbeRecord
from ipbp_core.tables.measures import Information, Maps, Measure, Measures
from ipbp_core.tables.single_heads import SELECTING_MEASURES, Densities, HeadTables
from ipbp_core.tables.targets import Targets
from ipbp_core.text.conventions import Conventions

Arrays = Mapping[str, np.ndarray]


def prefix_of(orientation: OrientationName) -> str:
    return "" if orientation == "original" else f"{orientation}."


def map_groups(treebanks: int) -> list[str]:
    return ["maps", *(f"treebanks.{index}" for index in range(treebanks))]


def grouped(arrays: Arrays) -> dict[str, dict[str, np.ndarray]]:
    """By all of a name up to its last dot, and then by the rest."""
    groups = defaultdict[str, dict[str, np.ndarray]](dict)
    for name, array in arrays.items():
        group, _, own = name.rpartition(".")
        groups[group][own] = array
    return dict(groups)


def named(group: str, holder: object) -> dict[str, np.ndarray]:
    """Those of an object's fields that are arrays."""
    return {f"{group}.{name}": each for name, each in vars(holder).items() if isinstance(each, np.ndarray)}


def arrays_of_heads(orientation: OrientationName, heads: HeadTables) -> dict[str, np.ndarray]:
    prefix = prefix_of(orientation)
    arrays = named(f"{prefix}densities", heads.densities)
    for name in ("low", "step"):
        arrays[f"{prefix}grid.{name}"] = arrays.pop(f"{prefix}densities.{name}")
    for name, measure in heads.information.items():
        arrays |= named(f"{prefix}information.{name}", measure)
    return arrays


def arrays_of_maps(maps: Mapping[OrientationName, Maps]) -> dict[str, np.ndarray]:
    arrays: dict[str, np.ndarray] = {}
    for orientation, own in maps.items():
        for group, measures in zip(map_groups(len(own.by_treebank)), (own.whole, *own.by_treebank), strict=True):
            for name, measure in measures.items():
                arrays |= named(f"{prefix_of(orientation)}{group}.{name}", measure)
    return arrays


@dataclass(frozen=True)
class ProbeData:
    """It is what a fit gives, and what the store writes and reads."""

    record: ProbeRecord
    arrays: Arrays
    studies: dict[str, bytes] = field(default_factory=dict)
    """As JSON. Each is decoded when it is asked for, so that a damaged one leaves the rest of the probe usable."""
    head_means: tuple[Float[np.ndarray, "head value"], ...] = ()
    """Each head's mean output over the treebank, for each layer that attends. Like the next two and `targets`, it is a
    part that a stored probe may lack, and that a refit adds."""
    conventions: dict[str, Conventions] = field(default_factory=dict)
    """How the treebanks split words, by language."""
    sentence_hashes: SentenceHashes | None = None
    """By which the probe knows its training sentences."""
    fit_id: str | None = None
    """What tells the stored fit from any other. It is None until the fit is saved."""
    seen_at: Mapping[Path, Mapping[str, bytes]] = field(default_factory=dict)
    """Its studies as they were when it was last read from, or saved to, each path. A save adds only what is new."""
    replacing: frozenset[str] = frozenset()
    """The studies that the user asked to take the place of any of their kind, even a fuller one."""

    @cached_property
    def groups(self) -> dict[str, dict[str, np.ndarray]]:
        return grouped(self.arrays)

    @property
    def positions(self) -> Int[np.ndarray, "place cls"]:
        """The counts of the position-only control."""
        return self.arrays["positions"]

    @property
    def targets(self) -> Targets | None:
        return Targets(**self.groups["targets"]) if "targets" in self.groups else None

    def heads(self, orientation: OrientationName) -> HeadTables:
        """Check a user's choice with `ProbeRecord.require_orientation` first, which gives the reason for a refusal."""
        prefix, groups = prefix_of(orientation), self.groups
        return HeadTables(
            Densities(**groups[f"{prefix}grid"], **groups[f"{prefix}densities"]),
            {name: Information(**groups[f"{prefix}information.{name}"]) for name in SELECTING_MEASURES},
        )

    @cached_property
    def maps(self) -> dict[OrientationName, Maps]:
        def measures(group: str) -> Measures:
            return {name: Measure(**parts) for name in MEASURES if (parts := self.groups.get(f"{group}.{name}"))}

        def under(orientation: OrientationName) -> Maps:
            whole, *apart = (measures(prefix_of(orientation) + x) for x in map_groups(len(self.record.treebanks)))
            return Maps(whole, tuple(apart))

        return {each: under(each) for each in ORIENTATIONS if each != "visible" or self.record.visible}

    @property
    def checksum(self) -> str:
        """SHA-256 of the joint densities' counts and means. It tells one fit from another of the same model."""
        return hashlib.sha256(self.arrays["joint.counts"].tobytes() + self.arrays["joint.means"].tobytes()).hexdigest()
