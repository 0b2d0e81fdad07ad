"""The requests that wait for a model: how many there may be, and ending those whose answer nobody will get."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from anyio import CancelScope, CapacityLimiter, to_thread
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from ipbp_core.pausing import pausing
from ipbp_server.errors import BusyError

Result = TypeVar("Result")

_THREADS = 8
_TURN_SECONDS = 0.01
_REST_SECONDS = 0.05


class Admission:
    """Its methods are called only from the event loop."""

    def __init__(self, most: int) -> None:
        self.waiting: set[CancelScope] = set()
        self._most = most
        self._closed = False
        self._threads = CapacityLimiter(_THREADS)
        self._slow_thread = CapacityLimiter(1)
        self._slow_steps = 0

    async def run(self, work: Callable[[], Awaitable[Result]], receive: Receive) -> Result:
        """The request's body must have been read, so that all that `receive` can still give is the client's leaving."""
        if len(self.waiting) >= self._most:
            raise BusyError(f"{self._most} requests are already waiting for a model. Try again in a few seconds.")
        if not self._closed:
            with CancelScope() as scope:
                watching = asyncio.create_task(_cancel_when_gone(scope, receive))
                self.waiting.add(scope)
                try:
                    return await work()
                finally:
                    self.waiting.remove(scope)
                    watching.cancel()
        raise BusyError("The server is stopping. Try again when it is back.") if self._closed else ClientDisconnect()

    async def in_thread(self, work: Callable[[], Result]) -> Result:
        """This is for the steps before and after the model's. They never use up the threads of the read routes."""
        return await to_thread.run_sync(work, limiter=self._threads)

    async def in_slow_thread(self, work: Callable[[], Result]) -> Result:
        """As `in_thread`, for a large request. Such steps run one at a time, and rest while other requests wait.

        They are seconds of plain Python, and torch would queue for the interpreter's lock after each of its operations.
        """
        rested = time.monotonic()

        def rest() -> None:
            nonlocal rested
            if len(self.waiting) > self._slow_steps and time.monotonic() - rested > _TURN_SECONDS:
                time.sleep(_REST_SECONDS)
                rested = time.monotonic()

        self._slow_steps += 1
        try:
            with pausing(rest):
                return await to_thread.run_sync(work, limiter=self._slow_thread)
        finally:
            self._slow_steps -= 1

    def close(self) -> None:
        self._closed = True
        for scope in self.waiting:
            scope.cancel()


async def _cancel_when_gone(scope: CancelScope, receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    scope.cancel()
