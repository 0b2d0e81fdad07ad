"""Choosing a device, telling when it is out of memory, and keeping torch's own defaults."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from threading import Lock
from typing import get_args

import torch

from ipbp_core.errors import InputError, IpbpError, require_choice
from ipbp_core.names import DeviceName

logger = logging.getLogger(__name__)


# Only CUDA's allocator raises an error of its own type. These are from MPS, from CUDA's libraries and from the CPU.
_NO_MEMORY = ("out of memory", "Invalid buffer size", "_ALLOC_FAILED", "DefaultCPUAllocator")
_BUILD_ADVICE = "Install a build of torch that suits the device and its driver"


def choose_device(name: str) -> torch.device:
    """`auto` takes CUDA, then Apple's MPS, then the CPU, and passes over a device that fails to compute."""
    require_choice("device", name, get_args(DeviceName))
    for device, backend in (("cuda", torch.cuda), ("mps", torch.backends.mps)):
        if name not in (device, "auto"):
            continue
        if not backend.is_available():
            if name == device:
                raise InputError(f"This machine has no {name} device that torch can use. Choose cpu or auto.")
        elif (failure := _failure_on(device)) is None:
            return torch.device(device)
        elif name == device:
            raise InputError(f"torch cannot compute on the {name} device ({failure}). {_BUILD_ADVICE}, or choose cpu.")
        else:
            logger.warning("The %s device fails (%s), so it is not used. %s.", device, failure, _BUILD_ADVICE)
    return torch.device("cpu")


def _failure_on(device: str) -> str | None:
    """torch calls a card available even if its build has no kernels for that card."""
    try:
        square = torch.ones(2, 2, device=device)
        (square @ square).cpu()
    except Exception as error:  # the type depends on the backend and on how far it gets
        return str(error).strip().split("\n")[0]
    return None


def is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, torch.OutOfMemoryError | MemoryError):
        return True
    return isinstance(error, RuntimeError) and any(sign in str(error) for sign in _NO_MEMORY)


@contextmanager
def when_out_of_memory(refusal: IpbpError) -> Iterator[None]:
    """`refusal` is raised in place of a failed allocation."""
    try:
        yield
    except RuntimeError as error:
        if is_out_of_memory(error):
            raise refusal from None
        raise


def block_scale(device: torch.device) -> int:
    """Blocks are sized for a CPU's cache. A GPU wants far larger ones."""
    return 1 if device.type == "cpu" else 16


def for_float64(device: torch.device) -> torch.device:
    """MPS has no float64, so sums and factorisations for it are kept on the CPU."""
    return torch.device("cpu") if device.type == "mps" else device


class _FullFloat32:
    """These settings hold for a whole process, so the first call to enter sets them and the last restores them."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._calls = 0
        self._undo = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._calls:
                self._set()
            self._calls += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._calls -= 1
            if not self._calls:
                self._undo.close()

    def _set(self) -> None:
        self._undo.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        # Since torch 2.9 each kind of product has a setting of its own too.
        backends = (torch.backends.cuda, torch.backends.cudnn, torch.backends.mkldnn)
        kinds = [getattr(backend, kind, None) for backend in backends for kind in ("matmul", "conv")]
        settable = [(kind, kind.fp32_precision) for kind in kinds if kind and hasattr(kind, "fp32_precision")]
        for kind, given in settable:
            self._undo.callback(setattr, kind, "fp32_precision", given)
            kind.fp32_precision = "ieee"
        self._undo.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
        torch.set_float32_matmul_precision("highest")


_full_float32 = _FullFloat32()


@contextmanager
def own_defaults() -> Iterator[None]:
    """Within it, new tensors are float32 on the CPU and products are not rounded to TF32, whatever the caller has set.

    TF32 would blur a model's fingerprint, and would look as if padding changed its scores.
    """
    with _full_float32, nullcontext() if torch.get_default_device().type == "cpu" else torch.device("cpu"):
        yield
