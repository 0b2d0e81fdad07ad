"""Noting where attention goes during a fit's own forward passes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ipbp_core.attention.alignment import PieceScores
from ipbp_core.attention.scorer import Scorer
from ipbp_core.compute.passes import Resumable
from ipbp_core.corpus.treebank import Example
from ipbp_core.estimation.targets import UNTAGGED, TargetStatistics, Weighed


def watched_sweep(
    scorer: Scorer, examples: Sequence[Example], targets: TargetStatistics | None, what: str, *kept: Resumable
) -> Iterator[tuple[list[int], list[PieceScores]]]:
    """As `Scorer.sweep`, and each group's weights join `targets`. A pass that has checkpoints saves those too."""
    if targets and kept:
        kept = (*kept, targets)
    if targets:
        scorer = replace(scorer, weights=True)
    for indices, captured in scorer.sweep([example.words for example in examples], what, *kept):
        if targets:
            captured[:] = note_targets(targets, captured, [examples[index] for index in indices])
        yield indices, captured
        del captured  # before the next group's scores are made


def note_targets(
    targets: TargetStatistics, captured: Sequence[PieceScores], examples: Sequence[Example]
) -> list[PieceScores]:
    """The scores come back without their weights, so that a caller that keeps them holds half as much."""
    batch = []
    for each, example in zip(captured, examples, strict=True):
        assert each.weights is not None
        parts_of_speech = [tag.upos for tag in example.tags] or [UNTAGGED] * len(example.words)
        batch.append(Weighed(each.weights, each.members, parts_of_speech))
    targets.update(batch)
    return [replace(each, weights=None) for each in captured]
