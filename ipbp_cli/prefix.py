"""Serving under a path prefix. Some proxies take the prefix off a request and others leave it on, and both work."""

import re
from urllib.parse import quote, unquote

from starlette.types import ASGIApp, Receive, Scope, Send

from ipbp_core.errors import InputError, quoted
from ipbp_server.paths import is_api

_SEGMENT = r"/(?!\.\.?(?:/|$))(?:[\w.~@+-]|%[0-9A-Fa-f]{2})+"


def checked_prefix(given: str) -> str:
    """It starts with a slash and does not end with one, or is empty."""
    prefix = f"/{given.strip('/')}".rstrip("/")
    if not re.fullmatch(f"(?:{_SEGMENT})*", prefix, re.ASCII) or is_api(prefix):
        raise InputError(
            f"{quoted(given)} cannot be the root path. Give a path such as /user/ada/proxy/8050, with no host, and "
            "not under /api. Write other characters as they stand in an address, such as %20."
        )
    return prefix


def without_prefix(app: ASGIApp, prefix: str) -> ASGIApp:
    """It stands in front of the guards, which know a request by its plain path."""
    plain = unquote(prefix)

    async def stripped(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"].startswith(f"{plain}/"):
            path = scope["path"].removeprefix(plain)
            scope = {**scope, "path": path, "raw_path": quote(path).encode()}
        elif scope["path"] == plain:
            scope = {**scope, "path": "/", "raw_path": b"/"}
        await app(scope, receive, send)

    return stripped if prefix else app


def with_prefix(scope: Scope, prefix: str) -> Scope:
    """As ASGI has it, so that the applications write their addresses with the prefix."""
    return {**scope, "root_path": prefix, "path": prefix + scope["path"]}
