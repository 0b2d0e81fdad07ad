import numpy as np
import torch

from ipbp_core.estimation.moments import Moments

CPU = torch.device("cpu")


def test_scatters_are_numpys_however_the_vectors_arrive_and_wherever_a_pass_is_resumed():
    generator = torch.Generator().manual_seed(0)
    vectors = torch.randn(700, 300, generator=generator)  # wide enough for several strips
    cells = (torch.rand(700, generator=generator) < 0.1).long()  # one cell fills several blocks, and the other none
    steady, resumed = Moments(CPU), Moments(CPU)
    for batch in zip(vectors.split(50), cells.split(50), strict=True):
        state = resumed.state()
        resumed = Moments(CPU)
        resumed.restore(state)
        for each in (steady, resumed):
            each.update(*batch)
    for cell in (0, 1):
        own = vectors[cells == cell].numpy()
        np.testing.assert_allclose(steady.scatter(cell), np.cov(own.T, bias=True) * len(own), atol=1e-3)
        assert torch.equal(resumed.scatter(cell), steady.scatter(cell))
