"""A word's UPOS tag and its label's subtype, by linear discriminants of the description that its summary comes from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor

from ipbp_core.corpus.sentence import base_label
from ipbp_core.corpus.treebank import Example, upos_of
from ipbp_core.estimation.correlations import Discriminant
from ipbp_core.names import UNTAGGED
from ipbp_core.record import Tagset

_MOST_CLASSES = 64
_UNSEEN = 0.01


def tagset_of(examples: Sequence[Example]) -> Tagset | None:
    """The commonest tags and subtypes, or None if the treebank has neither."""
    upos = Counter(tag for example in examples for tag in upos_of(example) if tag != UNTAGGED)
    whole = Counter(label for example in examples for label in example.subtyped)
    subtyped = [label for label, _ in whole.most_common() if label != base_label(label)][:_MOST_CLASSES]
    plain = [label for label in dict.fromkeys(map(base_label, subtyped)) if label in whole]
    tagset = Tagset(upos=tuple(tag for tag, _ in upos.most_common(_MOST_CLASSES)), subtyped=(*subtyped, *plain))
    return tagset if tagset.size else None


def tag_classes(example: Example, tagset: Tagset) -> Float[Tensor, "word tag"]:
    """Indicators of each word's UPOS tag, and then of its label with the subtype."""
    groups = ((upos_of(example), tagset.upos), (example.subtyped or example.tree.labels, tagset.subtyped))
    found = [np.array(own, object)[:, None] == np.array(names, object) for own, names in groups]
    return torch.from_numpy(np.hstack(found)).float()


def count_tags(examples: Sequence[Example], labels: Sequence[str], tagset: Tagset) -> Int[Tensor, "label tag"]:
    codes = {label: code for code, label in enumerate(labels)}
    counts = torch.zeros(len(labels), tagset.size, dtype=torch.int64)
    for example in examples:
        counts.index_add_(0, torch.tensor([codes[x] for x in example.tree.labels]), tag_classes(example, tagset).long())
    return counts


@dataclass(frozen=True)
class Tagger:
    tagset: Tagset
    discriminant: Discriminant
    counts: Int[Tensor, "label tag"]

    @cached_property
    def _log_priors(self) -> Float[np.ndarray, "label tag"]:
        """Any UPOS tag is possible under any label, but a subtype only under its own."""
        counts = self.counts.double()
        counts[:, : len(self.tagset.upos)] += _UNSEEN
        return counts.log().numpy()

    def choose(self, evidence: Float[np.ndarray, "word tag"], labels: Int[np.ndarray, " word"]) -> np.ndarray:
        """Given their labels, the words' places in the tagset's `upos`, and in its `subtyped`. None is −1."""
        scores = evidence + self._log_priors[labels]
        none = np.full((len(labels), 1), -np.inf)
        return np.array([np.hstack([none, own]).argmax(1) - 1 for own in np.hsplit(scores, [len(self.tagset.upos)])])
