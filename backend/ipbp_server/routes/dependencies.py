"""What most routes are given."""

from typing import Annotated

from fastapi import Depends, Request

from ipbp_server.settings import ServerSettings


async def _settings(request: Request) -> ServerSettings:
    settings: ServerSettings = request.app.state.settings
    return settings


SettingsDependency = Annotated[ServerSettings, Depends(_settings)]
