"""The server's own `IPBP_*` settings."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, NonNegativeFloat, PositiveFloat, PositiveInt, SecretStr
from pydantic_settings import NoDecode

from ipbp_core.errors import quoted
from ipbp_core.model_record import ModelRecord
from ipbp_core.models.source import ModelSource, is_hub_name
from ipbp_core.settings import Settings
from ipbp_core.store import catalog
from ipbp_server.errors import ForbiddenError


def _split(value: object) -> object:
    return [each.strip() for each in value.split(",") if each.strip()] if isinstance(value, str) else value


def _host(name: str) -> str:
    if not re.fullmatch(r"[\w.-]+|\*", name, re.ASCII):
        raise ValueError("give host names with no scheme or port, such as probes.example.org")
    return name.lower()


def _origin(origin: str) -> str:
    if not re.fullmatch(r"https?://[\w.:\[\]-]+/?", origin, re.ASCII):
        raise ValueError("give each origin in full and with no path, such as https://notebooks.example.org")
    return origin.lower().rstrip("/")


_LISTED = BeforeValidator(_split)


class ServerSettings(Settings):
    token: SecretStr | None = None
    """What uploads, jobs and deletions need. Without one, they are allowed only on a loopback address."""
    read_only: bool = False
    """Whether uploads, jobs and deletions are off."""
    allowed_hosts: Annotated[tuple[Annotated[str, AfterValidator(_host)], ...], NoDecode, _LISTED] = ()
    """Further host names of the server, separated by commas."""
    allowed_origins: Annotated[tuple[Annotated[str, AfterValidator(_origin)], ...], NoDecode, _LISTED] = ()
    """Other sites whose pages may call the server, separated by commas."""
    model_folders: Annotated[tuple[Path, ...], NoDecode, _LISTED] = ()
    """Folders besides `IPBP_HOME/models` from which a request may load a model, a tokenizer or an adapter's base."""
    log_level: Literal["debug", "info", "warning"] = "info"
    """How much the server logs."""
    max_sentences: PositiveInt = 500
    """The most sentences in a request."""
    max_request_bytes: PositiveInt = 1_000_000
    """The largest request body, except for uploads."""
    max_request_words: PositiveInt = 100_000
    """The most words, and the most subword pieces, that one request may send through the model."""
    max_waiting: PositiveInt = 64
    """How many requests may wait for a model."""
    max_jobs: PositiveInt = 20
    """How many jobs may be queued or running."""
    max_models: PositiveInt = 2
    """How many models stay loaded, besides a running job's."""
    model_idle_seconds: PositiveFloat = 900
    """How long an unused model stays loaded."""
    checkpoint_seconds: NonNegativeFloat = 60
    """How often a job saves its progress."""
    preload: bool = True
    """Whether the server loads the default model just after it starts."""

    def may_load(self, model: str) -> bool:
        if is_hub_name(model):
            return True
        try:
            named, *folders = (
                Path(os.path.realpath(os.path.expanduser(each)))
                for each in (Path(model), self.home / "models", *self.model_folders)
            )
        except ValueError:
            return False
        return any(map(named.is_relative_to, folders))

    def require_loadable(self, model: str) -> None:
        if not self.may_load(model):
            raise ForbiddenError(
                f"{quoted(model)} is neither a Hugging Face name nor a folder that this server may load. Put the model "
                "under IPBP_HOME/models and give its full path, or add its folder to IPBP_MODEL_FOLDERS."
            )

    def require_allowed(self, named: Iterable[str]) -> None:
        """What a model names in turn, such as an adapter's base, is held to the same limits when it is loaded."""
        for name in named:
            self.require_loadable(name)

    def require_allowed_for(self, probe_id: str, model: ModelRecord) -> None:
        """A probe that the server's owner saved may name any folder. An uploaded one is as good as a request."""
        if catalog.is_foreign(probe_id, self.home):
            self.require_allowed(ModelSource.recorded(model).named)
