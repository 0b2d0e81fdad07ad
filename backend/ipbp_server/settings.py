"""The server's own `IPBP_*` settings."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, NonNegativeFloat, PositiveFloat, PositiveInt, SecretStr
from pydantic_settings import NoDecode

from ipbp_core.errors import quoted
from ipbp_core.models.source import is_hub_name
from ipbp_core.settings import Settings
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
    read_only: bool = False
    allowed_hosts: Annotated[tuple[Annotated[str, AfterValidator(_host)], ...], NoDecode, _LISTED] = ()
    allowed_origins: Annotated[tuple[Annotated[str, AfterValidator(_origin)], ...], NoDecode, _LISTED] = ()
    model_folders: Annotated[tuple[Path, ...], NoDecode, _LISTED] = ()
    log_level: Literal["debug", "info", "warning"] = "info"
    max_sentences: PositiveInt = 500
    max_request_bytes: PositiveInt = 1_000_000
    max_request_words: PositiveInt | None = None
    max_waiting: PositiveInt = 64
    max_jobs: PositiveInt = 20
    max_models: PositiveInt = 2
    model_idle_seconds: PositiveFloat = 900
    checkpoint_seconds: NonNegativeFloat = 60
    preload: bool = True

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
