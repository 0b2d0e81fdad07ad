"""What a request is, by its method and path alone: all that is known before it is routed."""

API_ROOT = "/api/v1"

_UPLOADS = {f"{API_ROOT}/{name}" for name in ("treebanks", "probes", "pairs", "texts")}
_DOWNLOADS = ("/archive", "/report", "/trees")
_ONLY_ANSWERING = {
    f"{API_ROOT}/{name}"
    for name in (
        "ask",
        "matches",
        "parse",
        "read",
        "scores",
        "explain",
        "mask",
        "draw",
        "intervene",
        "attribute",
        "pairs/make",
        "trace",
        "report",
    )
}


def is_api(path: str) -> bool:
    return path.split("/")[1:2] == ["api"]


def is_upload(method: str, path: str) -> bool:
    return method == "POST" and path in _UPLOADS


def is_download(path: str) -> bool:
    return path.startswith((f"{API_ROOT}/probes/", f"{API_ROOT}/jobs/")) and path.endswith(_DOWNLOADS)


def is_write(method: str, path: str) -> bool:
    """A new route counts as one until it is listed above. The dashboard's own callbacks never write."""
    return is_api(path) and method not in ("GET", "HEAD", "OPTIONS") and path not in _ONLY_ANSWERING
