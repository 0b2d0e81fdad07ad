"""A bound on the requests in hand, so that a flood is turned away and does not queue up in memory."""

from collections import Counter

from starlette.types import ASGIApp, Receive, Scope, Send

from ipbp_server.errors import error_response
from ipbp_server.paths import API_ROOT, is_api, is_upload
from ipbp_server.settings import ServerSettings

_UPLOADS = 4
_QUICK_REQUESTS = 192  # besides those that may wait for a model


def bounded(app: ASGIApp, settings: ServerSettings) -> ASGIApp:
    """Each kind has its own count, since a page's request waits for those that it sends to the API."""
    in_hand: Counter[str] = Counter()

    async def bound(scope: Scope, receive: Receive, send: Send) -> None:
        kind, most = "requests" if is_api(scope["path"]) else "pages", settings.max_waiting + _QUICK_REQUESTS
        if is_upload(scope["method"], scope["path"]):
            kind, most = "uploads", _UPLOADS
        if in_hand[kind] >= most and scope["path"] != f"{API_ROOT}/health":
            message = f"The server is busy with {most} {kind}. Try again in a few seconds."
            return await error_response(503, "busy", message)(scope, receive, send)
        in_hand[kind] += 1
        try:
            await app(scope, receive, send)
        finally:
            in_hand[kind] -= 1

    return bound
