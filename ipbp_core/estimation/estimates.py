"""All the numbers of a probe, as a pass gives them, and those that some of its heads would have given alone."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import torch
from jaxtyping import Float, Int
from torch import Tensor

from ipbp_core.corpus.hashes import SentenceHashes
from ipbp_core.errors import InputError
from ipbp_core.estimation.correction import Correction
from ipbp_core.estimation.correlations import Discriminant
from ipbp_core.estimation.densities import Densities, Grid, Histograms, smooth
from ipbp_core.estimation.features import MAX_HEADS, Features
from ipbp_core.estimation.grammar import Transitions
from ipbp_core.estimation.information import Information, one_against_rest
from ipbp_core.estimation.joint import JointDensities, TriangularShapes, whitening_of
from ipbp_core.estimation.maps import Maps
from ipbp_core.estimation.statistics import Statistics, ViewStatistics
from ipbp_core.estimation.tagger import Tagger
from ipbp_core.estimation.targets import Targets
from ipbp_core.names import MeasureName, OrientationName
from ipbp_core.record import ProbeRecord
from ipbp_core.scores import TRANSPOSED, View
from ipbp_core.text.conventions import Conventions

SELECTING_MEASURES: tuple[MeasureName, ...] = ("binary", "positive")


@dataclass(frozen=True)
class SingleHeads:
    """What each head tells alone: all that the paper's pooling needs."""

    view: View
    densities: Densities
    information: dict[MeasureName, Information]
    """As the paper measures it, with no correction for bias. Its poolings choose heads by it."""

    @staticmethod
    def from_histograms(histograms: Histograms, view: View | None = None) -> "SingleHeads":
        binned = histograms.counts.sum(0)
        densities = Densities.estimate(histograms.grid, binned, histograms.overflows.clone())
        counts = torch.stack([smooth(each)[0] for each in binned])
        information = one_against_rest(counts).bounded(), one_against_rest(counts[:-1]).bounded()
        return SingleHeads(view or View(), densities, dict(zip(SELECTING_MEASURES, information, strict=True)))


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


def single_heads_of(heads: SingleHeads, places: Sequence[int]) -> SingleHeads:
    """Each head's own density and information do not depend on the others."""
    kept = list(places)
    whole = heads.densities
    densities = Densities(
        Grid(whole.grid.low[kept], whole.grid.step[kept]),
        whole.log_mass[:, kept],
        whole.bandwidths[:, kept],
        whole.counts,
        whole.overflows[kept],
    )
    information = {name: Information(each.bits[:, kept], each.entropy) for name, each in heads.information.items()}
    return SingleHeads(heads.view, densities, information)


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


@dataclass(frozen=True)
class ProbeData:
    """All that a probe holds. It is what a fit gives, and what the store writes and reads."""

    record: ProbeRecord
    estimates: Estimates
    maps: Mapping[OrientationName, Maps]
    positions: Int[Tensor, "place cls"]
    """The counts of the position-only control."""
    studies: dict[str, bytes] = field(default_factory=dict)
    """As JSON. Each is decoded when it is asked for, so that a damaged one leaves the rest of the probe usable."""
    targets: Targets | None = None
    """Where attention goes. Like the next three, it is a part that a stored probe may lack, and that a refit adds."""
    head_means: tuple[Float[Tensor, "head value"], ...] = ()
    """Each head's mean output over the treebank, for each layer that attends."""
    conventions: dict[str, Conventions] = field(default_factory=dict)
    """How the treebanks split words, by language."""
    sentence_hashes: SentenceHashes | None = None
    """By which the probe knows its training sentences."""
    fit_id: str | None = None
    """What tells the stored fit from any other. It is None until the fit is saved."""
    seen_at: Mapping[Path, Mapping[str, bytes]] = field(default_factory=dict)
    """Its studies as they were when it was last read from, or saved to, each path. A save adds only what is new."""
    replacing: frozenset[str] = frozenset()
    """The studies that the user asked to take the place of any of their kind, even a fuller one."""

    @property
    def checksum(self) -> str:
        """SHA-256 of the joint densities' counts and means. It tells one fit from another of the same model."""
        joint = self.estimates.joint
        return hashlib.sha256(joint.counts.numpy().tobytes() + joint.means.numpy().tobytes()).hexdigest()
