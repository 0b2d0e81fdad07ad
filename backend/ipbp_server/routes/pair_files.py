"""Users' files of minimal pairs."""

from typing import Annotated

from fastapi import APIRouter, Form, UploadFile

from ipbp_core.corpus.files import TextFile
from ipbp_core.options import PairSideOptions
from ipbp_core.store.shelves import PairFile, PairFileList, PairFileStore
from ipbp_server.errors import documented
from ipbp_server.routes.dependencies import SettingsDependency
from ipbp_server.uploads import UploadRoute, upload_name

router = APIRouter(prefix="/pairs", tags=["minimal pairs"], responses=documented(422, 507), route_class=UploadRoute)

_SIDES = PairSideOptions.model_fields


@router.post("", status_code=201, summary="Upload BLiMP's JSON Lines, or CSV or TSV", responses=documented(400, 413))
def add_pair_file(
    file: UploadFile,
    settings: SettingsDependency,
    good: Annotated[str | None, Form(description=_SIDES["good"].description)] = None,
    bad: Annotated[str | None, Form(description=_SIDES["bad"].description)] = None,
) -> PairFile:
    """Each file in a zip or tar archive is kept by itself. The answer describes the first, and names the others."""
    sides = PairSideOptions.checked(good=good, bad=bad).sides()
    given = TextFile(file.file, upload_name(file, "pairs"), settings.max_file_bytes)
    first, *others = PairFileStore(settings).add_all(given, sides)
    also = (f"{each.name} was kept too, as {each.id}." for each in others)
    return first.model_copy(update={"notes": (*also, *first.notes)})


@router.get("", summary="List the files of minimal pairs")
def pair_files(settings: SettingsDependency) -> PairFileList:
    return PairFileStore(settings).listing()


@router.delete(
    "/{id}", status_code=204, summary="Delete a file of pairs; its studies stay", responses=documented(404, 409)
)
def delete_pair_file(id: str, settings: SettingsDependency) -> None:
    PairFileStore(settings).delete(id)
