"""A second copy of a model's weights, laid out for the CPU's kernels.

A matrix product first rearranges its weights. On some processors that is a third of the model's time for one sentence,
and on others the copy gains nothing.
"""

from collections.abc import Callable
from functools import cache, partial
from time import perf_counter
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear
from transformers.pytorch_utils import Conv1D

Product = Callable[[Tensor], Tensor]

_SMALLEST_MAP = 256 * 256
_MOST_BYTES = 1_500_000_000
_TRIAL_PIECES = 24
_TRIAL_SHAPE = (3072, 768)
_TRIAL_TURNS = 12
_LEAST_GAIN = 1.05


def pack_weights(network: torch.nn.Module) -> None:
    """Does nothing unless the network is on the CPU, is small enough to copy, and would gain by it."""
    every: list[Any] = [each for each in network.modules() if type(each) in (torch.nn.Linear, Conv1D)]
    maps = [each for each in every if each.weight.numel() >= _SMALLEST_MAP]
    if not all(each.weight.is_cpu for each in maps) or sum(each.weight.nbytes for each in maps) > _MOST_BYTES:
        return
    for each in maps:
        if packing_gains(each.weight.dtype):
            each.forward = _packed(each.weight.T if isinstance(each, Conv1D) else each.weight, each.bias)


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
