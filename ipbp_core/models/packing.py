"""Linear maps whose weights are laid out for the CPU's kernels, in place of the plain ones.

A matrix product first rearranges its weights. On some processors that is a third of the model's time for one sentence.
"""

import ctypes
import mmap
import sys
from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from time import perf_counter
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear
from transformers.pytorch_utils import Conv1D

_SMALLEST_MAP = 256 * 256
_TRIAL_PIECES = 24
_TRIAL_SHAPE = (3072, 768)
_TRIAL_TURNS = 12
_LEAST_GAIN = 1.05


def pack_weights(network: torch.nn.Module, *, are_shared: bool) -> None:
    """Nothing is done unless the network is on the CPU and gains 5% in a trial. No other thread may have it yet.

    A weight that is also something else, as an output map is the embeddings, stays plain, so that it is held once.
    Unless the weights `are_shared` with another network, nothing may read the plain ones afterwards.
    """
    uses = Counter(x.data_ptr() for module in network.modules() for x in module.parameters(recurse=False))
    maps: list[Any] = [each for each in network.modules() if type(each) in _PACKED]
    for each in maps:
        weight = each.weight
        is_own = weight.is_cpu and uses[weight.data_ptr()] == 1
        if is_own and weight.numel() >= _SMALLEST_MAP and packing_gains(weight.dtype):
            each.packed = _packed(weight.T if isinstance(each, Conv1D) else weight)
            del each.weight
            each.__class__ = _PACKED[type(each)]
            if not are_shared:
                _drop_pages(weight)


def _drop_pages(weight: Tensor) -> None:
    """A checkpoint is mapped as one file, so a weight's pages would stay in memory for as long as any other is used."""
    if sys.platform == "linux" and weight.is_contiguous():
        start = weight.data_ptr() + -weight.data_ptr() % mmap.PAGESIZE
        size = (weight.data_ptr() + weight.nbytes - start) // mmap.PAGESIZE * mmap.PAGESIZE
        ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(size), mmap.MADV_DONTNEED)


class _Product(torch.autograd.Function):
    """The model is frozen, so only the input has a gradient. For that, one map at a time is unpacked."""

    @staticmethod
    def forward(context: Any, given: Tensor, packed: Tensor, bias: Tensor | None) -> Tensor:
        context.packed = packed
        return _product(given, packed, bias)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return gradients[0] @ context.packed.to_dense(), None, None


class _Packed:
    """Whatever reads `weight` gets a plain copy, which is made for that reading."""

    packed: Tensor
    bias: Any

    def forward(self, given: Tensor) -> Tensor:
        product: Callable[..., Tensor] = _Product.apply if given.requires_grad else _product
        return product(given.to(self.packed.dtype), self.packed, self.bias)


class PackedLinear(_Packed, torch.nn.Linear):
    weight = property(lambda self: self.packed.to_dense())


class PackedConv1D(_Packed, Conv1D):  # type: ignore[misc]
    weight = property(lambda self: self.packed.to_dense().T)


_PACKED: dict[type, type] = {torch.nn.Linear: PackedLinear, Conv1D: PackedConv1D}


@cache
def packing_gains(dtype: torch.dtype) -> bool:
    """A short trial on one sentence's product. Each way's best time counts, since other work can only add to it."""
    weight = torch.ones(_TRIAL_SHAPE, dtype=dtype)
    given = weight[:_TRIAL_PIECES]
    try:
        ways = [partial(linear, given, weight), partial(_product, given, _packed(weight), None)]
        turns = [list(map(_seconds, ways)) for _ in range(_TRIAL_TURNS)]
    except (AttributeError, RuntimeError):  # the kernels are those of torch's compiler, and not in every build
        return False
    plain, packed = map(min, zip(*turns, strict=True))
    return bool(plain > _LEAST_GAIN * packed)


def _seconds(work: Callable[[], object]) -> float:
    start = perf_counter()
    work()
    return perf_counter() - start


def _packed(weight: Tensor) -> Tensor:
    packed: Tensor = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), None)
    return packed


def _product(given: Tensor, packed: Tensor, bias: Tensor | None) -> Tensor:
    result: Tensor = torch.ops.mkldnn._linear_pointwise(given, packed, bias, "none", [], "")
    return result
