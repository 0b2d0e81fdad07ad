"""Adding up probabilities that are held as logarithms."""

from jaxtyping import Float
from torch import Tensor

_NEGLIGIBLE = -60


def log_sum(values: Float[Tensor, "... term"]) -> Float[Tensor, "..."]:
    """As `logsumexp`, which is several times slower where terms underflow, as most do here."""
    if not values.shape[-1]:
        return values.logsumexp(-1)
    top = values.detach().amax(-1)
    return top + (values - top[..., None]).clamp_(min=_NEGLIGIBLE).exp_().sum(-1).log()
