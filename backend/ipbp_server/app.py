"""The FastAPI application."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from ipbp_core.devices import choose_device
from ipbp_core.options import DEFAULT_PROBE
from ipbp_server.body_limit import BodyLimit
from ipbp_server.errors import install_handlers
from ipbp_server.jobs.desk import Desk
from ipbp_server.library import Library
from ipbp_server.routes import archives, health, jobs, probes, sentences, studies, treebanks
from ipbp_server.same_origin import SameOrigin
from ipbp_server.settings import ServerSettings

API_ROOT = "/api/v1"


def create_api(settings: ServerSettings) -> FastAPI:
    choose_device(settings.device)  # a wrong setting stops the start, and not every later request
    library, desk = Library(settings), Desk(settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        background = [asyncio.create_task(library.evict_idle_models())]
        if settings.preload:
            background.append(asyncio.create_task(library.preload(DEFAULT_PROBE)))
        desk.runner.start()
        try:
            yield
        finally:
            for task in background:
                task.cancel()
            desk.runner.stop()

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
    app.state.library, app.state.desk = library, desk
    app.add_middleware(BodyLimit, settings=settings, uploads=[f"{API_ROOT}/treebanks", f"{API_ROOT}/probes"])
    app.add_middleware(SameOrigin)
    install_handlers(app)
    for module in (health, probes, archives, studies, sentences, treebanks, jobs):
        app.include_router(module.router, prefix=API_ROOT)
    return app
