"""Some candidate arcs of a batch of sentences, end to end, and what each arc's surroundings are likely to be."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from jaxtyping import Float, Int
from torch import Tensor

from ipbp_core.pooling.bands import log_sum
from ipbp_core.scores import Pairs

_NEGLIGIBLE = -40


@dataclass(frozen=True)
class Arcs:
    """The nodes, which are each sentence's ROOT and words, are numbered through the whole batch."""

    dependents: Int[Tensor, " arc"]
    governors: Int[Tensor, " arc"]
    bands: Int[Tensor, " arc"]
    nodes: int

    @classmethod
    def of(cls, pairs: Sequence[Pairs], words: Sequence[int], device: torch.device) -> "Arcs":
        own = Pairs(*(torch.cat(x).to(device) for x in ([x.dependents for x in pairs], [x.governors for x in pairs])))
        sizes = torch.tensor(words, device=device) + 1
        roots = (sizes.cumsum(0) - sizes).repeat_interleave(sizes.new_tensor([len(x.governors) for x in pairs]))
        return cls(own.dependents + roots, own.governors + roots, own.bands, sum(words) + len(words))

    @cached_property
    def sides(self) -> Int[Tensor, " arc"]:
        """1 if the dependent is on its governor's right, and else 0."""
        return (self.dependents > self.governors).long()

    @cached_property
    def chains(self) -> Int[Tensor, " arc"]:
        """A chain is the arcs on one side of one governor."""
        return 2 * self.governors + self.sides

    @cached_property
    def outward(self) -> Int[Tensor, " arc"]:
        """The arcs' indices, chain by chain, with the shortest of each chain first."""
        return (self.chains * self.nodes + (self.dependents - self.governors).abs()).argsort()

    def log_shares(self, scores: Float[Tensor, "arc label"]) -> Float[Tensor, "arc label"]:
        """The log-softmax over each word's governors and labels."""
        arcs = log_sum(scores)
        tops = arcs.new_zeros(self.nodes).scatter_reduce_(0, self.dependents, arcs, "amax", include_self=False)
        totals = torch.zeros_like(tops).index_add_(0, self.dependents, (arcs - tops[self.dependents]).exp())
        return scores - (tops + totals.log())[self.dependents, None]

    def shares(self, scores: Float[Tensor, "arc label"]) -> Float[Tensor, "arc label"]:
        return self.log_shares(scores).clamp_(min=_NEGLIGIBLE).exp_()

    def surroundings(self, shares: Float[Tensor, "arc label"]) -> list[Float[Tensor, "arc _"]]:
        """Expected counts of labels, were each word to draw its arc by these `shares`.

        They are the governor's own label, if it hangs to the right and to the left; the dependent's dependents on its
        left and its right; and the governor's other dependents that are nearer, farther and on its other side.
        """
        blank = shares.new_zeros(2 * self.nodes, shares.shape[1])
        labels = blank.index_add(0, 2 * self.dependents + self.sides, shares).view(self.nodes, -1)
        exact = shares.double()  # the sums run through the whole batch, which must not change a sentence's result
        totals = blank.double().index_add_(0, self.chains, exact)
        running = torch.empty_like(exact).index_copy_(0, self.outward, exact[self.outward].cumsum(0))
        farther = (totals.cumsum(0)[self.chains] - running).float()
        totals = totals.float()
        nearer = totals[self.chains] - farther - shares
        own = totals.view(self.nodes, -1)[self.dependents]
        return [labels[self.governors], own, nearer, farther, totals[self.chains ^ 1]]
