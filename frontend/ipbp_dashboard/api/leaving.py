"""When the browser leaves a callback, the callback hangs up on the API, which then stops the work."""

import asyncio
import socket
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from starlette.types import ASGIApp, Message, Receive, Scope, Send

_left: ContextVar[Future[None] | None] = ContextVar("ipbp_left", default=None)


def watched(pages: ASGIApp) -> ASGIApp:
    """WSGI does not tell a callback that its browser has gone, so that is watched for from outside."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        left, is_read = Future[None](), asyncio.Event()

        async def next_message() -> Message:
            message = await receive()
            if not message.get("more_body"):
                is_read.set()
            return message

        async def watch() -> None:
            await is_read.wait()
            await receive()
            left.set_result(None)

        watching = asyncio.create_task(watch())
        token = _left.set(left)
        try:
            await pages(scope, next_message, send)
        finally:
            _left.reset(token)
            watching.cancel()

    return serve


def hang_up_on_leaving(event: str, details: dict[str, Any]) -> None:
    """This is httpx's `trace` extension, for a request that has a connection of its own."""
    if event == "connection.connect_tcp.complete" and (left := _left.get()):
        connection: socket.socket = details["return_value"].get_extra_info("socket")

        def hang_up(_: object) -> None:
            with suppress(OSError):  # it has been answered and closed
                connection.shutdown(socket.SHUT_RDWR)

        left.add_done_callback(hang_up)
