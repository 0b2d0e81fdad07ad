"""The dashboard behind a proxy with a prefix, and inside a notebook."""

import json
import re
import shutil
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import urlsplit

import httpx
import pytest
from jupyter_client.manager import run_kernel
from playwright.sync_api import expect

from ipbp_cli.prefix import checked_prefix
from ipbp_core import InputError
from ipbp_dashboard.shell.navigation import PAGES, TABS
from tests.dashboard.actions import saved, settle, upload
from tests.dashboard.visits import visiting
from tests.servers import serving

PREFIX = "/user/ada%20l/proxy/8050"


@contextmanager
def local_server(handler):
    server = ThreadingHTTPServer(("127.0.0.1", 0), type("Quiet", (handler,), {"log_message": lambda *_: None}))
    server.handle_error = lambda *_: None  # the browser withdraws requests when it leaves a page
    Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()


def proxy_to(address):
    """As JupyterHub's does, it takes the prefix off, keeps the host's name, and has nothing outside the prefix."""

    class Proxy(BaseHTTPRequestHandler):
        def passed_on(self):
            if not self.path.startswith(f"{PREFIX}/"):
                return self.send_error(404)
            onward = HTTPConnection(urlsplit(address).netloc)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {**self.headers, "X-Forwarded-For": "127.0.0.1"}
            onward.request(self.command, self.path.removeprefix(PREFIX), body or None, headers)
            answer = onward.getresponse()
            self.send_response(answer.status)
            for name, value in answer.getheaders():
                if name.lower() != "transfer-encoding":
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer.read())
            return onward.close()

        do_GET = do_POST = do_DELETE = passed_on  # noqa: N815

    return local_server(Proxy)


@pytest.mark.parametrize(("given", "prefix"), [("", ""), ("/", ""), ("ipbp/", "/ipbp"), (PREFIX, PREFIX)])
def test_a_prefix_is_tidied(given, prefix):
    assert checked_prefix(given) == prefix


@pytest.mark.parametrize("given", ["https://example.org/x", "/a b", '/a"b', "/a/../b", "/a//b", "/api/x", "/a?b"])
def test_what_is_no_prefix_is_refused(given):
    with pytest.raises(InputError, match="cannot be the root path"):
        checked_prefix(given)


def test_every_page_works_through_a_proxy_with_a_prefix(browser, causal_home, tmp_path, dev_file):
    shutil.copytree(causal_home / "probes" / "causal", tmp_path / "probes" / "causal")
    with (
        serving(tmp_path, "--root-path", PREFIX, preload=False, token="secret") as server,
        proxy_to(server.address) as outside,
        visiting(browser, outside) as page,
    ):
        page.goto(f"{PREFIX}/?probe=causal&text=the fox saw a hen")
        expect(page.locator("#heads-arrows-drawn .form")).to_have_count(5)
        seen = set()
        for tab, pages in TABS.items():
            page.locator("nav.tabs").get_by_role("link", name=tab).click()
            for entry in pages:
                if entry is not pages[0]:
                    page.locator("nav.pages").get_by_role("link", name=entry.title).click()
                expect(page).to_have_title(f"{entry.title} · causal · IPBP")
                settle(page)
                assert urlsplit(page.url).path == PREFIX + entry.path
                links = page.locator("a[href^='/']").evaluate_all("all => all.map(x => x.getAttribute('href'))")
                assert [link for link in links if not link.startswith(f"{PREFIX}/")] == []
                seen.add(entry.path)
        assert seen == set(PAGES)
        page.locator("#work-token").fill("secret")
        page.wait_for_function("sessionStorage.getItem('token') === 'secret'")
        upload(page, "Upload a treebank", dev_file)
        expect(page.locator("#work-treebanks-message")).to_contain_text("Added")

        page.get_by_role("link", name="Parse", exact=True).click()
        page.locator('.parsed .arc[data-word="2"]').click()
        expect(page).to_have_url(re.compile(f"{PREFIX}/parse\\?.*word=2"))
        page.reload()
        expect(page.locator("#parse-arc-title")).to_contain_text("fox depends on")
        assert b"\tfox\t" in saved(page, page.get_by_label("Save this tree as CoNLL-U"))
        assert b"IPBP report" in saved(page, page.get_by_text("Save a report to share"))
        page.goto(f"{PREFIX}/api/v1/docs")
        expect(page.locator(".servers")).to_contain_text(PREFIX)

        # Another proxy leaves the prefix on, and the guards must know a change in either form.
        origin = server.address.removesuffix(PREFIX)
        for start in (origin, origin + PREFIX):
            assert httpx.get(f"{start}/api/v1/probes/causal", trust_env=False).status_code == 200
            assert httpx.delete(f"{start}/api/v1/probes/causal", trust_env=False).status_code == 401
        assert httpx.delete(f"{origin}{PREFIX}{PREFIX}/api/v1/probes/causal", trust_env=False).status_code == 404


def test_a_kernel_shows_a_probe_and_a_model_that_are_only_in_its_memory(
    browser, tiny_bert, dev_file, tmp_path, monkeypatch
):
    for name in ("IPBP_HOME", "IPYTHONDIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.delenv("JUPYTERHUB_SERVICE_PREFIX", raising=False)
    copy = shutil.copytree(tiny_bert, tmp_path / "model")

    def run(kernel, code):
        shown = []
        reply = kernel.execute_interactive(code, output_hook=shown.append, timeout=240)
        assert reply["content"]["status"] == "ok", reply["content"]
        return next((each["content"]["data"] for each in shown if each["msg_type"] == "execute_result"), None)

    with run_kernel() as kernel:
        run(
            kernel,
            "from transformers import AutoModel, AutoTokenizer\n"
            "from ipbp_cli import show_dashboard\n"
            "from ipbp_core import Probe\n"
            f"model, tokenizer = (x.from_pretrained({json.dumps(str(copy))}) for x in (AutoModel, AutoTokenizer))\n"
            f"probe = Probe.fit({json.dumps(str(dev_file))}, model, tokenizer=tokenizer, controls=False)",
        )
        shutil.rmtree(copy)
        cell = run(kernel, "shown = show_dashboard(probe); shown")["text/html"]
        assert run(kernel, "show_dashboard(probe)")["text/html"] == cell  # a cell that is run again starts no more
        address = re.search(r'src="(http://127\.0\.0\.1:\d+)', cell)[1]

        class Notebook(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                self.send_header("Content-Type", "text/html")
                self.end_headers()
                self.wfile.write(cell.encode())

        with local_server(Notebook) as notebook, browser.new_context() as context:
            page = context.new_page()
            page.goto(notebook)
            frame = page.frame_locator("iframe")
            expect(frame.locator("#heads-heatmap .hm image")).to_be_visible()
            frame.locator("#heads-text").fill("the fox saw a hen")
            frame.locator("#heads-text").press("Enter")
            expect(frame.locator("#heads-arrows-drawn .form")).to_have_count(5)

        with httpx.Client(base_url=f"{address}/api/v1", trust_env=False) as api:
            for headers in ({"Host": "example.org"}, {"Origin": notebook}):
                assert api.get("/probes/unsaved", headers=headers).status_code == 403
            assert api.post("/jobs", json={}, headers={"X-Forwarded-For": "127.0.0.1"}).status_code == 403
            assert "only in the notebook's memory" in api.get("/probes/unsaved/archive").json()["error"]["message"]
            assert not list(tmp_path.glob("probes/*"))
            run(kernel, "shown.close()")
            with pytest.raises(httpx.TransportError):
                api.get("/health")
