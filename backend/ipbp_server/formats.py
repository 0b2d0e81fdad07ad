"""A result in the format that a request asks for."""

from typing import Any

from fastapi import Response
from pydantic import BaseModel

MEDIA_TYPES = {
    "json": "application/json",
    "jsonl": "application/jsonl",
    "csv": "text/csv",
    "markdown": "text/markdown",
    "html": "text/html",
    "svg": "image/svg+xml",
    "conllu": "text/plain",
    "latex": "text/x-tex",
    "zip": "application/zip",
}


def media(*formats: str) -> dict[int | str, dict[str, Any]]:
    """For a route's documentation."""
    return {200: {"content": {MEDIA_TYPES[name]: {"schema": {"type": "string"}} for name in formats}}}


def exported(result: BaseModel, format: str) -> Response:
    """A result has a `to_…` method for each format that its route offers besides JSON."""
    text = result.model_dump_json() if format == "json" else getattr(result, f"to_{format}")()
    return Response(text, media_type=MEDIA_TYPES[format])
