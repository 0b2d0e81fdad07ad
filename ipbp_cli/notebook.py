"""The dashboard inside a notebook, served by a thread of its kernel. The server is imported only when it is shown."""

from __future__ import annotations

import gc
import os
from dataclasses import dataclass
from html import escape
from threading import Thread
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from ipbp_core.names import DEFAULT_PROBE

if TYPE_CHECKING:
    from ipbp_cli.serving import Site
    from ipbp_core.probe import Probe

_LOCAL_PAGES = tuple(f"{scheme}://{host}:*" for scheme in ("http", "https") for host in ("localhost", "127.0.0.1"))


@dataclass(frozen=True)
class _Running:
    site: Site
    thread: Thread
    address: str
    """As the browser knows the server."""


_running: dict[tuple[int, str], _Running] = {}


@dataclass(frozen=True)
class Dashboard:
    url: str
    height: int
    _key: tuple[int, str]

    def close(self) -> None:
        """Stop the server, which the notebook's other dashboards share. A running job resumes with the next server."""
        if running := _running.pop(self._key, None):
            running.site.stop()
            running.thread.join()

    def __repr__(self) -> str:
        return f"<Dashboard at {self.url}>"

    def _repr_html_(self) -> str:
        url = escape(self.url)
        return (
            f'<iframe src="{url}" title="The IPBP dashboard" width="100%" height="{self.height:d}" style="border: 0">'
            f'</iframe><p><a href="{url}" target="_blank">Open the dashboard in a tab of its own</a></p>'
        )


def show_dashboard(
    probe: Probe | str = DEFAULT_PROBE, *, port: int = 0, root_path: str | None = None, height: int = 780
) -> Dashboard:
    """The dashboard for a probe or its id, which a notebook draws in a frame. The probe need not have been saved.

    The server listens only on this machine. `root_path` is where a proxy shows it, with `{port}` for its port. Under
    JupyterHub that is by default the path that jupyter-server-proxy gives it.
    """
    if root_path is None:
        hub = os.environ.get("JUPYTERHUB_SERVICE_PREFIX")
        root_path = f"{hub.rstrip('/')}/proxy/{{port}}" if hub else ""
    key = (port, root_path)
    if key not in _running:
        _running[key] = _start(port, root_path)
    running = _running[key]
    assert running.site.own_api
    library = running.site.own_api.created().state.library
    name = library.probe(probe).id if isinstance(probe, str) else library.host(probe)
    return Dashboard(f"{running.address}/?{urlencode({'probe': name})}", height, key)


def _start(port: int, root_path: str) -> _Running:
    from ipbp_cli.prefix import checked_prefix
    from ipbp_cli.serving import Site, listen
    from ipbp_server.settings import ServerSettings

    settings = ServerSettings.read().model_copy(update={"preload": False})
    checked_prefix(root_path.replace("{port}", "0"))  # before a port is taken
    listener = listen("127.0.0.1", port)
    prefix = checked_prefix(root_path.replace("{port}", str(listener.getsockname()[1])))
    site = Site(settings, listener, "127.0.0.1", prefix=prefix, framers=_LOCAL_PAGES)
    assert site.own_api
    site.own_api.created()  # here, so that a wrong setting is an error in the cell
    gc.unfreeze()  # the server freezes what it has imported, and with that the notebook's own objects
    thread = Thread(target=site.run, name="dashboard", daemon=True)
    thread.start()
    return _Running(site, thread, prefix or site.url)
