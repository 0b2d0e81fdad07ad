"""Sums of outer products. They are symmetric, so little more than half of each is computed."""

from jaxtyping import Float
from torch import Tensor

_NARROWEST_STRIP = 112
_MOST_STRIPS = 12


def lower_products(rows: Float[Tensor, "row column"]) -> Float[Tensor, "column column"]:
    """On and below the diagonal it is `rows.T @ rows`. What lies above must not be read."""
    size = rows.shape[1]
    width = max(_NARROWEST_STRIP, -(-size // _MOST_STRIPS))
    products = rows.new_zeros(size, size)
    for start in range(0, size, width):
        end = start + width
        products[start:end, :end] = rows[:, start:end].T @ rows[:, :end]
    return products
