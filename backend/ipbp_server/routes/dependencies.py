"""What most routes are given."""

from collections.abc import Iterator
from typing import Annotated

from fastapi import Depends, Request
from fastapi.dependencies.models import Dependant

from ipbp_core.errors import InputError, quoted
from ipbp_server.settings import ServerSettings


async def _settings(request: Request) -> ServerSettings:
    settings: ServerSettings = request.app.state.settings
    return settings


SettingsDependency = Annotated[ServerSettings, Depends(_settings)]


async def refuse_unknown_parameters(request: Request) -> None:
    """FastAPI would ignore one, and a filter that is ignored gives a wrong answer that looks right."""
    known = list(_parameters(request.scope["route"].dependant))
    for name in request.query_params.keys() - known:
        taken = f"It takes: {', '.join(known)}." if known else "It takes none."
        raise InputError(f"This route has no query parameter {quoted(name)}. {taken}")


def _parameters(dependant: Dependant) -> Iterator[str]:
    for parameter in dependant.query_params:
        yield from getattr(parameter.field_info.annotation, "model_fields", [parameter.alias])
    for each in dependant.dependencies:
        yield from _parameters(each)
