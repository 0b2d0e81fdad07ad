"""Users' texts, for jobs to parse."""

from fastapi import APIRouter, UploadFile

from ipbp_core.corpus.files import TextFile
from ipbp_core.store.shelves import StoredText, TextList, TextStore
from ipbp_server.errors import documented
from ipbp_server.routes.dependencies import SettingsDependency
from ipbp_server.uploads import UploadRoute, upload_name

router = APIRouter(prefix="/texts", tags=["texts"], responses=documented(422, 507), route_class=UploadRoute)


@router.post("", status_code=201, summary="Upload plain text or CoNLL-U to parse", responses=documented(400, 413))
def add_text(file: UploadFile, settings: SettingsDependency) -> StoredText:
    return TextStore(settings).add(TextFile(file.file, upload_name(file, "text"), settings.max_file_bytes))


@router.get("", summary="List the texts")
def texts(settings: SettingsDependency) -> TextList:
    return TextStore(settings).listing()


@router.delete("/{id}", status_code=204, summary="Delete a text; its trees stay", responses=documented(404, 409))
def delete_text(id: str, settings: SettingsDependency) -> None:
    TextStore(settings).delete(id)
