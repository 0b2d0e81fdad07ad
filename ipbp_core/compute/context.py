"""Where one operation runs, and under what limits."""

from dataclasses import dataclass

import torch

from ipbp_core.compute.devices import choose_device
from ipbp_core.settings import Settings


@dataclass(frozen=True)
class Context:
    settings: Settings
    device: torch.device
    progress: bool = False
    """Whether long passes show a bar."""

    @classmethod
    def of(cls, settings: Settings, device: str | None = None, *, progress: bool = False) -> "Context":
        """With no `device`, the one that the settings name."""
        return cls(settings, choose_device(device or settings.device), progress)
