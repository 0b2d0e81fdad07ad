"""Refuse an oversized request as it arrives, whether or not it declares its length."""

from collections.abc import Collection

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ipbp_server.settings import ServerSettings

_FORM_BYTES = 10_000  # what a form adds to its file


class BodyLimit:
    def __init__(self, app: ASGIApp, settings: ServerSettings, uploads: Collection[str]) -> None:
        self._app, self._settings, self._uploads = app, settings, uploads

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        limit, name, received = self._settings.max_request_bytes, "IPBP_MAX_REQUEST_BYTES", 0
        if scope.get("path") in self._uploads:
            limit, name, received = self._settings.max_file_bytes, "IPBP_MAX_FILE_BYTES", -_FORM_BYTES

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, f"The request is over {limit:,} bytes ({name}). Send it in parts.")
            return message

        await self._app(scope, counted, send)
