"""Keep other web sites from writing through a user's browser, which sends them a form without asking."""

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from ipbp_server.errors import error_response


class SameOrigin:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http" and scope["method"] not in ("GET", "HEAD"):
            headers = Headers(scope=scope)
            if "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host"):
                app = error_response(403, "forbidden", "A page of another site cannot send requests to this server.")
        await app(scope, receive, send)
