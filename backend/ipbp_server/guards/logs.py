"""The server's log. It never holds a body, a query or an exception's text, any of which can quote a user's sentence."""

import logging
import re
import time
import traceback
from typing import Any

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ipbp_server.paths import is_write

logger = logging.getLogger(__name__)

_PACKAGES = ("ipbp_core", "ipbp_cli", "ipbp_server", "ipbp_dashboard")
_PLAIN_PATH = re.compile(r"[\w./-]{1,200}", re.ASCII)
_QUIET_SECONDS = 10


class _Formatter(logging.Formatter):
    def formatException(self, exc_info: Any) -> str:  # noqa: N802 (logging's own name)
        parts = []
        error = exc_info[1]
        seen = set()
        while error is not None and id(error) not in seen:
            seen.add(id(error))
            parts.append(f"Traceback:\n{''.join(traceback.format_tb(error.__traceback__))}{type(error).__qualname__}")
            error = error.__cause__ or error.__context__
        return "\nwhich led to\n".join(reversed(parts))


def start_logging(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%S%z"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for package in _PACKAGES:
        logging.getLogger(package).handlers = []
        logging.getLogger(package).setLevel(level.upper())


def logged(app: ASGIApp) -> ASGIApp:
    """Changes are logged as info, and other requests as debug. Refusals and failures are warnings, a few at a time."""
    warned: dict[int, float] = {}

    async def log(scope: Scope, receive: Receive, send: Send) -> None:
        start = time.monotonic()
        method = scope["method"]
        path = scope["path"]

        async def send_and_log(message: Message) -> None:
            if message["type"] == "http.response.start":
                status = message["status"]
                now = time.monotonic()
                level = logging.INFO if is_write(method, path) and status < 400 else logging.DEBUG
                if (status in (401, 403) or status >= 500) and now >= warned.get(status, now):
                    level = logging.WARNING
                    warned[status] = now + _QUIET_SECONDS
                shown = path if _PLAIN_PATH.fullmatch(path) else "(another path)"
                client = scope.get("client") or "-"
                logger.log(
                    level, "%s %s: %d in %.0f ms, from %s", method, shown, status, 1e3 * (now - start), client[0]
                )
            await send(message)

        await app(scope, receive, send_and_log)

    return log
