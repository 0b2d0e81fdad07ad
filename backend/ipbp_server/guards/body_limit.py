"""Refuse an oversized request: unread if it declares its length, and otherwise as it arrives."""

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ipbp_server.paths import is_upload
from ipbp_server.settings import ServerSettings

_FORM_BYTES = 10_000  # what a form adds to its file


class BodyLimit:
    def __init__(self, app: ASGIApp, settings: ServerSettings) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        limit, name, room, received = self._settings.max_request_bytes, "IPBP_MAX_REQUEST_BYTES", 0, 0
        if is_upload(scope["method"], scope["path"]):
            limit, name, room = self._settings.max_file_bytes, "IPBP_MAX_FILE_BYTES", _FORM_BYTES
        declared = Headers(scope=scope).get("content-length", "")

        def require_within(size: float) -> None:
            if size > limit + room:
                raise HTTPException(413, f"The request is over {limit:,} bytes ({name}). Send it in parts.")

        async def counted() -> Message:
            nonlocal received
            require_within(float(declared) if declared.isdecimal() else 0)
            message = await receive()
            require_within(received := received + len(message.get("body", b"")))
            return message

        return await self._app(scope, counted, send)
