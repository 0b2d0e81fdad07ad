"""Noting where attention goes, and what each head gives out, during a fit's own forward passes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ipbp_core.attention.alignment import PieceScores
from ipbp_core.attention.capture import listening
from ipbp_core.attention.model import AttentionModel
from ipbp_core.attention.outputs import OutputSums
from ipbp_core.attention.scorer import Scorer
from ipbp_core.compute.passes import Resumable
from ipbp_core.corpus.treebank import Example, upos_of
from ipbp_core.estimation.targets import TargetStatistics, Weighed


class Watch:
    """What a fit gathers from every sentence beside its scores."""

    def __init__(self, model: AttentionModel) -> None:
        self._model = model
        self.targets = TargetStatistics(model.layers * model.heads, causal=model.causal)
        self.outputs = OutputSums()

    @property
    def parts(self) -> dict[str, Resumable]:
        return {"targets": self.targets, "outputs": self.outputs}

    def merge(self, other: Watch) -> None:
        self.targets.merge(other.targets)
        self.outputs.merge(other.outputs)

    def scores(self, examples: Sequence[Example]) -> list[PieceScores]:
        """They come back without their weights, so that a caller that keeps them holds half as much."""
        with listening(self.outputs.add):
            captured = self._model.scores([example.words for example in examples], weights=True)
        batch = []
        for each, example in zip(captured, examples, strict=True):
            assert each.weights is not None
            batch.append(Weighed(each.weights, each.members, upos_of(example)))
        self.targets.update(batch)
        return [replace(each, weights=None) for each in captured]


def watched_sweep(
    scorer: Scorer, examples: Sequence[Example], watch: Watch | None, what: str, *kept: Resumable
) -> Iterator[tuple[list[int], list[PieceScores]]]:
    """As `Scorer.sweep`, and each group joins `watch`. A pass that has checkpoints saves that too."""
    sentences = [example.words for example in examples]
    if watch is None:
        yield from scorer.sweep(sentences, what, *kept)
        return
    if kept:
        kept = (*kept, *watch.parts.values())
    for indices in scorer.groups(sentences, what, *kept):
        yield indices, watch.scores([examples[index] for index in indices])
