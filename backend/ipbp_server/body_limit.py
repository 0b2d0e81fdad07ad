"""Refuse an oversized request as it arrives, whether or not it declares its length."""

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class BodyLimit:
    def __init__(self, app: ASGIApp, limit: int) -> None:
        self._app, self._limit = app, limit

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > self._limit:
                raise HTTPException(
                    413, f"The request is over {self._limit:,} bytes (IPBP_MAX_REQUEST_BYTES). Send it in parts."
                )
            return message

        await self._app(scope, counted, send)
