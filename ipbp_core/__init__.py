"""What a transformer's attention heads know about syntax.

The names below are the public interface. Every submodule is internal and may change.
"""

from typing import TYPE_CHECKING, Any

from ipbp_core.errors import InputError, IpbpError, LimitError, ModelError, NotFoundError, ProbeError

if TYPE_CHECKING:
    from ipbp_core.probe import Probe

__all__ = ["InputError", "IpbpError", "LimitError", "ModelError", "NotFoundError", "Probe", "ProbeError"]


def __getattr__(name: str) -> Any:
    # `Probe` brings in torch, which `ipbp --help` must not wait for.
    if name == "Probe":
        from ipbp_core.probe import Probe

        return Probe
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
