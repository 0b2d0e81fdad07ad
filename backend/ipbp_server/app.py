"""The FastAPI application."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from ipbp_core.devices import choose_device
from ipbp_core.errors import IpbpError
from ipbp_core.options import DEFAULT_PROBE
from ipbp_server.body_limit import BodyLimit
from ipbp_server.errors import install_handlers
from ipbp_server.library import Library
from ipbp_server.routes import health, probes, sentences, studies
from ipbp_server.settings import ServerSettings

API_ROOT = "/api/v1"

logger = logging.getLogger(__name__)


def create_api(settings: ServerSettings) -> FastAPI:
    choose_device(settings.device)  # a wrong setting stops the start, and not every later request
    library = Library(settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        if settings.preload:
            try:
                library.start_loading(DEFAULT_PROBE)
            except IpbpError as error:
                logger.warning("%s", error)
        yield

    app = FastAPIOffline(
        title="IPBP",
        summary="What a transformer's attention heads know about syntax.",
        description="Layers and heads count from 0. Words count from 1, and a word's `head` is its governor's id.",
        version=version("ipbp"),
        lifespan=lifespan,
        openapi_url=f"{API_ROOT}/openapi.json",
        docs_url=f"{API_ROOT}/docs",
        static_url=f"{API_ROOT}/docs/static",
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.library = library
    app.add_middleware(BodyLimit, limit=settings.max_request_bytes)
    install_handlers(app)
    for module in (health, probes, studies, sentences):
        app.include_router(module.router, prefix=API_ROOT)
    return app
