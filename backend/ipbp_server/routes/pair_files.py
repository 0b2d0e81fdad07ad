"""Users' files of minimal pairs."""

from fastapi import APIRouter, UploadFile

from ipbp_core.corpus.files import TextFile
from ipbp_core.store.shelves import PairFile, PairFileList, PairFileStore
from ipbp_server.errors import documented
from ipbp_server.routes.dependencies import SettingsDependency
from ipbp_server.uploads import UploadRoute, upload_name

router = APIRouter(prefix="/pairs", tags=["minimal pairs"], responses=documented(422, 507), route_class=UploadRoute)


@router.post("", status_code=201, summary="Upload BLiMP's JSON Lines, or CSV or TSV", responses=documented(400, 413))
def add_pair_file(file: UploadFile, settings: SettingsDependency) -> PairFile:
    return PairFileStore(settings).add(TextFile(file.file, upload_name(file, "pairs"), settings.max_file_bytes))


@router.get("", summary="List the files of minimal pairs")
def pair_files(settings: SettingsDependency) -> PairFileList:
    return PairFileStore(settings).listing()


@router.delete(
    "/{id}", status_code=204, summary="Delete a file of pairs; its studies stay", responses=documented(404, 409)
)
def delete_pair_file(id: str, settings: SettingsDependency) -> None:
    PairFileStore(settings).delete(id)
