"""Users' treebanks."""

from fastapi import APIRouter, UploadFile

from ipbp_core.corpus.files import TextFile
from ipbp_core.store.treebanks import StoredTreebank, TreebankList, TreebankStore
from ipbp_server.errors import documented
from ipbp_server.jobs.queue import QueueDependency
from ipbp_server.routes.dependencies import SettingsDependency
from ipbp_server.uploads import UploadRoute, upload_name

router = APIRouter(prefix="/treebanks", tags=["treebanks"], responses=documented(422, 507), route_class=UploadRoute)


@router.post(
    "",
    status_code=201,
    summary="Upload CoNLL-U, and get its counts, warnings and errors",
    responses=documented(400, 413),
)
def add_treebank(file: UploadFile, settings: SettingsDependency) -> StoredTreebank:
    return TreebankStore(settings).add(
        TextFile(file.file, upload_name(file, "treebank.conllu"), settings.max_file_bytes)
    )


@router.get("", summary="List the treebanks")
def treebanks(settings: SettingsDependency) -> TreebankList:
    return TreebankStore(settings).listing()


@router.get("/{id}", summary="A treebank's counts, warnings and errors", responses=documented(404))
def treebank(id: str, settings: SettingsDependency) -> StoredTreebank:
    return TreebankStore(settings).get(id)


@router.delete("/{id}", status_code=204, summary="Delete a treebank; its probes stay", responses=documented(404, 409))
def delete_treebank(id: str, queue: QueueDependency, settings: SettingsDependency) -> None:
    with queue.deleting(id, lambda needs: id in needs.treebanks):
        TreebankStore(settings).delete(id)
