"""Whether the server is up, and how far its models are."""

from fastapi import APIRouter, Request

from ipbp_server.library import LibraryDependency
from ipbp_server.schemas import Health

router = APIRouter(tags=["server"])


@router.get("/health", summary="The server's state")
async def health(request: Request, library: LibraryDependency) -> Health:
    app = request.app
    return Health(status="ok", version=app.version, writes=app.state.writes, models=library.model_states())
