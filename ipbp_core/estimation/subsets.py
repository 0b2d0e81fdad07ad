"""The estimates that some of the heads would have given alone. They follow from the stored ones, with no refit."""

from collections.abc import Sequence
from dataclasses import replace

import torch

from ipbp_core.errors import InputError
from ipbp_core.estimation.densities import Densities
from ipbp_core.estimation.estimates import SingleHeads
from ipbp_core.estimation.features import MAX_HEADS, PROFILE_PARTS, Features
from ipbp_core.estimation.histograms import Grid
from ipbp_core.estimation.information import Information
from ipbp_core.estimation.joint import JointDensities, whitening_of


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
    size = len(block)

    # With W the shared whitening and F a cell's factor, the cell's scale matrix is (FW)⁻¹(FW)⁻ᵀ.
    colouring = torch.linalg.inv(joint.whitening.double())[block]
    whitening = whitening_of(colouring @ colouring.T)
    to_marginal = whitening @ colouring
    diagonals = torch.zeros(len(joint.cells), size)
    triangles = torch.zeros(len(joint.cells), size * (size - 1) // 2)
    rows, below = torch.tril_indices(size, size, -1)
    for cell in range(len(joint.cells)):
        [whole] = joint.factors(torch.tensor([cell])).double()
        root = torch.linalg.solve_triangular(whole, to_marginal, upper=False, left=False)
        factor = whitening_of(root @ root.T)
        diagonals[cell] = factor.diagonal()
        triangles[cell] = factor[rows, below]

    profile = PROFILE_PARTS * len(columns)
    return replace(
        joint,
        features=Features(
            torch.searchsorted(torch.tensor(places), features.heads[columns]),
            features.centre[columns],
            features.spread[columns],
            torch.zeros(profile),
            torch.zeros(profile, 0),
            features.visible,
        ),
        whitening=whitening.float(),
        means=(joint.means.double() @ to_marginal.T).float(),
        diagonals=diagonals,
        row_scales=torch.ones_like(diagonals),
        triangles=triangles,
    )
