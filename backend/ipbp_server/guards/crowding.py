"""A bound on the requests in hand, so that a flood is turned away and does not queue up in memory."""

import asyncio
from collections import Counter
from contextlib import nullcontext

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ipbp_server.errors import error_response
from ipbp_server.paths import API_ROOT, is_api, is_download, is_upload
from ipbp_server.settings import ServerSettings

_TRANSFERS = 4
_QUICK_REQUESTS = 192  # besides those that may wait for a model
_STALLED_SECONDS = 60.0


def bounded(app: ASGIApp, settings: ServerSettings) -> ASGIApp:
    """Each kind has its own count, since a page's request waits for those that it sends to the API."""
    in_hand: Counter[str] = Counter()
    large_page = asyncio.Lock()  # a page sends several at once, so they take turns and are not refused

    def is_large(scope: Scope) -> bool:
        headers = Headers(scope=scope)
        declared = headers.get("content-length", "0")
        return (
            "transfer-encoding" in headers or not declared.isdecimal() or float(declared) > settings.max_request_bytes
        )

    async def bound(scope: Scope, receive: Receive, send: Send) -> None:
        kind = "requests" if is_api(scope["path"]) else "pages"
        most = settings.max_waiting + _QUICK_REQUESTS
        if is_upload(scope["method"], scope["path"]):
            kind = "uploads"
            most = _TRANSFERS
        elif is_download(scope["path"]):
            kind = "downloads"
            most = _TRANSFERS
        if in_hand[kind] >= most and scope["path"] != f"{API_ROOT}/health":
            message = f"The server is busy with {most} {kind}. Try again in a few seconds."
            return await error_response(503, "busy", message)(scope, receive, send)
        in_hand[kind] += 1
        try:
            async with large_page if kind == "pages" and is_large(scope) else nullcontext():
                await app(scope, _impatient(receive), send)
        finally:
            in_hand[kind] -= 1

    return bound


def _impatient(receive: Receive) -> Receive:
    """A body that stops coming counts as cut off, and gives up its place."""
    patience: float | None = _STALLED_SECONDS

    async def next_message() -> Message:
        nonlocal patience
        try:
            async with asyncio.timeout(patience):
                message = await receive()
        except TimeoutError:
            return {"type": "http.disconnect"}
        patience = patience if message.get("more_body") else None
        return message

    return next_message
