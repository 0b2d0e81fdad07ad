"""Running a request on its probe's model, or on the other checkpoint that it names."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, TypeVar

from fastapi import Depends, Request

from ipbp_core.probe import Probe
from ipbp_server.errors import ForbiddenError
from ipbp_server.guards.access import READS_ONLY
from ipbp_server.library import Library, LibraryDependency
from ipbp_server.schemas import ProbeRequest

Result = TypeVar("Result")


@dataclass(frozen=True)
class ModelWork:
    request: Request
    library: Library

    async def run(self, body: ProbeRequest, check: Callable[[], object], work: Callable[[Probe], Result]) -> Result:
        """As `Library.run`."""
        if body.apply_to and self.request.scope.get(READS_ONLY):
            raise ForbiddenError(
                "`apply_to` makes the server load a model, so it needs the same access as a job: the server's token, "
                "on a server that is not read-only."
            )
        return await self.library.run(body.probe, check, work, body.apply_to)


async def _model_work(request: Request, library: LibraryDependency) -> ModelWork:
    return ModelWork(request, library)


ModelWorkDependency = Annotated[ModelWork, Depends(_model_work)]
