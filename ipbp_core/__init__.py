"""What a transformer's attention heads know about syntax.

The names below are the public interface. Every submodule is internal and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ipbp_core.errors import InputError, IpbpError, LimitError, ModelError, NotFoundError, ProbeError

if TYPE_CHECKING:
    from ipbp_core.probe import Probe
    from ipbp_core.studies.baselines import study_baselines
    from ipbp_core.studies.controls import study_controls

__all__ = [
    "InputError",
    "IpbpError",
    "LimitError",
    "ModelError",
    "NotFoundError",
    "Probe",
    "ProbeError",
    "study_baselines",
    "study_controls",
]

# These bring in torch, which `ipbp --help` must not wait for.
_LAZY = {"Probe": "probe", "study_baselines": "studies.baselines", "study_controls": "studies.controls"}


def __getattr__(name: str) -> Any:
    if name in _LAZY:
        return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
