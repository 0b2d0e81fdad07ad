"""The FastAPI application."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI
from fastapi_offline import FastAPIOffline

from ipbp_core.compute.context import Context
from ipbp_core.names import DEFAULT_PROBE
from ipbp_server.errors import described, install_handlers
from ipbp_server.guards.access import Writes
from ipbp_server.guards.body_limit import limit_bodies
from ipbp_server.jobs.queue import JobQueue
from ipbp_server.library import Library
from ipbp_server.paths import API_ROOT, is_write
from ipbp_server.routes import (
    archives,
    health,
    interventions,
    jobs,
    pair_files,
    probes,
    questions,
    reading,
    releases,
    reports,
    sentences,
    studies,
    sweeps,
    texts,
    treebanks,
)
from ipbp_server.routes.dependencies import refuse_unknown_parameters
from ipbp_server.settings import ServerSettings

_ROUTES = (
    health,
    probes,
    archives,
    reports,
    studies,
    sweeps,
    sentences,
    reading,
    interventions,
    questions,
    treebanks,
    releases,
    pair_files,
    texts,
    jobs,
)


def create_api(settings: ServerSettings, writes: Writes = "open") -> FastAPI:
    """It checks no access: `writes` only tells clients what `access.guarded`, in front of it, allows."""
    Context.of(settings)  # a wrong setting stops the start, and not every later request
    library = Library(settings)
    queue = JobQueue(settings, library.require_stored)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        background = [asyncio.create_task(library.evict_idle_models())]
        if settings.preload:
            background.append(asyncio.create_task(library.preload(DEFAULT_PROBE)))
        if not settings.read_only:
            queue.start()
        try:
            yield
        finally:
            for task in background:
                task.cancel()
            queue.runner.stop()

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
        dependencies=[Depends(refuse_unknown_parameters)],
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.settings = settings
    app.state.library = library
    app.state.queue = queue
    app.state.writes = writes
    limit_bodies(app, settings)
    install_handlers(app)
    for module in _ROUTES:
        app.include_router(module.router, prefix=API_ROOT)
    generate = app.openapi
    app.openapi = cache(lambda: _with_guards(generate()))  # type: ignore[method-assign]
    return app


def _with_guards(document: dict[str, Any]) -> dict[str, Any]:
    """What stands in front of the routes is unknown to FastAPI."""
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            operation["responses"] |= described(403, 422, 503)
            if is_write(method.upper(), path):
                operation["responses"] |= described(401)
                operation["security"] = [{}, {"token": []}]
    return document
