"""Refuse an oversized request: unread if it declares its length, and otherwise as it arrives."""

from fastapi import FastAPI, Request, Response
from starlette.datastructures import Headers
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from ipbp_server.errors import error_response
from ipbp_server.paths import is_upload
from ipbp_server.settings import ServerSettings

_FORM_BYTES = 10_000  # what a form adds to its file


def limit_bodies(app: FastAPI, settings: ServerSettings) -> None:
    async def refuse(request: Request, _: Exception) -> Response:
        return _refusal(request.scope, settings)

    app.add_middleware(_BodyLimit, settings=settings)
    app.add_exception_handler(413, refuse)


class _BodyLimit:
    def __init__(self, app: ASGIApp, settings: ServerSettings) -> None:
        self._app = app
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        limit = self._settings.max_request_bytes
        if _is_upload(scope):
            limit = self._settings.max_file_bytes + _FORM_BYTES
        # Left to Starlette, a declared length is refused in plain text, and only after a DELETE has been carried out.
        declared = Headers(scope=scope).get("content-length", "")
        if declared.isdecimal() and float(declared) > limit:
            return await _refusal(scope, self._settings)(scope, receive, send)
        return await RequestBodyLimitMiddleware(self._app, limit)(scope, receive, send)


def _is_upload(scope: Scope) -> bool:
    return is_upload(scope["method"], scope["path"].removeprefix(scope.get("root_path", "")))


def _refusal(scope: Scope, settings: ServerSettings) -> Response:
    limit = f"{settings.max_request_bytes:,} bytes (IPBP_MAX_REQUEST_BYTES)"
    if _is_upload(scope):
        limit = f"{settings.max_file_bytes:,} bytes (IPBP_MAX_FILE_BYTES)"
    return error_response(413, "over_limit", f"The request is over {limit}. Send it in parts.")
