"""The API and the dashboard in one process."""

import socket
import sys
from typing import Any

import uvicorn
from a2wsgi import WSGIMiddleware

from ipbp_core.errors import InputError
from ipbp_dashboard.app import create_dashboard
from ipbp_server.app import API_ROOT, create_api
from ipbp_server.settings import ServerSettings

_SPARE_THREADS = 16


def serve(host: str, port: int) -> None:
    settings = ServerSettings.read()
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error}. Choose another --host or --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address, port = listener.getsockname()[:2]
    address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"

    api: Any = create_api(settings)
    # Callbacks block while they wait for the model, so there are more threads than can be waiting at once.
    flask: Any = create_dashboard(url + API_ROOT).server
    dashboard = WSGIMiddleware(flask, workers=settings.max_waiting + _SPARE_THREADS)

    async def both(scope: Any, receive: Any, send: Any) -> None:
        for_dashboard = scope["type"] == "http" and scope["path"].split("/")[1:2] != ["api"]
        await (dashboard if for_dashboard else api)(scope, receive, send)

    print(f"Dashboard: {url}\nREST API:  {url}{API_ROOT}/docs", file=sys.stderr, flush=True)
    # No access log: a page's address can hold a user's sentence.
    config = uvicorn.Config(both, log_level="warning", access_log=False, timeout_graceful_shutdown=3)
    uvicorn.Server(config).run(sockets=[listener])
