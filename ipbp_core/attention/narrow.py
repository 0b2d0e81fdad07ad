"""Loading a large model's linear maps in the 16 bits in which they were saved, so that no float32 copy is ever whole.

Until the model's precision is settled, each map is widened to float32 for the moment of its use. That loses nothing,
so the model has the same fingerprint, and faces the same check of bfloat16, as if it had been loaded in float32.
"""

from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn.utils import parametrize
from transformers.pytorch_utils import Conv1D

_LARGE_BYTES = 2_000_000_000
_NARROW = {"BF16": torch.bfloat16, "F16": torch.float16}


class _Widened(torch.nn.Module):
    def forward(self, weight: Tensor) -> Tensor:
        return weight.float()


def narrow_dtype(folder: Path) -> torch.dtype | None:
    """The 16-bit type of all the folder's weights, if they are large and have one."""
    files = list(folder.glob("*.safetensors"))
    if sum(file.stat().st_size for file in files) < _LARGE_BYTES:
        return None
    kinds = set()
    for file in files:
        with safe_open(file, "pt") as tensors:
            kinds |= {each.get_dtype() for each in map(tensors.get_slice, tensors.keys())}
    floats = [kind for kind in kinds if "F" in kind]
    return _NARROW.get(floats[0]) if len(floats) == 1 else None


def widen_in_use(network: Any) -> None:
    """Everything but the linear maps' weights becomes float32 for good."""
    for module in list(network.modules()):
        is_map = isinstance(module, torch.nn.Linear | Conv1D)
        for name, tensor in (*module.named_parameters(recurse=False), *module.named_buffers(recurse=False)):
            if tensor.is_floating_point() and not (is_map and name == "weight"):
                tensor.data = tensor.data.float()
        if is_map:
            parametrize.register_parametrization(module, "weight", _Widened(), unsafe=True)


def settle_maps(network: torch.nn.Module, dtype: torch.dtype) -> None:
    """Give every linear map its final type, one at a time."""
    for module in list(network.modules()):
        if isinstance(module, torch.nn.Linear | Conv1D):
            if parametrize.is_parametrized(module, "weight") and isinstance(_first_step(module), _Widened):
                parametrize.remove_parametrizations(module, "weight", leave_parametrized=False)
            module.to(dtype)


def _first_step(module: Any) -> object:
    return module.parametrizations.weight[0]
