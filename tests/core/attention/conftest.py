import pytest
import torch

from ipbp_core.attention import precision
from ipbp_core.models import packing


@pytest.fixture
def always_packed(monkeypatch):
    """Wherever torch has the kernels, whether or not this processor gains by them."""

    def has_kernels(dtype):
        is_known = dtype == torch.float32 or precision.has_bfloat16(torch.device("cpu"))
        return is_known and torch.backends.mkldnn.is_available()

    monkeypatch.setattr(packing, "packing_gains", has_kernels)
