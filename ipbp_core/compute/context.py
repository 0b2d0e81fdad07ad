"""Where and how an operation runs. torch is imported only once the device is needed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from inspect import isfunction
from threading import Lock
from typing import TYPE_CHECKING, Any, TypeVar, cast, get_args

from ipbp_core.errors import require_choice
from ipbp_core.names import DeviceName, PrecisionName
from ipbp_core.settings import Settings

if TYPE_CHECKING:
    import torch


Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

_importing = Lock()


def choose_precision(name: PrecisionName | None, settings: Settings, usual: PrecisionName = "auto") -> PrecisionName:
    """The named precision, or `IPBP_PRECISION`'s, or else the one that is usual for this work."""
    name = name or settings.precision or usual
    require_choice("precision", name, get_args(PrecisionName))
    return name


def with_torch(function: Function) -> Function:
    """It imports torch when it is first called, and runs within `own_defaults`."""

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        with _importing:  # torch's modules import each other, so two threads that both start on it can deadlock
            from ipbp_core.compute.devices import own_defaults
        with own_defaults():
            return function(*arguments, **keywords)

    return cast(Function, call)


def methods_with_torch(public: Class) -> Class:
    """The same for every public method that the class itself defines."""
    for name, member in list(vars(public).items()):
        if isinstance(member, classmethod):
            setattr(public, name, classmethod(with_torch(member.__func__)))
        elif isfunction(member) and not name.startswith("_"):
            setattr(public, name, with_torch(member))
    return public


@dataclass(frozen=True)
class Context:
    settings: Settings
    device_name: str
    progress: bool = False
    """Whether long passes show a bar."""

    @classmethod
    def of(cls, settings: Settings, device: str | None = None, *, progress: bool = False) -> "Context":
        """With no `device`, the one that the settings name."""
        context = cls(settings, device or settings.device, progress)
        require_choice("device", context.device_name, get_args(DeviceName))
        if context.device_name not in ("auto", "cpu"):
            _ = context.device  # one that the machine lacks is refused now, and not in the middle of later work
        return context

    @cached_property
    def device(self) -> "torch.device":
        from ipbp_core.compute.devices import choose_device

        return choose_device(self.device_name)
