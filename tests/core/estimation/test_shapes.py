"""Both ways to hold a cell's scale matrix, against numpy and scipy on the whole matrix."""

import numpy as np
import pytest
import torch
from scipy.spatial.distance import mahalanobis
from scipy.stats import ortho_group

from ipbp_core.estimation.joint import LowRankShapes, TriangularShapes
from ipbp_core.pooling.bands import distances_to

SIZE = 12
CELLS = torch.arange(3)


def matrix(seed, *variances):
    """The other directions have a variance of 0.8."""
    axes = ortho_group.rvs(SIZE, random_state=seed)
    return torch.tensor(axes @ np.diag([*variances, *[0.8] * (SIZE - len(variances))]) @ axes.T)


MATRICES = [matrix(0, 5, 0.1, 1.5), matrix(1), matrix(2, 1.5, 3)]


def whole(held):
    return torch.stack(list(held.mapped(torch.eye(SIZE, dtype=torch.float64), CELLS)))


def test_only_directions_that_differ_are_kept_and_they_give_the_matrix_back():
    held = LowRankShapes.nearest(MATRICES, torch.tensor([10, 10, 10]), SIZE)
    assert held.ranks.tolist() == [3, 0, 2]
    torch.testing.assert_close(whole(held), torch.stack(MATRICES), atol=0.02, rtol=0)


@pytest.mark.parametrize(("counts", "kept"), [([10, 10, 20], [0.1, 5, 1.5, 3]), ([20, 10, 10], [0.1, 1.5, 5, 3])])
def test_a_budget_goes_to_the_directions_that_differ_most_and_then_to_common_cells(monkeypatch, counts, kept):
    monkeypatch.setattr("ipbp_core.estimation.joint._STORED_ENTRIES", 4 * SIZE)
    held = LowRankShapes.nearest(MATRICES, torch.tensor(counts), SIZE)
    assert held.variances.tolist() == pytest.approx(kept, rel=1e-4)
    traces = [float(each.trace()) for each in MATRICES]
    assert [float(each.trace()) for each in whole(held)] == pytest.approx(traces, rel=1e-5)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.03)])
@pytest.mark.parametrize("chosen", [[0, 1, 2], [1], []])
@pytest.mark.parametrize("low_rank", [True, False])
def test_distances_and_determinants_match_scipy(low_rank, chosen, dtype, tolerance):
    held = LowRankShapes.nearest(MATRICES, torch.ones(3), SIZE) if low_rank else TriangularShapes.exactly(MATRICES)
    matrices = whole(held).numpy()
    np.testing.assert_allclose(held.log_determinants(), np.linalg.slogdet(matrices)[1], atol=1e-4)
    generator = torch.Generator().manual_seed(0)
    means, vectors = torch.randn(3, SIZE, generator=generator), torch.randn(5, SIZE, generator=generator)
    expected = [[mahalanobis(x, means[cell], np.linalg.inv(matrices[cell])) ** 2 for cell in chosen] for x in vectors]
    found = distances_to(held, CELLS[chosen], means[chosen], dtype)(vectors)
    np.testing.assert_allclose(found, expected, rtol=tolerance)
