"""From a pooling's arc scores to a labelled tree and each arc's probability."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TypeVar

import numpy as np
import torch
from jaxtyping import Float, Int

from ipbp_core.corpus.sentence import Tree
from ipbp_core.decoding.eisner import best_projective_trees, projective_marginals
from ipbp_core.decoding.spanning import best_spanning_tree, spanning_marginals
from ipbp_core.errors import ProbeError
from ipbp_core.names import ROOT_LABEL, DecoderName
from ipbp_core.pooling.protocol import IMPOSSIBLE, Pooling
from ipbp_core.scores import ArcScores, AttentionScores

Result = TypeVar("Result")

_CHART_CELLS = 2_000_000


@dataclass(frozen=True)
class _Decoder:
    """Both functions take a stack of tables of one size."""

    best: Callable[[np.ndarray], list[list[int]]]
    marginals: Callable[[np.ndarray], np.ndarray]


_DECODERS: dict[DecoderName, _Decoder] = {
    "eisner": _Decoder(best_projective_trees, projective_marginals),
    "mst": _Decoder(lambda stack: list(map(best_spanning_tree, stack)), spanning_marginals),
}


@dataclass(frozen=True)
class Candidates:
    """Every possible arc of a sentence, with its score and its best label."""

    scores: Float[np.ndarray, "dependent governor"]
    best_labels: Int[np.ndarray, "dependent governor"]
    labels: Sequence[str]
    leads: Float[np.ndarray, "dependent governor"] | None = None
    """How far the best label's score lies above the next one's."""
    tag_evidence: Float[np.ndarray, "word tag"] | None = None

    @classmethod
    def read(cls, batch: Sequence[AttentionScores], pooling: Pooling, labels: Sequence[str]) -> list["Candidates"]:
        return cls.of(pooling.arc_scores(batch), pooling, labels)

    @classmethod
    def of(cls, tables: Sequence[ArcScores], pooling: Pooling, labels: Sequence[str]) -> list["Candidates"]:
        """An arc to ROOT has the label `root`, and no other arc has. The whole batch leaves the device at once."""
        root = labels.index(ROOT_LABEL)
        allowed = torch.cat([arcs.flatten(0, 1) for arcs in tables])
        sizes = [arcs.shape[0] * arcs.shape[1] for arcs in tables]
        starts = np.cumsum([0, *sizes])
        to_root = np.concatenate(
            [np.arange(a, b, len(x) + 1) for a, b, x in zip(starts, starts[1:], tables, strict=False)]
        )
        rows = torch.from_numpy(to_root).to(allowed.device)
        as_root = allowed[rows, root]
        allowed[rows] = allowed[:, root] = 2 * IMPOSSIBLE
        allowed[rows, root] = as_root
        scores = pooling.over_labels(allowed).cpu().double()
        top, best = allowed.max(-1)
        leads = top - allowed.scatter_(1, best[:, None], 2 * IMPOSSIBLE).amax(-1)
        if not scores.isfinite().all():
            raise ProbeError("The probe gives these words scores that are not finite. Restore it, or fit it again.")
        parts = (each.cpu().split(sizes) for each in (scores, best, leads))
        found = ([x.view(arcs.shape[:2]).numpy() for x in own] for arcs, *own in zip(tables, *parts, strict=True))
        return [cls(one, other, labels, third) for one, other, third in found]

    def label(self, dependent: int, governor: int) -> str:
        return self.labels[int(self.best_labels[dependent - 1, governor])]

    def tree(self, governors: Sequence[int]) -> Tree:
        return Tree(tuple(governors), tuple(self.label(word, governor) for word, governor in enumerate(governors, 1)))

    def best_tree(self, decoder: DecoderName) -> Tree:
        return self.tree(best_governors([self], decoder)[0])


def best_governors(readings: Sequence[Candidates], decoder: DecoderName) -> list[list[int]]:
    return _by_length(_DECODERS[decoder].best, [each.scores for each in readings])


def arc_marginals(
    readings: Sequence[Candidates], decoder: DecoderName, temperatures: Sequence[float]
) -> list[Float[np.ndarray, "dependent governor"]]:
    """Each arc's probability over the decoder's trees, when a tree weighs exp(its score / temperature)."""
    scaled = [each.scores / temperature for each, temperature in zip(readings, temperatures, strict=True)]
    return _by_length(lambda stack: list(_DECODERS[decoder].marginals(stack).clip(0, 1)), scaled)


def _by_length(decode: Callable[[np.ndarray], list[Result]], tables: Sequence[np.ndarray]) -> list[Result]:
    """Tables of one size are decoded together, since most of a short sentence's time is Python's."""
    found: dict[int, Result] = {}
    for words, group in groupby(sorted(range(len(tables)), key=lambda at: len(tables[at])), lambda at: len(tables[at])):
        members = list(group)
        size = max(1, _CHART_CELLS // words**3)
        for part in (members[start : start + size] for start in range(0, len(members), size)):
            found |= zip(part, decode(np.stack([tables[at] for at in part])), strict=True)
    return [found[at] for at in range(len(tables))]
