"""Where tensors live."""

from typing import get_args

import torch

from ipbp_core.errors import InputError, require_choice
from ipbp_core.options import DeviceName, PrecisionName
from ipbp_core.settings import Settings


def choose_device(name: str) -> torch.device:
    """`auto` takes CUDA, then Apple's MPS, then the CPU."""
    require_choice("device", name, get_args(DeviceName))
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        name = next(device for device, available in present.items() if available)
    if not present[name]:
        raise InputError(f"This machine has no {name} device that torch can use. Choose cpu or auto.")
    return torch.device(name)


def choose_precision(name: PrecisionName | None, settings: Settings) -> PrecisionName:
    """The named precision, or `IPBP_PRECISION`'s."""
    name = name or settings.precision
    require_choice("precision", name, get_args(PrecisionName))
    return name


def block_scale(device: torch.device) -> int:
    """Blocks are sized for a CPU's cache. A GPU wants far larger ones."""
    return 1 if device.type == "cpu" else 16


def for_float64(device: torch.device) -> torch.device:
    """MPS has no float64, so sums and factorisations for it are kept on the CPU."""
    return torch.device("cpu") if device.type == "mps" else device
