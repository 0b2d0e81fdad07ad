"""The two passes over minimal pairs: one that finds every head's attribution, and one that switches heads off."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from ipbp_core.attention.outputs import OutputSums
from ipbp_core.compute.passes import Accumulator, steps
from ipbp_core.inference.interventions import changed_log_probabilities, margin
from ipbp_core.inference.minimal_pairs import PromptedPair, step_groups

if TYPE_CHECKING:
    from ipbp_core.attention.language_model import LanguageModel

Places = Sequence[int]


def attribute_heads(model: LanguageModel, pairs: Sequence[PromptedPair], *, progress: bool) -> OutputSums:
    """The sums' figure is the pairs' mean margin."""
    sums = OutputSums(model)
    groups = step_groups([pair.pieces for pair in pairs])
    work = [sum(pairs[index].pieces for index in group) for group in groups]
    for step in steps("Ranking heads", work, [sums], model.identity, show=progress):
        own = [pairs[index] for index in groups[step]]
        sums.add([x for pair in own for x in pair.prompts], [x / len(pairs) for pair in own for x in pair.signs])
    return sums


def margins_with_heads_off(
    model: LanguageModel,
    pairs: Sequence[PromptedPair],
    conditions: Sequence[Sequence[Places]],
    means: Float[Tensor, "layer head value"],
    *,
    progress: bool,
) -> Float[np.ndarray, "condition pair"]:
    """A condition names the heads that are off for each pair."""
    margins = Accumulator(torch.zeros(len(conditions), len(pairs), dtype=torch.float64))
    cases = [(condition, index) for index in range(len(pairs)) for condition in range(len(conditions))]
    groups = step_groups([pairs[index].pieces for _, index in cases])
    work = [sum(pairs[cases[case][1]].pieces for case in group) for group in groups]
    # The probe's orders can change while a job is stopped, and margins saved for other heads must not be taken up.
    which_heads = zlib.crc32(repr(conditions).encode())
    for step in steps("Switching heads off", work, [margins], (*model.identity, which_heads), show=progress):
        own = [cases[case] for case in groups[step]]
        prompts = []
        off = []
        for condition, index in own:
            prompts += pairs[index].prompts
            off += [model.head_mask(conditions[condition][index])] * len(pairs[index].prompts)
        found = iter(changed_log_probabilities(model, prompts, off, means))
        for condition, index in own:
            signs = pairs[index].signs
            margins.tensor[condition, index] = margin([next(found) for _ in signs], signs)
    return margins.tensor.numpy()
