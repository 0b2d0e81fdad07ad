"""Points in long work at which its runner can hold it back for more urgent work, or end it by raising."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_at_pause: ContextVar[Callable[[], None] | None] = ContextVar("ipbp_pause", default=None)


def pause() -> None:
    """Call it between a model's layers, and in any other loop that can take a noticeable time."""
    if at_pause := _at_pause.get():
        at_pause()


@contextmanager
def pausing(at_pause: Callable[[], None] | None) -> Iterator[None]:
    """Within the block, each pause calls this. With None the block is never held back, as one under a lock must be."""
    token = _at_pause.set(at_pause)
    try:
        yield
    finally:
        _at_pause.reset(token)
