"""A stand-in for Hugging Face on loopback, with a few models and their revisions. It can fail as the real one does.

Like some mirrors, it serves no listing of a repository's tree.
"""

import hashlib
import json
import re
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread
from urllib.parse import unquote

from huggingface_hub import constants

MODEL, CAUSAL, GATED, MISSPELT = "lab/tiny", "lab/causal", "lab/gated", "lab/tinny"
COMMIT = "a" * 40
_ABOUT = re.compile(r"api/models/(?P<model>[^/]+/[^/]+)(?:/revision/(?P<revision>.+))?")
_FILE = re.compile(r"(?P<model>[^/]+/[^/]+)/resolve/(?P<revision>.+)/(?P<file>[^/]+)")


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.server.stalls:
            self.server.closing.wait()
            return
        status, headers, content = self._answer(unquote(self.path.split("?")[0]).strip("/"))
        self.send_response(status)
        for name, value in ({"X-Repo-Commit": COMMIT} | headers | {"Content-Length": str(len(content))}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET" and not (self.server.drops_weights and self.path.endswith(".safetensors")):
            self.wfile.write(content)

    def _answer(self, address):
        if self.server.fails_with:
            return self.server.fails_with, {}, b""
        if GATED in address:
            return 403, {"X-Error-Code": "GatedRepo"}, b""
        asked = _ABOUT.fullmatch(address) or _FILE.fullmatch(address)
        if not asked or asked["model"] not in self.server.refs:
            return 401, {"X-Error-Code": "RepoNotFound"}, b""
        commit = self.server.refs[asked["model"]].get(asked["revision"] or "main")
        if commit is None:
            return 404, {"X-Error-Code": "RevisionNotFound"}, b""
        files = {path.name: path for path in self.server.commits[asked["model"], commit].iterdir()}
        if asked.re is _ABOUT:
            siblings = [{"rfilename": name} for name in files]
            about = {"id": asked["model"], "sha": commit, "private": False, "siblings": siblings}
            return 200, {}, json.dumps(about).encode()
        if asked["file"] in files:
            content = files[asked["file"]].read_bytes()
            return 200, {"ETag": f'"{hashlib.sha1(content).hexdigest()}"', "X-Repo-Commit": commit}, content
        return 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit}, b""

    do_HEAD = do_POST = do_CONNECT = do_GET  # noqa: N815 (http.server's own name)

    def log_message(self, *_):
        pass


class _Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.refs = {}
        self.commits = {}
        self.stalls = False
        self.fails_with = None
        self.closing = Event()

    def publish(self, model, folder, *branches, commit=None):
        """A new commit, to which the branches now point. Older ones stay."""
        commit = commit or hashlib.sha1(f"{model} {len(self.commits)}".encode()).hexdigest()
        self.commits[model, commit] = folder
        self.refs.setdefault(model, {}).update(dict.fromkeys((commit, *branches), commit))
        return commit

    def take_requests_of_this_process(self, monkeypatch):
        endpoint = self.environment["HF_ENDPOINT"]
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", self.environment["HF_HUB_CACHE"])
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)


@contextmanager
def hub(folder, cache, causal=None):
    """Its `environment` sends a process to it."""
    with _Hub() as server:
        server.publish(MODEL, folder, "main", commit=COMMIT)
        if causal:
            server.publish(CAUSAL, causal, "main", commit=COMMIT)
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
            server.closing.set()
            server.shutdown()
