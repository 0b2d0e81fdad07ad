"""The REST API, as the pages call it."""

import json
import re
from typing import Any
from urllib.parse import quote

import httpx

Json = dict[str, Any]
_OWN_PATH = re.compile(r"(?:/(?!\.\.(?:/|$))[^/\x00-\x1f\x7f]+)+")


class ApiError(Exception):
    """Carries a message that is fit to show."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


def probe_path(probe: str, resource: str = "") -> str:
    return f"/probes/{quote(probe, safe='')}/{resource}".rstrip("/")


def connection() -> dict[str, Any]:
    """No read timeout: a first parse waits for the model's download. No proxy: the API is ours, and bounds its load."""
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=20, keepalive_expiry=2)
    return {"timeout": httpx.Timeout(60, read=None), "limits": limits, "trust_env": False}


def no_answer(error: Exception) -> str:
    return f"The IPBP service does not answer ({str(error) or type(error).__name__}). Check that it is running."


class Api:
    """It only reads. Changes go from the browser to the API, with the user's own token."""

    def __init__(self, root: str) -> None:
        self._http = httpx.Client(base_url=root, **connection())

    def get(self, path: str, **parameters: Any) -> Json:
        result: Json = self._send("GET", path, params=parameters).json()
        return result

    def of_probe(self, probe: str, resource: str = "", **parameters: Any) -> Json:
        return self.get(probe_path(probe, resource), **parameters)

    def study(self, path: str) -> Json | None:
        try:
            return self.get(path)
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    def post(self, path: str, **body: Any) -> Json:
        result: Json = self._post(path, body).json()
        return result

    def draw(self, words: list[Json], marked: list[int]) -> str:
        return self._post("/draw", {"words": words, "marked": marked}).text

    def _post(self, path: str, body: Json) -> httpx.Response:
        # ASCII escapes carry even a lone surrogate to the API, which explains what is wrong with it.
        return self._send("POST", path, content=json.dumps(body), headers={"Content-Type": "application/json"})

    def _send(self, method: str, path: str, **options: Any) -> httpx.Response:
        if not _OWN_PATH.fullmatch(path):  # a path can come from the browser, and httpx would follow a whole address
            raise ApiError("The IPBP service has nothing at this address.", 404)
        try:
            response = self._http.request(method, path, **options)
        except httpx.HTTPError as error:
            raise ApiError(no_answer(error)) from error
        if response.is_success:
            return response
        try:
            message = response.json()["error"]["message"]
        except (ValueError, KeyError, TypeError):
            message = f"The IPBP service answered with status {response.status_code}."
        raise ApiError(message, response.status_code)
