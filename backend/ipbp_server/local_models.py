"""Holding what orders and uploaded probes name to the server's limits on model folders.

What a model names in turn, such as an adapter's base, is held to them when it is loaded.
"""

import os

from ipbp_core.models.source import ModelSource
from ipbp_core.record import ModelRecord
from ipbp_core.store import catalog
from ipbp_core.store.home import cannot_store
from ipbp_server.settings import ServerSettings


def require_allowed(source: ModelSource, settings: ServerSettings) -> None:
    for name in source.named:
        settings.require_loadable(name)


def require_allowed_for(probe_id: str, model: ModelRecord, settings: ServerSettings) -> None:
    """A probe that the server's owner saved may name any folder. An uploaded one is as good as a request."""
    if os.path.lexists(catalog.upload_mark(probe_id, settings.home)):
        require_allowed(ModelSource.recorded(model), settings)


def mark_if_foreign(probe_id: str, model: ModelRecord, settings: ServerSettings) -> None:
    """Call it before an upload is stored. Such a probe can still be browsed."""
    if all(map(settings.may_load, ModelSource.recorded(model).named)):
        return
    mark = catalog.upload_mark(probe_id, settings.home)
    try:
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.touch()
    except OSError as error:
        raise cannot_store(probe_id, settings.home, error) from None
