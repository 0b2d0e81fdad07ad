"""The requests that wait for a model: how many there may be, and ending those whose answer nobody will get."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from anyio import CancelScope, CapacityLimiter, to_thread
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from ipbp_server.errors import BusyError

Result = TypeVar("Result")

_THREADS = 8


class Admission:
    """It is used only from the event loop."""

    def __init__(self, most: int) -> None:
        self.waiting: set[CancelScope] = set()
        self._most = most
        self._closed = False
        self._threads = CapacityLimiter(_THREADS)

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

    def close(self) -> None:
        self._closed = True
        for scope in self.waiting:
            scope.cancel()


async def _cancel_when_gone(scope: CancelScope, receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    scope.cancel()
