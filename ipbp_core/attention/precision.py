"""How a model's linear maps compute: in which precision, and in which layout of their weights."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from functools import cache, partial
from time import perf_counter
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torch.nn.functional import linear

from ipbp_core.errors import ModelError
from ipbp_core.names import PrecisionName
from ipbp_core.scores import AttentionScores, centred

if TYPE_CHECKING:
    from ipbp_core.attention.model import AttentionModel

logger = logging.getLogger(__name__)

Product = Callable[[Tensor], Tensor]

TOLERANCE = 0.08
"""The largest error that bfloat16 may cause in any head, as a share of how far its scores spread within a row."""

_SMALLEST_MAP = 256 * 256
_MOST_BYTES = 1_500_000_000
_TRIAL_PIECES = 24
_TRIAL_SHAPE = (3072, 768)
_TRIAL_TURNS = 12
_LEAST_GAIN = 1.05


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


def pack_weights(network: torch.nn.Module, *, keep_gradients: bool = False) -> None:
    """Give the linear maps a second copy of their weights, laid out for the CPU's kernels.

    A matrix product first rearranges its weights. On some processors that is a third of the model's time for one
    sentence. Nothing is done unless the network is on the CPU, has at most 1.5 GB of such weights, and gains 5% in a
    trial. No gradient passes the second copy, so with `keep_gradients` only passes that need none use it.
    """
    from transformers.pytorch_utils import Conv1D

    every: list[Any] = [each for each in network.modules() if type(each) in (torch.nn.Linear, Conv1D)]
    maps = [each for each in every if each.weight.numel() >= _SMALLEST_MAP]
    if not all(each.weight.is_cpu for each in maps) or sum(each.weight.nbytes for each in maps) > _MOST_BYTES:
        return
    for each in maps:
        if packing_gains(each.weight.dtype):
            packed = _packed(each.weight.T if isinstance(each, Conv1D) else each.weight, each.bias)
            each.forward = partial(_unless_gradients, packed, each.forward) if keep_gradients else packed


def _unless_gradients(packed: Product, plain: Product, given: Tensor) -> Tensor:
    return plain(given) if torch.is_grad_enabled() else packed(given)


@cache
def packing_gains(dtype: torch.dtype) -> bool:
    """A short trial on one sentence's product. Each way's best time counts, since other work can only add to it."""
    weight = torch.ones(_TRIAL_SHAPE, dtype=dtype)
    given = weight[:_TRIAL_PIECES]
    try:
        ways: list[Product] = [partial(linear, weight=weight), _packed(weight, None)]
        turns = [[_seconds(way, given) for way in ways] for _ in range(_TRIAL_TURNS)]
    except (AttributeError, RuntimeError):  # the kernels are those of torch's compiler, and not in every build
        return False
    plain, packed = map(min, zip(*turns, strict=True))
    return bool(plain > _LEAST_GAIN * packed)


def _seconds(product: Product, given: Tensor) -> float:
    start = perf_counter()
    product(given)
    return perf_counter() - start


def _packed(weight: Tensor, bias: Tensor | None) -> Product:
    return partial(_forward, packed=torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), None), bias=bias)


def _forward(given: Tensor, *, packed: Tensor, bias: Tensor | None) -> Tensor:
    result: Tensor = torch.ops.mkldnn._linear_pointwise(given.to(packed.dtype), packed, bias, "none", [], "")
    return result
