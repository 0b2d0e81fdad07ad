"""A visit fails its test on anything that goes wrong in the browser, except what the test declares."""

from contextlib import contextmanager
from urllib.parse import urlsplit

_FAULTS = {}


@contextmanager
def visiting(browser, site, *, newcomer=False):
    """The faults are a script's error, a request that fails or is refused, and a request to another address.

    All but a `newcomer` have opened the further settings before, and so find them open.
    """
    context = browser.new_context(base_url=site, viewport={"width": 1024, "height": 900})
    if not newcomer:
        context.add_init_script("if (origin !== 'null') sessionStorage.setItem('more settings', 'open')")
    page = context.new_page()
    page.set_default_timeout(45_000)
    faults = _FAULTS[page] = []

    def logged(message):
        # The browser also logs each request that goes wrong, and those are noted below with their addresses.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    def failed(request):
        if request.failure != "net::ERR_ABORTED":  # the page itself withdrew it
            faults.append(f"lost {_name(request)}")

    page.on("console", logged)
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda request: request.url.startswith((site, "blob:", "data:")) or faults.append(request.url))
    page.on("requestfailed", failed)
    page.on("response", lambda answer: answer.status < 400 or faults.append(f"{answer.status} {_name(answer.request)}"))
    try:
        yield page
        overflow = page.evaluate("document.documentElement.scrollWidth - innerWidth")
        failure = page.locator("#failure").all_inner_texts()
    finally:
        context.close()
        del _FAULTS[page]
    assert faults == []
    assert overflow <= 0
    assert not any(failure)


@contextmanager
def refused(page, status, request):
    """What the block does is refused exactly once. `request` is a method and a path, as in `POST /api/v1/jobs`."""
    with page.expect_response(lambda answer: (answer.status, _name(answer.request)) == (status, request)):
        yield
    _FAULTS[page].remove(f"{status} {request}")


@contextmanager
def unreachable(page):
    """Requests get no answer within the block. The page repeats them, so their number is not known."""
    yield
    faults = _FAULTS[page]
    assert any(fault.startswith("lost ") for fault in faults)
    faults[:] = [fault for fault in faults if not fault.startswith("lost ")]


def _name(request):
    return f"{request.method} {urlsplit(request.url).path}"
