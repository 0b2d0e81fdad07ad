"""Fetching a treebank of Universal Dependencies. The server downloads only from `IPBP_UD_ADDRESS`."""

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from ipbp_core.errors import InputError, quoted
from ipbp_core.names import DEFAULT_UD_RELEASE
from ipbp_core.store.releases import download_release
from ipbp_core.store.shelves import StoredTreebank, TreebankStore
from ipbp_server.errors import documented
from ipbp_server.routes.dependencies import SettingsDependency

router = APIRouter(tags=["treebanks"])


class FetchRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(max_length=200, examples=["UD_English-EWT"])
    release: str = Field(DEFAULT_UD_RELEASE, max_length=20)
    licence: str | None = Field(
        None, max_length=1000, description="The licence that you expect. If the release names another, nothing is kept."
    )


class Fetched(BaseModel):
    treebanks: list[StoredTreebank] = Field(description="One for each file, with the licence and the credit.")


@router.post(
    "/treebanks/fetch",
    status_code=201,
    summary="Download a treebank of Universal Dependencies, and keep its train, dev and test files",
    responses=documented(400, 413, 422, 507),
)
def fetch_treebank(body: FetchRequest, settings: SettingsDependency) -> Fetched:
    found = download_release(body.name, body.release, settings)
    if body.licence is not None and body.licence != found.licence:
        named = f"is licensed under {quoted(found.licence)}" if found.licence else "names no licence"
        raise InputError(
            f"{body.name} {named}, and you expected {quoted(body.licence)}. Nothing was kept. To take it anyway, fetch "
            "it in the Workbench, or name no licence."
        )
    return Fetched(treebanks=found.keep(TreebankStore(settings)))
