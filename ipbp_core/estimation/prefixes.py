"""The trees of a sentence's prefixes, and what is estimated in order to read them.

A causal model's scores for a prefix are the top left block of the sentence's. A word whose governor has not come yet
*waits*: it hangs from ROOT, and keeps its own label.
"""

from dataclasses import dataclass

import torch
from jaxtyping import Float, Int
from torch import Tensor

from ipbp_core.corpus.sentence import Tree
from ipbp_core.estimation.classes import roles, word_classes
from ipbp_core.estimation.estimates import Refinement
from ipbp_core.estimation.features import ReadSentence
from ipbp_core.estimation.joint import JointDensities
from ipbp_core.names import ROOT_LABEL, PiecesName
from ipbp_core.scores import Pairs, View
from ipbp_core.tables.layout import FIRST_ROOT_BAND, ROOT_BAND


@dataclass(frozen=True)
class PrefixEstimates:
    """All that reads a prefix's tree. It rests on no probe's densities, so it holds for every probe of its model."""

    labels: tuple[str, ...]
    pieces: PiecesName
    view: View
    joint: JointDensities
    refinement: Refinement
    temperature: float = 1


def prefix_of(tree: Tree, words: int) -> Tree:
    return Tree(tuple(0 if each > words else each for each in tree.governors[:words]), tree.labels[:words])


def waits(prefix: Tree) -> list[bool]:
    return [
        not governor and label != ROOT_LABEL for governor, label in zip(prefix.governors, prefix.labels, strict=True)
    ]


def prefix_roles(prefix: Tree, labels: tuple[str, ...]) -> Float[Tensor, "word role"]:
    """A word's `roles`, and its own label once more if it waits."""
    own = torch.nn.functional.one_hot(word_classes(prefix, labels), len(labels))
    return torch.cat([roles(prefix, labels), own * torch.tensor(waits(prefix))[:, None]], 1)


def prefix_bands(pairs: Pairs, newest: int | Int[Tensor, " pair"]) -> Int[Tensor, " pair"]:
    waited = newest - pairs.dependents
    with_newest = (waited == 0) | (pairs.governors == newest)
    of_root = FIRST_ROOT_BAND + (waited > 0).long() + (waited > 2)
    return torch.where(pairs.governors == 0, of_root, pairs.bands + ROOT_BAND * with_newest)


def prefix_vectors(prefix: ReadSentence, pairs: Pairs) -> Float[Tensor, "pair feature"]:
    """The newest other word stands in for ROOT, since it shows far better whether a word is still waiting."""
    newest = len(prefix.words) - 1
    stand_in = newest - (pairs.dependents == newest).long()
    return prefix.vectors(Pairs(pairs.dependents, torch.where(pairs.governors == 0, stand_in, pairs.governors)))
