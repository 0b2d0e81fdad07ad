"""Progress bars on stderr."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm.auto import tqdm

Item = TypeVar("Item")


def tracked(items: Iterable[Item], what: str, total: int, *, show: bool) -> Iterable[Item]:
    """Count sentences as they pass. Work that ends within a second shows no bar."""
    if not show:
        return items
    # Sentences come in batches sorted by length, so only the overall rate gives a steady estimate.
    bar: Iterable[Item] = tqdm(items, what, total, unit=" sentences", delay=1, mininterval=1, smoothing=0)
    return bar
