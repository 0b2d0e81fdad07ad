"""Every cell of the use map at once, from a few backward passes.

With y drawn from the model's own predictions, G = ∂ log p(y) / ∂A for a head's attention weights A, and A′ the weights
after a cut, δ = Σ G·(A′ − A) is the change in log p(y) to first order. KL(intact ‖ cut) is about half the mean of δ².
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from ipbp_core.attention.plans import PassPlan
from ipbp_core.attention.prompts import pieces_between
from ipbp_core.studies.use.sentences import CutSentence

if TYPE_CHECKING:
    from ipbp_core.attention.language_model import LanguageModel, Prediction

_ROUNDING = 1e-5  # how far a row of weights can fall short of 1 through rounding alone


@torch.inference_mode(False)
def estimate_batch(
    model: LanguageModel, sentences: Sequence[CutSentence], labels: int, draws: int
) -> Float[Tensor, "sentence side label head"]:
    """The estimated KL in nats when all of a label's arcs (side 0) or matched pairs (side 1) are cut in one head."""
    estimates = torch.zeros(len(sentences), 2, labels, model.layers * model.heads, dtype=torch.float64)
    with torch.enable_grad():
        prediction = model.predict([each.prompt for each in sentences], PassPlan("attention", gradients=True))
    weights = [layer.weights for layer in prediction.attended]
    probabilities = prediction.logits.detach().softmax(-1)
    all_weights = torch.cat([each.detach().to(model.device) for each in weights], 1)
    cuts = [_CutRows(each, own) for each, own in zip(sentences, all_weights, strict=True)]
    for drawn in _draw(prediction, probabilities, sentences, draws).T:
        # The gradient of log p(y) with respect to the logits is y's indicator less the probabilities.
        slope = probabilities.neg().scatter_add_(1, drawn[:, None], torch.ones_like(probabilities[:, :1]))
        by_layer = torch.autograd.grad(prediction.logits, weights, slope, retain_graph=True)
        gradients = torch.cat([each.to(model.device) for each in by_layer], 1)
        for estimate, cut, own in zip(estimates, cuts, gradients, strict=True):
            estimate[cut.sides, cut.labels] += cut.changes(own).cpu().double().square() / (2 * draws)
    return estimates


def _draw(
    prediction: Prediction, probabilities: Tensor, sentences: Sequence[CutSentence], draws: int
) -> Float[Tensor, "predicted draw"]:
    uniform = torch.cat(
        [
            torch.rand(size, draws, generator=torch.Generator().manual_seed(sentence.seed))
            for size, sentence in zip(prediction.sizes, sentences, strict=True)
        ]
    )
    cumulative = probabilities.cumsum(-1)
    drawn = torch.searchsorted(cumulative, uniform.to(cumulative.device) * cumulative[:, -1:])
    return drawn.clamp(max=probabilities.shape[1] - 1)


class _CutRows:
    """Only the rows of weights in which something is cut can change, so each cut keeps just its A′ − A in those."""

    def __init__(self, sentence: CutSentence, padded: Float[Tensor, "head piece piece"]) -> None:
        cuts = [
            (side, label, pieces_between(sentence.alignment, pairs))
            for side, by_label in enumerate((sentence.arcs, sentence.matched))
            for label, pairs in by_label.items()
        ]
        self.sides = [side for side, _, _ in cuts]
        self.labels = [label for _, label, _ in cuts]
        between: Bool[Tensor, "cut piece piece"] = torch.stack([pieces for _, _, pieces in cuts]).to(padded.device)
        self._pieces = between.shape[1]
        self._cuts, self._rows = between.any(2).nonzero().T
        before = padded[:, self._rows, : self._pieces]
        removed = between[self._cuts, self._rows]
        kept = before.masked_fill(removed, 0)
        # A learnt attention sink takes the rest of a row, and is not cut.
        sink = 1 - before.sum(-1, keepdim=True)
        left = (kept.sum(-1, keepdim=True) + sink.masked_fill(sink < _ROUNDING, 0)).clamp(min=1e-30)
        # What is cut goes to the rest in proportion. Written so, a tiny cut is not lost to rounding.
        cut = before - kept
        self._change = kept / left * cut.sum(-1, keepdim=True) - cut

    def changes(self, gradients: Float[Tensor, "head piece piece"]) -> Float[Tensor, "cut head"]:
        by_row = (gradients[:, self._rows, : self._pieces] * self._change).sum(-1).T
        return by_row.new_zeros(len(self.labels), by_row.shape[1]).index_add_(0, self._cuts, by_row)
