"""Bringing what an earlier release stored up to today's form, in memory, as it is read. Its files stay as they are.

Each step fills in what the content lacks, and leaves today's content as it is. The version's number is no guide by
itself, since a release that saved a probe of version 1 again stamped it 2 and changed little else. A step passes over
what has the wrong type, because validation then names the damage.

What only the model could give stays absent until a refit: visible scores, where attention goes, the conventions for
splitting words, the training sentences' hashes, the maps' errors, `matched`, most measures of transposed scores,
refined pooling, the tagger and the labels' probabilities.
A probe of version 1 also keeps the estimator that it was fitted with, which today's types can hold: summaries with
no cues, and a whole triangular factor for each cell.
"""

from typing import Any

import numpy as np

from ipbp_core.languages import codes_in
from ipbp_core.record import FORMAT_VERSION, TreebankRecord

Stored = dict[str, Any]

READABLE_VERSIONS = range(1, FORMAT_VERSION + 1)
_SEEN_NOTE = "These are the sentences that the probe was fitted on, so the scores are those of seen text."


def migrate_record(record: Stored) -> Stored:
    """A record needs no array for this, so that listing probes reads none."""
    for step in (_with_its_reading, _with_languages, _with_seen_marked):
        record = step(record)
    return record


def migrate_arrays(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return _with_maps(_with_cues(arrays))


def _with_cues(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Version 1 summarised a word by its profile alone, which is today's summary with no cues."""
    cues = {
        f"{name.removesuffix('summary')}cues": np.zeros((*summary.shape[:1], 0), summary.dtype)
        for name, summary in arrays.items()
        if name.endswith("features.summary")
    }
    return cues | arrays


def _with_maps(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Before version 3 the maps were the poolings' own information, with no errors, and their noise lay apart."""
    if "maps.binary.bits" in arrays:
        return arrays
    migrated = {}
    for name, array in arrays.items():
        match name.split("."):
            case [*view, "information", measure, part]:
                migrated[".".join([*view, "maps", measure, part])] = array
                if measure in ("binary", "positive"):
                    migrated[name] = array
            case [*view, "noise", measure, "bits"]:
                # Its classes were shuffled across bands, so under `beyond-position` it had an entropy of its own.
                own, real = (arrays.get(".".join([*view, x, measure, "entropy"])) for x in ("noise", "information"))
                if own is not None and real is not None and array.shape == (*own.shape, 1) == (*real.shape, 1):
                    array = array[:, 0] * real / np.where(own > 0, own, np.inf)
                migrated[".".join([*view, "maps", measure, "noise"])] = array
            case [*_, "noise", _, "entropy"]:
                pass
            case _:
                migrated[name] = array
    return migrated


def migrate_inspection(inspection: Stored, fitted_on: TreebankRecord | None = None) -> Stored:
    """An evaluation once named no orientation under the paper's, and did not ask whether its sentences were seen.

    `fitted_on` is its probe's treebank, if the probe is still there.
    """
    match inspection:
        case {"evaluation": dict(evaluation)}:
            named = evaluation | {"orientation": evaluation.get("orientation") or "original"}
            return inspection | {"evaluation": _marked_if_seen(named, dict(fitted_on) if fitted_on else None)}
    return inspection


def migrate_sweep(sweep: Stored) -> Stored:
    """A sweep once did not ask whether its sentences were seen."""
    match sweep:
        case {"train": train, "held_out": held_out}:
            return {"seen": _same_treebank(held_out, train)} | sweep
    return sweep


def _with_its_reading(record: Stored) -> Stored:
    """A probe must be given the scores that it was fitted on, so its record says how its release read a model."""
    settings, model = record.get("settings"), record.get("model")
    if not isinstance(settings, dict) or not isinstance(model, dict):
        return record
    # Version 1 counted a bare space as a piece of the next word, and left out a position bias that comes with the
    # mask. Saving such a probe again as version 2 wrote down the first of these, which now tells of both.
    is_first = settings.get("spaces_in_words", record["format_version"] == 1)
    return record | {
        "settings": {"spaces_in_words": is_first, "ignores_mask": True} | settings,
        "model": {"ignores_mask_bias": is_first} | model,
    }


def _with_languages(record: Stored) -> Stored:
    """Version 1 has only the language as the user typed it."""
    if not isinstance(language := record.get("language"), str):
        return record
    return {"languages": codes_in(language)} | record


def _with_seen_marked(record: Stored) -> Stored:
    """A probe that was scored on its own training file called those scores held out."""

    def marked(fitted: Any) -> Any:
        match fitted:
            case {"held_out": {"from_training": False} as held_out}:
                return fitted | {"held_out": _marked_if_seen(held_out, record.get("treebank"))}
        return fitted

    migrated: Stored = marked(record)
    return migrated | {"visible": marked(record.get("visible"))}


def _marked_if_seen(scores: Stored, fitted_on: object) -> Stored:
    if "seen" in scores or not _same_treebank(scores.get("treebank"), fitted_on):
        return scores
    return scores | {"seen": True, "seen_sentences": scores["treebank"].get("sentences"), "notes": [_SEEN_NOTE]}


def _same_treebank(one: object, other: object) -> bool:
    """One file has two checksums if the fit dropped its labels' subtypes, so its name may stand in."""
    if not isinstance(one, dict) or not isinstance(other, dict):
        return False
    same = {name for name in ("sentences", "words", "checksum", "name") if one.get(name) == other.get(name)}
    return same > {"sentences", "words"}
