"""A probe's joint densities over its heads' scores alone, without the words' summaries."""

from collections.abc import Iterator, Sequence

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from ipbp_core.estimation.joint import JointDensities
from ipbp_core.scores import BANDS


class HeadCells:
    """Each cell's mean and scale matrix, with a column for each score that a pair has in a head.

    The columns are the first ones of the vector that joint pooling sees.
    """

    def __init__(self, joint: JointDensities, labels: int) -> None:
        self._joint = joint
        self.features = joint.features
        self.places: list[int] = joint.features.heads.tolist()
        """The heads that joint pooling keeps."""
        self.size = joint.features.ways * len(self.places)
        self._colouring = torch.linalg.inv(joint.whitening.double())[: self.size]
        self.means: Float[Tensor, "cell column"] = joint.means.double() @ self._colouring.T
        self.counts: Float[Tensor, " cell"] = joint.counts.double()
        self.components: Int[Tensor, " cell"] = joint.cells // BANDS
        self.is_arc: Bool[Tensor, " cell"] = self.components < labels

    def in_band(self, band: int) -> Int[Tensor, " chosen"]:
        return (self._joint.cells % BANDS == band).nonzero()[:, 0]

    def columns(self, places: Sequence[int]) -> Int[Tensor, "head way"]:
        kept = torch.tensor([self.places.index(place) for place in places], dtype=torch.int64)
        return kept[:, None] + len(self.places) * torch.arange(self.features.ways)

    def scales(self, chosen: Int[Tensor, " chosen"]) -> Iterator[Float[Tensor, "column column"]]:
        return self._joint.shapes.mapped(self._colouring, chosen)
