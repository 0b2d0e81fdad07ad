"""The one JSON shape of every error, and the one place that maps errors to it."""

import json
import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ipbp_core.errors import (
    CannotInterveneError,
    InputError,
    IpbpError,
    LimitError,
    ModelError,
    NotFoundError,
    ProbeError,
    StorageError,
    quoted,
)
from ipbp_core.store.holds import HeldError

logger = logging.getLogger(__name__)


class BusyError(IpbpError):
    """Too many requests or jobs are waiting."""


class ConflictError(IpbpError):
    """A request does not fit the present state of a job, a probe or a treebank."""


class ForbiddenError(IpbpError):
    """A request names something that the server's settings keep from it."""


class Problem(BaseModel):
    code: str = Field(examples=["invalid_input"])
    message: str = Field(examples=["The text is blank. Type a sentence."])


class ErrorBody(BaseModel):
    error: Problem


_KINDS: dict[type[IpbpError], tuple[int, str]] = {
    LimitError: (422, "over_limit"),
    InputError: (422, "invalid_input"),
    NotFoundError: (404, "not_found"),
    ProbeError: (409, "unreadable_probe"),
    CannotInterveneError: (422, "unsuitable_model"),
    ModelError: (503, "model_unavailable"),
    BusyError: (503, "busy"),
    ConflictError: (409, "conflict"),
    HeldError: (409, "conflict"),
    ForbiddenError: (403, "forbidden"),
    StorageError: (507, "storage"),
}
_CODES = {400: "bad_request", 404: "not_found", 405: "method_not_allowed"}
_MEANINGS = {
    400: "The body cannot be decoded.",
    401: "The server has a token, and the request did not give it.",
    403: "The server does not allow this host, origin or model folder, or is read-only.",
    404: "No such thing. The message says what there is.",
    409: "The probe is damaged or of another format version, the name is taken, or a job is in the way or not done.",
    413: "The body is too large.",
    422: "The input is blank, malformed or too long.",
    503: "The model cannot be loaded, or too many requests or jobs are waiting. See `Retry-After`.",
    507: "Something under IPBP_HOME cannot be read or written.",
}


def described(*statuses: int) -> dict[str, Any]:
    """As `documented`, for a finished OpenAPI document."""
    content = {"application/json": {"schema": {"$ref": f"#/components/schemas/{ErrorBody.__name__}"}}}
    return {str(status): {"content": content, "description": _MEANINGS[status]} for status in statuses}


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": ErrorBody, "description": _MEANINGS[status]} for status in statuses}


def error_response(status: int, code: str, message: str, headers: Mapping[str, str] | None = None) -> Response:
    # ASCII escapes let a message quote any input, a lone surrogate included.
    body = json.dumps({"error": {"code": code, "message": message}})
    return Response(body, status, {"Retry-After": "5"} if status == 503 else headers, "application/json")


def install_handlers(app: FastAPI) -> None:
    for kind in (IpbpError, RequestValidationError, HTTPException, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _handle)


async def _handle(_: Request, error: Exception) -> Response:
    for kind, (status, code) in _KINDS.items():
        if isinstance(error, kind):
            if status == HTTPStatus.INSUFFICIENT_STORAGE:
                logger.warning("%s", error)
            return error_response(status, code, str(error))
    if isinstance(error, ClientDisconnect):
        return error_response(400, "bad_request", "The request was cut off.")
    if isinstance(error, RequestValidationError):
        problems = [_describe(problem, error.body) for problem in error.errors()[:3]]
        return error_response(422, "invalid_input", " ".join(problems))
    if isinstance(error, HTTPException):
        code = _CODES.get(error.status_code) or HTTPStatus(error.status_code).name.lower()
        return error_response(error.status_code, code, str(error.detail), error.headers)
    return error_response(500, "internal", "Something went wrong in the server. Its log has the details.")


def _describe(problem: Mapping[str, Any], body: object) -> str:
    if problem["type"] == "json_invalid" or isinstance(problem.get("input"), bytes):
        return "The body is not JSON. Send a JSON object, with Content-Type: application/json."
    path = list(problem["loc"][1:])
    # Pydantic puts a job's kind before its field, and the user sent no field of that name.
    if isinstance(body, dict) and path[:1] == [body.get("kind")]:
        path = path[1:]
    field = ".".join(map(str, path))
    message = problem["msg"].removeprefix("Value error, ").rstrip(".")
    if problem["type"] == "string_unicode":
        message = f"{quoted(problem['input'])} is not valid Unicode: it holds half of a surrogate pair. Type it again"
    return f"{field}: {message}." if field else f"{message}."
