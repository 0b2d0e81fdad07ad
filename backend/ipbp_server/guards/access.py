"""Who may ask what: the checks of host, origin and token, which stand in front of the API and the dashboard alike."""

import re
import secrets
import socket
from collections.abc import Sequence
from ipaddress import ip_address
from typing import Literal

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ipbp_core.errors import InputError, quoted
from ipbp_server.errors import error_response
from ipbp_server.paths import is_write
from ipbp_server.settings import ServerSettings

Writes = Literal["open", "token", "off"]

READS_ONLY = "ipbp.reads_only"
"""The key in a request's scope that tells a route that the caller may not start jobs."""

_FROM_PROXY = ("forwarded", "x-forwarded-for", "x-real-ip")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::[0-9]+)?", re.ASCII)


class Access:
    """`host` is what the server was asked to listen on, and `address` what that came to."""

    def __init__(self, settings: ServerSettings, host: str = "localhost", address: str = "127.0.0.1") -> None:
        self._token = settings.token.get_secret_value() if settings.token else None
        if self._token and not re.fullmatch(r"[!-~]+", self._token):
            raise InputError("IPBP_TOKEN must be ASCII with no spaces, since it is sent in a header.")
        self._read_only = settings.read_only
        self.origins = settings.allowed_origins
        self._names = {"localhost", host.lower(), *settings.allowed_hosts}
        if not (on_loopback := ip_address(address).is_loopback):
            self._names.add(socket.gethostname().lower())
        # Other host names mean a proxy, through which loopback is reached from elsewhere.
        private = on_loopback and not settings.allowed_hosts
        self.writes: Writes = "off" if self._read_only else "token" if self._token else "open" if private else "off"

    def refusal(self, method: str, path: str, headers: Headers) -> Response | None:
        host = headers.get("host", "").lower()
        origin = headers.get("origin")
        if not self._knows(host):
            message = f"This server is not set up to be called {quoted(host)}. Add the name to IPBP_ALLOWED_HOSTS."
            return error_response(403, "forbidden", message)
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}", *self.origins):
            message = "A page of another site cannot call this server, unless IPBP_ALLOWED_ORIGINS lists it."
            return error_response(403, "forbidden", message)
        return self.write_refusal(headers) if is_write(method, path) else None

    def write_refusal(self, headers: Headers) -> Response | None:
        if self.writes == "open" and not any(name in headers for name in _FROM_PROXY):
            return None
        if self._read_only:
            return error_response(403, "read_only", "This server is read-only: it stores nothing and runs no jobs.")
        if not self._token:
            message = "This server can be reached from other machines, so changes need a token. Set IPBP_TOKEN on it."
            return error_response(403, "read_only", message)
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and secrets.compare_digest(given.strip().encode(), self._token.encode()):
            return None
        message = "The token is wrong." if given else "This needs the server's token, as `Authorization: Bearer TOKEN`."
        return error_response(401, "unauthorized", message, {"WWW-Authenticate": "Bearer"})

    def _knows(self, host: str) -> bool:
        """Another site can point a name of its own at this server, and its pages are then of the same origin.

        It cannot do so with a numeric address, so any of those will do.
        """
        if not (parts := _HOST.fullmatch(host)):
            return False
        name = (parts[1] or parts[2]).removesuffix(".")
        try:
            return bool(ip_address(name))
        except ValueError:
            return name in self._names or "*" in self._names


def guarded(app: ASGIApp, access: Access, framers: Sequence[str] = ()) -> ASGIApp:
    """The pages of `framers` may show the dashboard in a frame, but cannot call the server."""
    safety = {
        "Content-Security-Policy": " ".join(["frame-ancestors 'self'", *access.origins, *framers]),
        "Referrer-Policy": "same-origin",  # a page's address can hold a user's sentence
        "X-Content-Type-Options": "nosniff",
    }

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(safety)
            await send(message)

        headers = Headers(scope=scope)
        refusal = access.refusal(scope["method"], scope["path"], headers)
        scope[READS_ONLY] = access.write_refusal(headers) is not None
        await (refusal or app)(scope, receive, send_safely)

    if not access.origins:
        return guard
    return CORSMiddleware(guard, access.origins, ["*"], ["Authorization"], expose_headers=["Retry-After"])
