"""All that a fitted probe holds."""

import hashlib
from dataclasses import dataclass, field

from jaxtyping import Int
from torch import Tensor

from ipbp_core.corpus.splitting.conventions import Conventions
from ipbp_core.estimation.estimates import Estimates
from ipbp_core.estimation.targets import Targets
from ipbp_core.record import ProbeRecord


@dataclass(frozen=True)
class ProbeData:
    record: ProbeRecord
    estimates: Estimates
    positions: Int[Tensor, "place cls"]
    """The counts of the position-only control."""
    studies: dict[str, bytes] = field(default_factory=dict)
    """As JSON. Each is decoded when it is asked for, so that a damaged one leaves the rest of the probe usable."""
    targets: Targets | None = None
    """Where attention goes. A probe that was fitted by an earlier release lacks it."""
    conventions: dict[str, Conventions] = field(default_factory=dict)
    """How the treebanks split words, by language. A probe that was fitted by an earlier release has none."""

    @property
    def checksum(self) -> str:
        """SHA-256 of the joint densities' counts and means. It tells one fit from another of the same model."""
        joint = self.estimates.joint
        return hashlib.sha256(joint.counts.numpy().tobytes() + joint.means.numpy().tobytes()).hexdigest()
