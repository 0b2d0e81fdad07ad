"""Really cutting cells of the use map, with a forward pass for each."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
from jaxtyping import Float
from torch import Tensor

from ipbp_core.attention.plans import Cuts, PassPlan
from ipbp_core.attention.prompts import pieces_between, stacked
from ipbp_core.studies.use.sentences import CutSentence

if TYPE_CHECKING:
    from ipbp_core.attention.language_model import LanguageModel

_LARGEST_EXPONENT = 80.0


def cut_batch(
    model: LanguageModel, sentences: Sequence[CutSentence], cells: Sequence[tuple[int, int]]
) -> Float[Tensor, "sentence cell"]:
    """KL(intact ‖ cut) in nats, summed over predicted positions. A cell is a label's index and a head's place."""
    found = torch.zeros(len(sentences), len(cells), dtype=torch.float64)
    intact = model.predict([each.prompt for each in sentences], PassPlan("nothing"))
    logits = intact.logits.split(intact.sizes)
    probabilities = intact.logits.softmax(-1).split(intact.sizes)
    work = [
        (at, cell) for at, each in enumerate(sentences) for cell, (label, _) in enumerate(cells) if label in each.arcs
    ]
    for batch in model.prompt_batches([sentences[at].prompt for at, _ in work]):
        chosen = [work[index] for index in batch]
        cuts = Cuts(
            torch.stack([model.head_mask([cells[cell][1]]) for _, cell in chosen]),
            stacked(pieces_between(sentences[at].alignment, sentences[at].arcs[cells[cell][0]]) for at, cell in chosen),
        )
        changed = model.predict([sentences[at].prompt for at, _ in chosen], PassPlan("nothing", cuts=cuts))
        for (at, cell), after in zip(chosen, changed.logits.split(changed.sizes), strict=True):
            found[at, cell] = _divergence(probabilities[at], after - logits[at])
    return found


def _divergence(probabilities: Float[Tensor, "position vocabulary"], shift: Tensor) -> float:
    """KL = log E[exp(d)] for the logits' shift d less its mean. In this form, a small shift survives float32."""
    shift = (shift - (probabilities * shift).sum(-1, keepdim=True)).clamp_(max=_LARGEST_EXPONENT)
    return float((probabilities * (shift.expm1() - shift)).sum(-1).log1p().sum())
