"""Taking in one uploaded file."""

from collections.abc import Callable, Coroutine
from pathlib import PureWindowsPath
from typing import Any

from fastapi import HTTPException, Request, Response, UploadFile
from fastapi.routing import APIRoute

from ipbp_core.errors import StorageError, shown_name


class UploadRoute(APIRoute):
    """Reads the form before FastAPI would, which holds a thousand parts in memory and calls a full disk bad input."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_upload(request: Request) -> Response:
            if request.method == "POST":
                try:
                    await request.form(max_files=1, max_fields=4)
                except OSError as error:
                    raise StorageError(
                        f"The server's temporary folder cannot hold the upload: {error.strerror}. Nothing was changed."
                    ) from None
                except (ValueError, LookupError):
                    raise HTTPException(400, "The body is not a well-formed form.") from None
            return await handle(request)

        return handle_upload


def upload_name(file: UploadFile, fallback: str) -> str:
    """For messages and ids only: it is never used as a path."""
    name = PureWindowsPath(file.filename or "").name  # this flavour splits at both kinds of slash
    return shown_name(name).strip() or fallback
