"""In which precision a model's linear maps compute."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch

from ipbp_core.errors import ModelError
from ipbp_core.names import PrecisionName
from ipbp_core.scores import AttentionScores, centred

if TYPE_CHECKING:
    from ipbp_core.attention.model import AttentionModel

logger = logging.getLogger(__name__)

TOLERANCE = 0.08
"""The largest error that bfloat16 may cause in any head, as a share of how far its scores spread within a row."""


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
    """bfloat16 is taken only if the model's scores on `pilot` survive it. If it was forced and they do not, that stops.

    Call it once, on a model that no other thread has yet.
    """
    if wanted == "float32" or (wanted == "auto" and not has_bfloat16(model.device)):
        model.fix_precision("float32")
    elif (fault := _fault_in_bfloat16(model, pilot)) is None:
        model.fix_precision("bfloat16")
    elif wanted == "auto" or model.source.random_seed is not None:  # an untrained control must not end a long fit
        logger.warning("%s, so it runs in float32.", fault)
        model.fix_precision("float32")
    else:
        raise ModelError(f"{fault}. Choose the precision float32 or auto, with --precision or IPBP_PRECISION.")


def _fault_in_bfloat16(model: AttentionModel, pilot: Sequence[Sequence[str]]) -> str | None:
    exact = [each.by_word(model.usual_pieces) for each in model.scores(pilot)]
    try:
        with model.trying_bfloat16():
            error = score_error(exact, [each.by_word(model.usual_pieces) for each in model.scores(pilot)])
    except (ModelError, RuntimeError) as failure:
        return f"{model.name} does not run in bfloat16 ({failure})"
    if error <= TOLERANCE:
        return None
    return f"In bfloat16 a head of {model.name} is off by {error:.0%} of its spread, where {TOLERANCE:.0%} is allowed"


def score_error(exact: Sequence[AttentionScores], rounded: Sequence[AttentionScores]) -> float:
    """The worst head's root-mean-square error, over the spread of its scores within rows."""
    errors = torch.cat([(one - other.to(one.device)).flatten(0, 1) for one, other in zip(exact, rounded, strict=True)])
    spread = torch.cat([centred(each).flatten(0, 1) for each in exact]).square().mean(0).sqrt()
    return float((errors.square().mean(0).sqrt() / spread.clamp(min=1e-6)).max())
