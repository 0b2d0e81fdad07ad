"""Limisiewicz, Mareček and Rosa's (2020) head ensembles: the mean attention weights of a few heads for each label.

Their figures cannot be compared with these, because they also change the treebank's annotation. Finding the root
from attention to and from ROOT is ours, and so is letting only the commonest labels mark an arc.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from ipbp_core.decoding.trees import Candidates, best_governors
from ipbp_core.names import ROOT_LABEL, DecoderName
from ipbp_core.pooling.protocol import IMPOSSIBLE
from ipbp_core.scores import ArcScores, AttentionScores
from ipbp_core.studies.baselines.rivals.sample import Kept, keep_aside

_MOST_HEADS = 4
_MOST_ARCS = 1000
_ACCURACY_POWER = 5
_LABEL_COUNTS = (4, 8, 12, 16, 24)
_PRIOR_POWERS = (0, 0.25, 0.5)
_TINY = 1e-9

Search = tuple[Float[Tensor, "word head"], int]
"""The attention that one end of an arc gives to each word, and the index of the arc's other end."""


def among_words(weights: Float[Tensor, "query key head"]) -> Float[Tensor, "query key head"]:
    """Each row as shares of what it gives to words. ROOT's column is each word's share of all attention to ROOT."""
    to_words = weights[:, 1:] / weights[:, 1:].sum(1, keepdim=True).clamp(min=_TINY)
    to_root = weights[:, :1] / weights[1:, :1].sum(0).clamp(min=_TINY)
    return torch.cat([to_root, to_words], 1)


def choose_heads(searches: Sequence[Search]) -> tuple[list[int], float]:
    """Add the head that makes the mean attention peak at the right word most often, while that rises.

    The result is the heads and that accuracy.
    """
    margins = torch.cat([row[at].float() - torch.cat([row[:at], row[at + 1 :]]) for row, at in searches])
    owners = torch.repeat_interleave(torch.tensor([len(row) - 1 for row, _ in searches]))
    heads: list[int] = []
    right = -1
    while len(heads) < _MOST_HEADS:
        beaten = (margins + margins[:, heads].sum(1, keepdim=True) <= 0).float()
        found = (margins.new_zeros(len(searches), margins.shape[1]).index_add_(0, owners, beaten) == 0).sum(0)
        found[heads] = -1
        if found.max() <= right:
            break
        heads.append(int(found.argmax()))
        right = int(found.max())
    return heads, right / len(searches)


@dataclass(frozen=True)
class HeadEnsembles:
    """A pooling of `among_words` weights. Direction 0 has the dependent as the query, and direction 1 the governor.

    A label scores the weighted geometric mean of its two ensembles, and an arc scores its best label.
    """

    members: Float[Tensor, "direction head label"]
    """Each head's share of an ensemble's mean."""
    shares: Float[Tensor, "direction label"]
    offsets: Float[Tensor, " label"]

    @classmethod
    def fit(
        cls, sentences: Sequence[Kept], labels: Sequence[str], decoder: DecoderName, device: torch.device
    ) -> "HeadEnsembles":
        """Heads are chosen on most of the sentences, and the offsets by the UAS of the others."""
        fitted, aside = keep_aside(sentences)
        searches = _searches(fitted)
        members = torch.zeros(2, sentences[0][0].shape[-1], len(labels))
        accuracies = torch.zeros(2, len(labels))
        for (direction, label), own in searches.items():
            heads, accuracy = choose_heads(own[:: -(-len(own) // _MOST_ARCS)])
            members[direction, heads, labels.index(label)] = 1 / len(heads)
            accuracies[direction, labels.index(label)] = accuracy
        shares = (accuracies + 1e-3) ** _ACCURACY_POWER
        plain = cls(members.to(device), (shares / shares.sum(0)).to(device), torch.zeros(len(labels), device=device))

        tables = [weights.to(device, torch.float32) for weights, _ in aside]
        gold = np.concatenate([tree.governors for _, tree in aside])

        def attached(ensembles: HeadEnsembles) -> int:
            found = best_governors(Candidates.read(tables, ensembles, labels), decoder)
            return int((np.concatenate(found) == gold).sum())

        counts = Counter(label for _, tree in fitted for label in tree.labels)
        sizes = sorted({min(size, len(counts)) for size in (*_LABEL_COUNTS, len(counts))})
        offsets = [_offsets(counts, labels, size, power) for size, power in product(sizes, _PRIOR_POWERS)]
        return max((replace(plain, offsets=each.to(device)) for each in offsets), key=attached)

    @property
    def labels_used(self) -> int:
        return int((self.offsets > IMPOSSIBLE).sum())

    def arc_scores(self, batch: Sequence[AttentionScores]) -> list[ArcScores]:
        tables = []
        for weights in batch:
            upward, downward = ((weights @ members).clamp(min=_TINY).log() for members in self.members)
            scores = self.shares[0] * upward + self.shares[1] * downward.transpose(0, 1) + self.offsets
            scores.diagonal().fill_(IMPOSSIBLE)
            tables.append(scores[1:].clamp(min=IMPOSSIBLE))
        return tables

    def over_labels(self, arcs: Float[Tensor, "... label"]) -> Float[Tensor, "..."]:
        return arcs.amax(-1)


def _searches(sentences: Sequence[Kept]) -> dict[tuple[int, str], list[Search]]:
    """By direction and label. For the arc to ROOT, both directions search for the dependent."""
    searches = defaultdict(list)
    for weights, tree in sentences:
        for word, (governor, label) in enumerate(zip(tree.governors, tree.labels, strict=True), 1):
            searches[0, label].append((weights[word, 1:], governor - 1) if governor else (weights[1:, 0], word - 1))
            searches[1, label].append((weights[governor, 1:], word - 1))
    return searches


def _offsets(counts: Counter[str], labels: Sequence[str], size: int, power: float) -> Float[Tensor, " label"]:
    """Only `root` and the commonest labels may mark an arc, each in proportion to a power of its count.

    Otherwise a rare label's ensemble, which may do no more than point at the next word, would outbid them all.
    """
    offsets = torch.full((len(labels),), IMPOSSIBLE)
    for label in {ROOT_LABEL, *dict(counts.most_common(size))}:
        offsets[labels.index(label)] = power * float(np.log(counts[label]))
    return offsets
