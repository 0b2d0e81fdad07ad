"""How much a head matters to a class, by the paper's baselines that are trained on a sample."""

import math
from collections.abc import Iterator

import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn import functional

from ipbp_core.studies.baselines.importances import Importance
from ipbp_core.studies.baselines.reservoir import Reservoir

_EPOCHS = 12
_BATCH = 256
_LEAST_STEPS = 50  # in an epoch: at a fixed rate, a small sample in full batches would hardly move the weights
_PENALTY = 1e-5
_PENALTIES = {"lasso": (_PENALTY, 0.0), "ridge": (0.0, _PENALTY), "elasticnet": (_PENALTY, _PENALTY)}
_HELD_OUT_SHARE = 0.2
_BLOCK_LOGITS = 1 << 18


def linear_weights(reservoir: Reservoir, seed: int, device: torch.device) -> dict[str, Importance]:
    """The size of each weight in a softmax from all standardised scores to the classes (Eq. 10), for each penalty."""
    scores, classes = reservoir.sample()
    weights = _restoring(reservoir.seen, classes).to(device)
    scores = _standardised(scores.to(device), weights)
    classes = classes.to(device)
    l1, l2 = torch.tensor(list(_PENALTIES.values()), device=device).T[..., None, None]
    matrix = scores.new_zeros(len(_PENALTIES), len(reservoir.seen), scores.shape[1], requires_grad=True)
    log_priors = (reservoir.seen + 0.5).log() - reservoir.seen.sum().log()
    bias = log_priors.to(device).repeat(len(_PENALTIES), 1)[..., None].requires_grad_()
    optimiser = torch.optim.AdamW([matrix, bias], lr=1e-3)
    generator = torch.Generator().manual_seed(seed)
    for _ in range(_EPOCHS):
        for rows in _minibatches(len(scores), generator):
            with torch.no_grad():
                # The gradient of the weighted cross-entropy, and of the penalties.
                errors = (matrix @ scores[rows].T + bias).softmax(1)
                errors[:, classes[rows], torch.arange(len(rows))] -= 1
                errors *= weights[rows] / len(rows)
                matrix.grad = errors @ scores[rows] + l1 * matrix.sign() + 2 * l2 * matrix
                bias.grad = errors.sum(-1, keepdim=True)
            optimiser.step()
    return {name: Importance.of(table) for name, table in zip(_PENALTIES, matrix.detach().abs(), strict=True)}


def v_information(reservoir: Reservoir, seed: int, device: torch.device) -> Importance:
    """How far a small network on one head's score lowers each class's held-out log loss below the prior's, in bits."""
    generator = torch.Generator().manual_seed(seed)
    scores, classes, weights = (part.to(device) for part in _thinned(reservoir, generator))
    scores = _standardised(scores, weights)
    targets = functional.one_hot(classes, len(reservoir.seen)).float()
    split = len(scores) - max(1, int(_HELD_OUT_SHARE * len(scores)))
    priors = (weights[:split] @ targets[:split] + 0.5) / (weights[:split].sum() + 1)
    networks = _Networks(scores.shape[1], priors, generator)
    optimiser = torch.optim.AdamW(networks.parameters(), lr=1e-2)
    for epoch in range(-1, _EPOCHS):
        batches = list(_minibatches(split, generator))
        for step, rows in enumerate(batches, 1):
            optimiser.param_groups[0]["lr"] = 1e-2 * (step / len(batches) if epoch < 0 else 0.8**epoch)
            optimiser.zero_grad()
            networks.backward(scores[rows], targets[rows], weights[rows] / len(rows))
            optimiser.step()

    def loss(logits: Tensor, rows: Tensor) -> Tensor:
        return (functional.softplus(logits) - logits * targets[rows].T) @ weights[rows]

    held_out = torch.arange(split, len(scores))
    with torch.no_grad():
        after = torch.stack([loss(networks(scores[rows]), rows) for rows in held_out.split(_BATCH)]).sum(0).T
    before = loss(priors.logit()[:, None].expand(-1, len(held_out)), held_out)[:, None]
    drop = (before - after).clamp(min=0).cpu()
    # As with mutual information, heads are chosen by the share of the uncertainty that they remove.
    return Importance(drop / before.cpu(), drop / float(weights[split:].sum()) / math.log(2))


class _Networks(torch.nn.Module):
    """For every head at once: 1 → 2 → 4 → one logit for each class, with leaky ReLU between."""

    def __init__(self, heads: int, priors: Float[Tensor, " cls"], generator: torch.Generator) -> None:
        super().__init__()

        def uniform(rows: int, columns: int, inputs: int) -> Tensor:
            return (2 * torch.rand(heads, rows, columns, generator=generator) - 1) / math.sqrt(inputs)

        sizes = [(2, 1), (4, 2), (len(priors), 4)]
        self.matrices = torch.nn.ParameterList([uniform(rows, inputs, inputs) for rows, inputs in sizes])
        biases = [uniform(rows, 1, inputs) for rows, inputs in sizes[:-1]]
        self.biases = torch.nn.ParameterList([*biases, priors.cpu().logit()[:, None].repeat(heads, 1, 1)])
        self.to(priors.device)

    def _hidden(self, scores: Float[Tensor, "pair head"]) -> Float[Tensor, "head unit pair"]:
        hidden: Tensor = scores.T[:, None]
        for matrix, bias in zip(self.matrices[:-1], self.biases[:-1], strict=True):
            hidden = functional.leaky_relu(torch.baddbmm(bias, matrix, hidden))
        return hidden

    def forward(self, scores: Float[Tensor, "pair head"]) -> Float[Tensor, "head cls pair"]:
        logits: Tensor = torch.baddbmm(self.biases[-1], self.matrices[-1], self._hidden(scores))
        return logits

    def backward(self, scores: Tensor, targets: Float[Tensor, "pair cls"], weights: Float[Tensor, " pair"]) -> None:
        """Set the gradients of the weighted binary cross-entropy. The wide last layer goes in cache-sized blocks."""
        hidden = self._hidden(scores)
        matrix = self.matrices[-1]
        bias = self.biases[-1]
        size = max(1, _BLOCK_LOGITS // targets.numel())
        wanted = targets.T.contiguous()
        parts = []
        with torch.no_grad():
            for inputs, block, offsets in zip(hidden.split(size), matrix.split(size), bias.split(size), strict=True):
                errors = torch.baddbmm(offsets, block, inputs).sigmoid_().sub_(wanted).mul_(weights)
                parts.append((errors @ inputs.mT, errors.sum(-1, keepdim=True), block.mT @ errors))
        matrix.grad, bias.grad, onward = map(torch.cat, zip(*parts, strict=True))
        hidden.backward(onward)


def _thinned(reservoir: Reservoir, generator: torch.Generator) -> tuple[Tensor, Tensor, Tensor]:
    """Shuffled scores, classes and weights, with as many no-arc pairs as arcs."""
    scores, classes = reservoir.sample()
    is_no_arc = classes == len(reservoir.seen) - 1
    kept = (~is_no_arc | (is_no_arc.cumsum(0) <= (~is_no_arc).sum())).nonzero()[:, 0]
    kept = kept[torch.randperm(len(kept), generator=generator)]
    shares = torch.cat([reservoir.seen[:-1], reservoir.seen[:-1].sum(0, keepdim=True)])
    return scores[kept], classes[kept], _restoring(shares, classes[kept])


def _restoring(shares: Int[Tensor, " cls"], classes: Int[Tensor, " pair"]) -> Float[Tensor, " pair"]:
    """Weights with mean 1 that give a sample's classes these shares."""
    weights = (shares / classes.bincount(minlength=len(shares)).clamp(min=1))[classes]
    return weights / weights.mean()


def _standardised(scores: Float[Tensor, "pair head"], weights: Float[Tensor, " pair"]) -> Float[Tensor, "pair head"]:
    centred = scores - weights @ scores / len(scores)
    return centred / (weights @ centred.square() / len(scores)).sqrt().clamp(min=1e-6)


def _minibatches(size: int, generator: torch.Generator) -> Iterator[Tensor]:
    yield from torch.randperm(size, generator=generator).split(min(_BATCH, max(1, size // _LEAST_STEPS)))
