"""The estimates that some of the heads would have given alone. They follow from the stored ones, with no refit."""

from collections.abc import Sequence
from dataclasses import replace

import torch

from ipbp_core.errors import InputError
from ipbp_core.estimation.densities import Densities
from ipbp_core.estimation.estimates import SingleHeads
from ipbp_core.estimation.features import MAX_HEADS, Features
from ipbp_core.estimation.histograms import Grid
from ipbp_core.estimation.information import Information
from ipbp_core.estimation.joint import JointDensities
from ipbp_core.estimation.shapes import TriangularShapes, whitening_of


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
