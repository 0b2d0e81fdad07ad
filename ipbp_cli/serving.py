"""The API, the dashboard or both, behind one set of guards."""

import asyncio
import gc
import socket
import sys
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from typing import Any

import uvicorn
from starlette.types import ASGIApp, Receive, Scope, Send

from ipbp_cli.prefix import checked_prefix, with_prefix, without_prefix
from ipbp_core.errors import InputError
from ipbp_server.guards.access import Access, guarded
from ipbp_server.guards.crowding import bounded
from ipbp_server.guards.logs import logged, start_logging
from ipbp_server.paths import API_ROOT, is_api
from ipbp_server.settings import ServerSettings

_SPARE_THREADS = 16
_CALLBACK_BYTES = 32  # for each byte of a request, since a callback can carry that request's drawn trees
_WRITES = {
    "open": "Anyone on this machine can upload, run jobs and delete.",
    "token": "Uploads, jobs and deletions need IPBP_TOKEN.",
    "off": "Uploads, jobs and deletions are off. Beyond loopback they need IPBP_TOKEN, and no IPBP_READ_ONLY.",
}


class _LateApi:
    """The API takes a while to build. Meanwhile a browser loads the dashboard, and requests here wait."""

    def __init__(self, settings: ServerSettings, access: Access) -> None:
        self._settings = settings
        self._access = access
        self._ready = asyncio.Event()
        self._api: Any = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._ready.wait()
        await self._api(scope, receive, send)

    def created(self) -> Any:
        if not self._api:
            with _importing():
                from ipbp_server.app import create_api

                self._api = create_api(self._settings, self._access.writes)
        return self._api

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await asyncio.to_thread(self.created)
        async with self._api.router.lifespan_context(self._api):
            self._ready.set()
            yield

    def stop_work(self) -> None:
        """End the requests that wait for a model."""
        if self._api:
            self._api.state.library.admission.close()


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, api: _LateApi | None) -> None:
        super().__init__(config)
        self._api = api
        self._running = AsyncExitStack()

    async def main_loop(self) -> None:
        if self._api:
            await self._running.enter_async_context(self._api.running())
        await super().main_loop()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        async with self._running:
            if self._api:
                self._api.stop_work()  # first, since uvicorn waits for open requests
            await super().shutdown(sockets)


class Site:
    """A server that has its port, and has yet to be run. With `api_url`, requests for the API are passed on to that."""

    def __init__(
        self,
        settings: ServerSettings,
        listener: socket.socket,
        host: str,
        *,
        with_dashboard: bool = True,
        api_url: str | None = None,
        prefix: str = "",
        framers: Sequence[str] = (),
    ) -> None:
        address, port = listener.getsockname()[:2]
        self._listener = listener
        self.access = Access(settings, host, address)
        address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
        origin = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        self.url = origin + prefix
        api_url = api_url and api_url.rstrip("/").removesuffix(API_ROOT)

        self.own_api = None if api_url else _LateApi(settings, self.access)
        with _importing():
            api = self.own_api or _passing_on(str(api_url))
            pages = _dashboard((api_url or origin) + API_ROOT, settings, prefix) if with_dashboard else api

        async def routed(scope: Scope, receive: Receive, send: Send) -> None:
            await (api if is_api(scope["path"]) else pages)(with_prefix(scope, prefix), receive, send)

        app = without_prefix(logged(guarded(bounded(routed, settings), self.access, framers)), prefix)
        # uvicorn's access log would hold queries, and a page's query can hold a user's sentence.
        config = uvicorn.Config(
            app, ws="none", lifespan="off", log_config=None, access_log=False, timeout_graceful_shutdown=3
        )
        self._server = _Server(config, self.own_api)

    def run(self) -> None:
        self._server.run(sockets=[self._listener])

    def stop(self) -> None:
        self._server.should_exit = True


def serve(host: str, port: int, *, with_dashboard: bool, api_url: str | None, root_path: str) -> None:
    prefix, settings = checked_prefix(root_path), ServerSettings.read()
    start_logging(settings.log_level)
    site = Site(settings, listen(host, port), host, with_dashboard=with_dashboard, api_url=api_url, prefix=prefix)
    lines = [f"Dashboard: {site.url}"] if with_dashboard else []
    lines += [f"REST API:  {site.url}{API_ROOT}/docs", _WRITES[site.access.writes]]
    print("\n".join(lines), file=sys.stderr, flush=True)
    site.run()


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error}. Choose another --host or --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def _importing() -> Iterator[None]:
    """Imports make many objects and no garbage."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _passing_on(api_url: str) -> ASGIApp:
    from ipbp_dashboard.proxy import Proxy

    try:
        return Proxy(api_url)
    except ValueError:
        raise InputError(f"--api is {api_url!r}. Give an address such as http://127.0.0.1:8000.") from None


def _dashboard(api_root: str, settings: ServerSettings, prefix: str) -> Any:
    from a2wsgi import WSGIMiddleware

    from ipbp_dashboard.api.leaving import watched
    from ipbp_dashboard.app import create_dashboard

    flask: Any = create_dashboard(api_root, prefix).server
    flask.config["MAX_CONTENT_LENGTH"] = _CALLBACK_BYTES * settings.max_request_bytes
    # Callbacks block while they wait for the model, so there are more threads than can be waiting at once.
    pages: Any = WSGIMiddleware(flask, workers=settings.max_waiting + _SPARE_THREADS)
    return watched(pages)
