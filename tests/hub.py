"""A stand-in for Hugging Face on loopback, which holds one model and can fail as the real one does."""

import hashlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

MODEL, GATED, MISSPELT = "lab/tiny", "lab/gated", "lab/tinny"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        repository, _, file = self.path.split("?")[0].strip("/").partition("/resolve/")
        path, content = self.server.folder / file.partition("/")[2], b""
        headers = {"X-Repo-Commit": "a" * 40}
        if GATED in repository:
            status, headers = 403, {"X-Error-Code": "GatedRepo"}
        elif MODEL not in repository:
            status, headers = 401, {"X-Error-Code": "RepoNotFound"}
        elif not path.is_file():
            status, headers["X-Error-Code"] = 404, "EntryNotFound"
        else:
            status, content = 200, path.read_bytes()
            headers["ETag"] = f'"{hashlib.sha256(content).hexdigest()}"'
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(content))}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET" and not (self.server.drops_weights and path.suffix == ".safetensors"):
            self.wfile.write(content)

    do_HEAD = do_GET  # noqa: N815 (http.server's own name)

    def log_message(self, *_):
        pass


@contextmanager
def hub(folder, cache):
    """Its `environment` sends a process to it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.folder, server.drops_weights = folder, False
        server.environment = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(cache),
            "HF_HUB_CACHE": str(cache / "hub"),
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
            "no_proxy": "127.0.0.1",
        }
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
