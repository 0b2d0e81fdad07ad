"""The proxy passes the browser's requests on to an API in another process, so a page has one origin either way."""

import asyncio
from collections.abc import AsyncIterator

import httpx
from anyio import CancelScope
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, StreamingResponse
from starlette.types import Receive, Scope, Send

from ipbp_dashboard.api.client import connection_options, no_answer

_PASSED_ON = {b"accept", b"authorization", b"content-length", b"content-type"}
_PASSED_BACK = {"allow", "content-length", "content-type", "location", "retry-after", "www-authenticate"}


class Proxy:
    def __init__(self, address: str) -> None:
        try:
            self._url = httpx.URL(address)
        except httpx.InvalidURL as error:
            raise ValueError(address) from error
        if self._url.scheme not in ("http", "https") or not self._url.host or self._url.raw_path != b"/":
            raise ValueError(address)
        self._http = httpx.AsyncClient(headers={"Accept-Encoding": "identity"}, **connection_options())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        request = Request(scope, receive)
        target = scope["raw_path"]
        if scope["query_string"]:
            target += b"?" + scope["query_string"]
        has_body = "content-length" in request.headers or "transfer-encoding" in request.headers
        sent = asyncio.Event()

        async def body() -> AsyncIterator[bytes]:
            async for chunk in request.stream():
                yield chunk
            sent.set()

        try:
            onward = self._http.build_request(
                request.method,
                self._url.copy_with(raw_path=target),
                headers=[(name, value) for name, value in request.headers.raw if name in _PASSED_ON],
                content=body() if has_body else None,
            )
            answer = await self._answer(onward, sent, receive)
        except (httpx.HTTPError, httpx.InvalidURL, ClientDisconnect) as error:
            problem = {"error": {"code": "no_api", "message": no_answer(error)}}
            await JSONResponse(problem, 503, {"Retry-After": "5"})(scope, receive, send)
            return
        try:
            headers = {name: value for name, value in answer.headers.items() if name in _PASSED_BACK}
            if answer.next_request:
                headers["location"] = answer.next_request.url.raw_path.decode()
            await StreamingResponse(answer.aiter_raw(), answer.status_code, headers)(scope, receive, send)
        finally:
            await answer.aclose()

    async def _answer(self, onward: httpx.Request, sent: asyncio.Event, receive: Receive) -> httpx.Response:
        """If the client leaves once its body is `sent`, the proxy leaves too, and so the API stops its work."""

        async def watch(scope: CancelScope) -> None:
            await sent.wait()
            await receive()
            scope.cancel()

        with CancelScope() as scope:
            watching = asyncio.create_task(watch(scope))
            try:
                return await self._http.send(onward, stream=True)
            finally:
                watching.cancel()
        raise ClientDisconnect
