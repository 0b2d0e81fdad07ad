"""Which of the server's own folders a request may name as a model."""

import os
import re
from pathlib import Path

from ipbp_core.errors import quoted
from ipbp_core.store import catalog
from ipbp_core.store.home import cannot_store
from ipbp_server.errors import ForbiddenError
from ipbp_server.settings import ServerSettings

_HUB_NAME = re.compile(r"\w[\w.-]*(?:/\w[\w.-]*)?", re.ASCII)


def require_allowed(model: str, settings: ServerSettings) -> None:
    if not _is_allowed(model, settings):
        raise ForbiddenError(
            f"{quoted(model)} is neither a Hugging Face name nor a folder that this server may load. Put the model "
            "under IPBP_HOME/models and give its full path, or add its folder to IPBP_MODEL_FOLDERS."
        )


def require_allowed_for(probe_id: str, model: str, settings: ServerSettings) -> None:
    """A probe that the server's owner saved may name any folder. An uploaded one is as good as a request."""
    if os.path.lexists(catalog.upload_mark(probe_id, settings.home)):
        require_allowed(model, settings)


def mark_if_foreign(probe_id: str, model: str, settings: ServerSettings) -> None:
    """Call it before an upload is stored. Such a probe can still be browsed."""
    if _is_allowed(model, settings):
        return
    mark = catalog.upload_mark(probe_id, settings.home)
    try:
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.touch()
    except OSError as error:
        raise cannot_store(probe_id, settings.home, error) from None


def _is_allowed(model: str, settings: ServerSettings) -> bool:
    if _HUB_NAME.fullmatch(model) and not os.path.lexists(model):  # a folder of that name would be loaded first
        return True
    try:
        named, *folders = (
            Path(os.path.realpath(os.path.expanduser(each)))
            for each in (Path(model), settings.home / "models", *settings.model_folders)
        )
    except ValueError:
        return False
    return any(map(named.is_relative_to, folders))
