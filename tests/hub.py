"""A stand-in for Hugging Face on loopback, which holds a model or two and can fail as the real one does.

Like some mirrors, it serves no listing of a repository's tree.
"""

import hashlib
import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

MODEL, CAUSAL, GATED, MISSPELT = "lab/tiny", "lab/causal", "lab/gated", "lab/tinny"
COMMIT = "a" * 40


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        status, headers, content = self._answer(self.path.split("?")[0].strip("/"))
        self.send_response(status)
        for name, value in (headers | {"X-Repo-Commit": COMMIT, "Content-Length": str(len(content))}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET" and not (self.server.drops_weights and self.path.endswith(".safetensors")):
            self.wfile.write(content)

    def _answer(self, address):
        if GATED in address:
            return 403, {"X-Error-Code": "GatedRepo"}, b""
        model = next((name for name in self.server.folders if name in address), None)
        if model is None:
            return 401, {"X-Error-Code": "RepoNotFound"}, b""
        files = {path.name: path.read_bytes() for path in self.server.folders[model].iterdir()}
        hashes = {name: hashlib.sha1(content).hexdigest() for name, content in files.items()}
        if address == f"api/models/{model}" or address.startswith(f"api/models/{model}/revision/"):
            about = {"id": model, "sha": COMMIT, "private": False, "siblings": [{"rfilename": name} for name in files]}
            return 200, {}, json.dumps(about).encode()
        if (name := address.rpartition("/")[2]) in files:
            return 200, {"ETag": f'"{hashes[name]}"'}, files[name]
        return 404, {"X-Error-Code": "EntryNotFound"}, b""

    do_HEAD = do_POST = do_CONNECT = do_GET  # noqa: N815 (http.server's own name)

    def log_message(self, *_):
        pass


@contextmanager
def hub(folder, cache, causal=None):
    """Its `environment` sends a process to it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.folders = {MODEL: folder} | ({CAUSAL: causal} if causal else {})
        server.drops_weights = False
        server.requests = []
        server.environment = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(cache),
            "HF_HUB_CACHE": str(cache / "hub"),
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
            "no_proxy": "127.0.0.1",
        }
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
