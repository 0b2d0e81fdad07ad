"""Bringing a probe of an earlier format version up to today's as it is read. Its files are left as they are."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ipbp_core.record import FORMAT_VERSION

Stored = dict[str, Any]


@dataclass(frozen=True)
class Upgrade:
    """The step from one version to the next. A record is upgraded by itself, since listing probes reads no tensor."""

    record: Callable[[Stored], Stored]
    tensors: Callable[[Stored], Stored]


def _with_spaces_in_words(record: Stored) -> Stored:
    """Version 1 was fitted with bare spaces among its words' pieces, so it goes on reading them."""
    if not isinstance(settings := record.get("settings"), dict):
        return record  # validation names the damage
    return record | {"settings": settings | {"spaces_in_words": True}}


def _with_no_cues(tensors: Stored) -> Stored:
    """Version 1 summarises a word by its profile alone. Its cells' shapes are triangular, and stay so."""
    return tensors | {
        f"{name.removesuffix('summary')}cues": summary.new_zeros(*summary.shape[:1], 0)
        for name, summary in tensors.items()
        if name.endswith("features.summary")
    }


UPGRADES: dict[int, Upgrade] = {1: Upgrade(record=_with_spaces_in_words, tensors=_with_no_cues)}
"""By the version that each starts from. An optional part or field that older probes lack needs no new version."""


def upgrades_from(version: object) -> list[Upgrade] | None:
    """The steps up to today's version, in order; None if there is no way from this one."""
    if version not in (FORMAT_VERSION, *UPGRADES) or not isinstance(version, int | float):
        return None
    return [UPGRADES[each] for each in range(int(version), FORMAT_VERSION)]
