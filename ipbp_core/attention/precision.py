"""Whether a model may run in bfloat16: the device must be quick at it, and the model's scores must survive it."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch

from ipbp_core.errors import ModelError
from ipbp_core.options import PrecisionName
from ipbp_core.scores import centred

if TYPE_CHECKING:
    from ipbp_core.attention.model import AttentionModel

logger = logging.getLogger(__name__)

TOLERANCE = 0.08
"""The largest error in any head, as a share of how far its scores spread within a row."""


def has_bfloat16(device: torch.device) -> bool:
    """In hardware. Without it torch still computes in bfloat16, at a tenth of float32's speed."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    if device.type != "cpu":
        return False
    if hasattr(torch.cpu, "get_capabilities"):
        return any(present for name, present in torch.cpu.get_capabilities().items() if name.endswith("bf16"))
    return bool(torch.cpu._is_avx512_bf16_supported())


def settle_precision(model: AttentionModel, wanted: PrecisionName, pilot: Sequence[Sequence[str]]) -> None:
    """Call it once, on a model that no other thread has yet."""
    tried = wanted == "bfloat16" or (wanted == "auto" and has_bfloat16(model.device))
    model.fix_precision(_after_trial(model, wanted, pilot) if tried else "float32")


def _after_trial(model: AttentionModel, wanted: PrecisionName, pilot: Sequence[Sequence[str]]) -> str:
    exact = [each.by_word(model.usual_pieces) for each in model.scores(pilot)]
    model.precision = "bfloat16"
    try:
        error = score_error(exact, [each.by_word(model.usual_pieces) for each in model.scores(pilot)])
    except (ModelError, RuntimeError) as failure:
        if wanted == "bfloat16":
            raise ModelError(f"{model.name} does not run in bfloat16 ({failure}). Choose float32 or auto.") from None
        error = torch.inf
    if error > TOLERANCE:
        outcome = "so it runs in float32" if wanted == "auto" else "so do not trust the result; float32 is exact"
        logger.warning("In bfloat16 a head of %s is off by %.0f%% of its spread, %s.", model.name, 100 * error, outcome)
    return "float32" if error > TOLERANCE and wanted == "auto" else "bfloat16"


def score_error(exact: Sequence[torch.Tensor], rounded: Sequence[torch.Tensor]) -> float:
    """The worst head's root-mean-square error, over the spread of its scores within rows."""
    errors = torch.cat([(one - other.to(one.device)).flatten(0, 1) for one, other in zip(exact, rounded, strict=True)])
    spread = torch.cat([centred(each).flatten(0, 1) for each in exact]).square().mean(0).sqrt()
    return float((errors.square().mean(0).sqrt() / spread.clamp(min=1e-6)).max())
