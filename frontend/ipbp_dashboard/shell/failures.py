"""A request that fails gets an error status and a message. `assets/failures.js` shows those of callbacks."""

import logging
from typing import NoReturn

from dash import Dash
from flask import abort, jsonify, request
from flask.typing import ResponseReturnValue

from ipbp_dashboard.api.client import ApiError, NoAnswerError
from ipbp_dashboard.shell.navigation import page_at
from ipbp_dashboard.ui.numbers import NumberError

logger = logging.getLogger(__name__)


def report(error: Exception) -> NoReturn:
    """The browser sends a callback again after a 503, and otherwise marks what it would have drawn as out of date."""
    if isinstance(error, NoAnswerError):
        _answer(503, str(error))
    if isinstance(error, ApiError):
        _answer(422, str(error), explained=isinstance(error, NumberError))
    logger.error("A callback failed.", exc_info=error)
    _answer(500, "Something went wrong. The server’s log has the details.")


def refuse_malformed_requests(app: Dash) -> None:
    """Dash takes a callback's body apart unchecked. A callback's own errors go to `report`."""

    def refuse(error: Exception) -> tuple[str, int]:
        logger.debug("A request could not be read.", exc_info=error)
        return "This is not a request that the dashboard sends. Reload the page.", 400

    for kind in (LookupError, TypeError, AttributeError, RecursionError):
        app.server.register_error_handler(kind, refuse)


def refuse_unknown_paths(app: Dash) -> None:
    """Dash would answer every path with the dashboard, which a program would take for success."""

    def refuse() -> ResponseReturnValue | None:
        is_routed = request.url_rule and request.url_rule.rule != "/<path:path>"
        if is_routed or page_at(request.path):
            return None
        if "text/html" in request.accept_mimetypes.values():
            return app.index(), 404  # the frame says that there is no such page, and offers the others
        message = "There is no page at this address. The REST API is under /api/v1, and /api/v1/docs lists its routes."
        return jsonify(error={"code": "not_found", "message": message}), 404

    app.server.before_request(refuse)


def _answer(status: int, message: str, *, explained: bool = False) -> NoReturn:
    """An error is `explained` if its message is already beside a widget."""
    response = jsonify(error={"message": message, "explained": explained})
    response.status_code = status
    abort(response)
