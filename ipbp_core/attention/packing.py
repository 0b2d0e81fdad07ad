"""A second copy of a model's weights, laid out for the CPU's kernels.

A matrix product first rearranges its weights, which for one sentence is a third of the model's time.
"""

from contextlib import suppress
from functools import partial
from typing import Any

import torch
from torch import Tensor
from transformers.pytorch_utils import Conv1D

_SMALLEST_MAP = 256 * 256
_MOST_BYTES = 1_500_000_000


def pack_weights(network: torch.nn.Module) -> None:
    """Does nothing unless the network is on the CPU, small enough to copy, and torch has the kernels."""
    linear: list[Any] = [each for each in network.modules() if type(each) in (torch.nn.Linear, Conv1D)]
    maps = [each for each in linear if each.weight.numel() >= _SMALLEST_MAP]
    if not all(each.weight.is_cpu for each in maps) or sum(each.weight.nbytes for each in maps) > _MOST_BYTES:
        return
    with suppress(AttributeError, RuntimeError):  # the kernels are those of torch's compiler, and not in every build
        for each in maps:
            weight = each.weight.T if isinstance(each, Conv1D) else each.weight
            packed = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), None)
            forward = partial(_forward, packed=packed, bias=each.bias)
            forward(weight[:1])
            each.forward = forward


def _forward(given: Tensor, *, packed: Tensor, bias: Tensor | None) -> Tensor:
    result: Tensor = torch.ops.mkldnn._linear_pointwise(given.to(packed.dtype), packed, bias, "none", [], "")
    return result
