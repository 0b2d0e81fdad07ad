"""What the poolings compute with, as a pass gives it, and what some of the heads would have given alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import torch
from jaxtyping import Int
from torch import Tensor

from ipbp_core.errors import InputError
from ipbp_core.estimation.correction import Correction
from ipbp_core.estimation.correlations import Discriminant
from ipbp_core.estimation.densities import Histograms, estimate_densities, smooth
from ipbp_core.estimation.features import Features
from ipbp_core.estimation.grammar import Transitions
from ipbp_core.estimation.information import one_against_rest
from ipbp_core.estimation.joint import JointDensities, TriangularShapes, whitening_of
from ipbp_core.estimation.statistics import Statistics, ViewStatistics
from ipbp_core.estimation.tagger import Tagger
from ipbp_core.names import OrientationName
from ipbp_core.scores import TRANSPOSED, View
from ipbp_core.tables.layout import MAX_HEADS
from ipbp_core.tables.single_heads import SELECTING_MEASURES, HeadTables


@dataclass(frozen=True)
class SingleHeads(HeadTables):
    view: View

    @staticmethod
    def from_histograms(histograms: Histograms, view: View | None = None) -> "SingleHeads":
        binned = histograms.counts.sum(0)
        densities = estimate_densities(histograms.grid, binned, histograms.overflows.clone())
        counts = torch.stack([smooth(each)[0] for each in binned])
        information = one_against_rest(counts).bounded(), one_against_rest(counts[:-1]).bounded()
        return SingleHeads(densities, dict(zip(SELECTING_MEASURES, information, strict=True)), view or View())


@dataclass(frozen=True)
class Dialects:
    """Several treebanks differ in word order and in their conventions, so a sentence is read as one of theirs."""

    discriminant: Discriminant
    """Of a word's treebank, from its description."""
    transitions: Int[Tensor, "treebank side governor previous next"]


@dataclass(frozen=True)
class Refinement:
    """What refined pooling adds to the joint densities."""

    root: int
    """The index of that label."""
    transitions: Transitions
    correction: Correction | None = None
    """None if the summaries needed all the sentences."""
    dialects: Dialects | None = None


@dataclass(frozen=True)
class ViewEstimates(SingleHeads):
    """Every pooling, under one view."""

    joint: JointDensities
    refinement: Refinement | None = field(default=None, kw_only=True)
    tagger: Tagger | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class Estimates(ViewEstimates):
    """Its own fields are those of the paper's orientation."""

    transposed: SingleHeads
    visible: ViewEstimates | None

    @classmethod
    def of(
        cls,
        statistics: Statistics,
        refinements: Mapping[OrientationName, Refinement] = {},
        taggers: Mapping[OrientationName, Tagger] = {},
    ) -> "Estimates":
        labels = len(statistics.plan.labels)
        views = {
            name: replace(_of_view(own, labels), refinement=refinements.get(name), tagger=taggers.get(name))
            for name, own in statistics.views.items()
        }
        transposed = SingleHeads.from_histograms(statistics.transposed, TRANSPOSED)
        return cls(**vars(views["original"]), transposed=transposed, visible=views.get("visible"))

    def under(self, orientation: OrientationName) -> SingleHeads:
        """Check a user's choice with `ProbeRecord.require_orientation` first, which gives the reason for a refusal."""
        found = {"original": self, "transposed": self.transposed, "visible": self.visible}[orientation]
        assert found
        return found


def _of_view(statistics: ViewStatistics, labels: int) -> ViewEstimates:
    heads = SingleHeads.from_histograms(statistics.histograms, statistics.plan.view)
    joint = JointDensities.estimate(statistics.plan.features, statistics.moments, labels)
    return ViewEstimates(**vars(heads), joint=joint)


def joint_of(joint: JointDensities, places: Sequence[int]) -> JointDensities:
    """A marginal of a Student-t is a Student-t with the matching block of its mean and its scale matrix.

    The words' summaries mix all heads, so they are left out. The result reads scores that hold only these heads.
    """
    features = joint.features
    columns = torch.isin(features.heads, torch.tensor(places)).nonzero()[:, 0]
    if not len(columns):
        raise InputError(
            f"Joint pooling keeps only this model's {MAX_HEADS} most informative heads, and these are not among them. "
            "Choose others, or the pooling ipbp."
        )
    block = torch.cat([columns + way * len(features.heads) for way in range(features.ways)])
    colouring = torch.linalg.inv(joint.whitening.double())[block]
    whitening = whitening_of(colouring @ colouring.T)
    to_marginal = whitening @ colouring
    heads = torch.searchsorted(torch.tensor(places), features.heads[columns])
    bare = Features.of_scores(heads, features.centre[columns], features.spread[columns], visible=features.visible)
    return replace(
        joint,
        features=bare,
        whitening=whitening.float(),
        means=(joint.means.double() @ to_marginal.T).float(),
        shapes=TriangularShapes.exactly(joint.shapes.mapped(to_marginal, torch.arange(len(joint.cells)))),
    )
