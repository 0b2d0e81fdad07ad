import pytest
import torch

from ipbp_core.pooling.bands import log_sum


@pytest.mark.parametrize("spread", [0, 1, 5000])
def test_it_has_the_value_and_the_slopes_of_logsumexp(spread):
    values = (spread * torch.randn(50, 37, generator=torch.Generator().manual_seed(0))).requires_grad_()
    found, expected = log_sum(values), values.logsumexp(-1)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(each.sum(), values) for each in (found, expected)))


def test_a_sum_of_no_terms_is_impossible():
    assert log_sum(torch.empty(3, 0)).tolist() == [-torch.inf] * 3
