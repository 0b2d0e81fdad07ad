"""Users' treebanks."""

from fastapi import APIRouter, UploadFile

from ipbp_core.corpus.files import TextFile
from ipbp_core.store import treebanks as kept
from ipbp_server.errors import documented
from ipbp_server.jobs.desk import DeskDependency
from ipbp_server.uploads import UploadRoute, upload_name

router = APIRouter(prefix="/treebanks", tags=["treebanks"], responses=documented(422, 507), route_class=UploadRoute)


@router.post(
    "",
    status_code=201,
    summary="Upload CoNLL-U, and get its counts, warnings and errors",
    responses=documented(400, 413),
)
def add_treebank(file: UploadFile) -> kept.StoredTreebank:
    return kept.add(TextFile(file.file, upload_name(file, "treebank.conllu")))


@router.get("", summary="List the treebanks")
def treebanks() -> kept.TreebankList:
    return kept.listing()


@router.get("/{id}", summary="A treebank's counts, warnings and errors", responses=documented(404))
def treebank(id: str) -> kept.StoredTreebank:
    return kept.get(id)


@router.delete("/{id}", status_code=204, summary="Delete a treebank; its probes stay", responses=documented(404, 409))
def delete_treebank(id: str, desk: DeskDependency) -> None:
    desk.delete_treebank(id)
