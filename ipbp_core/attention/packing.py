"""A second copy of a model's weights, laid out for the CPU's kernels.

A matrix product first rearranges its weights. For one sentence that is a third of the model's time, and a packed copy
saves it. For a full batch it is nothing, so a fit makes no copy.
"""

from contextlib import suppress
from functools import partial
from typing import Any

import torch
from torch import Tensor
from transformers.pytorch_utils import Conv1D

_FEW_ROWS = 128
_SMALLEST_MAP = 256 * 256
_MOST_BYTES = 1_500_000_000


def pack_weights(network: torch.nn.Module) -> None:
    """Does nothing unless the network is in float32 on the CPU, small enough to copy, and torch has the kernels."""
    linear: list[Any] = [each for each in network.modules() if type(each) in (torch.nn.Linear, Conv1D)]
    maps = [each for each in linear if each.weight.numel() >= _SMALLEST_MAP]
    suitable = all(each.weight.is_cpu and each.weight.dtype == torch.float32 for each in maps)
    if not suitable or sum(each.weight.nbytes for each in maps) > _MOST_BYTES:
        return
    with suppress(AttributeError, RuntimeError):  # the kernels are those of torch's compiler, and not in every build
        for each in maps:
            weight = each.weight.T if isinstance(each, Conv1D) else each.weight
            packed = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), None)
            forward = partial(_forward, weight=weight, packed=packed, bias=each.bias)
            forward(weight[:1])
            each.forward = forward


def _forward(given: Tensor, *, weight: Tensor, packed: Tensor, bias: Tensor | None) -> Tensor:
    if given.shape[:-1].numel() > _FEW_ROWS:
        return torch.nn.functional.linear(given, weight, bias)
    result: Tensor = torch.ops.mkldnn._linear_pointwise(given, packed, bias, "none", [], "")
    return result
