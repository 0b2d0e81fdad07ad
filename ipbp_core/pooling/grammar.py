"""What the counted grammar says of each labelled arc: one round of belief propagation.

Each word has a factor over its own label and its dependents on both sides, which is the product of their transitions.
Summing over all that the other arcs may be takes one pass outward along each side and one pass back. The messages are
added to the arcs' scores, so any decoder can use them.
"""

import torch
from jaxtyping import Float, Int
from torch import Tensor

from ipbp_core.pooling.arcs import Arcs
from ipbp_core.tables.layout import ROOT_BAND

_GOVERNOR_LABELS = 3
_LEAST_SHARE = 0.01  # a less likely arc is left out of its chain, and gets no message from it
_LEAST_DOUBT = 1e-5


def grammar_messages(
    arcs: Arcs,
    shares: Float[Tensor, "arc label"],
    weights: Float[Tensor, "side governor previous next"],
    grammars: Int[Tensor, " node"] | None = None,
) -> Float[Tensor, "arc label"]:
    """In nats: what an arc's governor says of it as a dependent, and what the word's dependents say of its label.

    `weights` may hold the two sides of several grammars, of which each node then has one.
    """
    left = 2 * grammars[:, None] if grammars is not None else arcs.sides.new_zeros(arcs.nodes, 1)
    labels = shares.shape[1]
    beliefs = shares.new_zeros(arcs.nodes, labels).index_add_(0, arcs.dependents, shares)
    beliefs, likeliest = beliefs.topk(min(_GOVERNOR_LABELS, labels))
    absent = (1 - shares.sum(1)).clamp(min=_LEAST_DOUBT)[:, None, None]
    steps = _steps(arcs, shares)

    def transitions(rows: Tensor) -> Float[Tensor, "row governor previous next"]:
        return weights[left[arcs.governors[rows]] + arcs.sides[rows, None], likeliest[arcs.governors[rows]], :, :labels]

    # For each chain, label of its governor and last label so far, the weight of all that may still come.
    ahead = weights[..., labels][torch.stack([left, left + 1], 1), likeliest[:, None]].flatten(0, 1)
    beyond = []
    for rows in reversed(steps):
        beyond.append(after := ahead[arcs.chains[rows]])
        taken = transitions(rows) @ (shares[rows, None] * after[..., :labels])[..., None]
        ahead[arcs.chains[rows]] = _rescaled(absent[rows] * after + taken[..., 0])
    sides = ahead[..., labels].view(arcs.nodes, 2, -1)

    of_label = sides.log().sum(1)
    to_words = of_label.amin(1, keepdim=True).repeat(1, labels).scatter_(1, likeliest, of_label)
    messages = to_words[arcs.dependents]

    so_far = torch.zeros_like(ahead)
    so_far[..., labels] = (beliefs[:, None] * sides.flip(1)).flatten(0, 1)
    for rows, after in zip(steps, reversed(beyond), strict=True):
        before = so_far[arcs.chains[rows]]
        taken = (before[:, :, None] @ transitions(rows))[:, :, 0]
        messages[rows] += ((taken * after[..., :labels]).sum(1) / (before * after).sum((1, 2))[:, None]).log()
        before *= absent[rows]
        before[..., :labels] += shares[rows, None] * taken
        so_far[arcs.chains[rows]] = _rescaled(before)
    return messages


def _steps(arcs: Arcs, shares: Float[Tensor, "arc label"]) -> tuple[Int[Tensor, " row"], ...]:
    """The first arc of every chain, then the second, and so on."""
    rows = arcs.outward[((shares.sum(1) > _LEAST_SHARE) & (arcs.bands != ROOT_BAND))[arcs.outward]]
    chains = arcs.chains[rows]
    places = torch.arange(len(rows), device=rows.device) - torch.searchsorted(chains, chains)
    return rows[places.argsort(stable=True)].split_with_sizes(places.bincount().tolist())


def _rescaled(weights: Float[Tensor, "row governor previous"]) -> Float[Tensor, "row governor previous"]:
    """Only their ratios matter, and a long chain's would underflow."""
    return weights / weights.amax((1, 2), keepdim=True)
