"""Users' treebanks."""

from fastapi import APIRouter, UploadFile

from ipbp_core.corpus.bundles import open_stream
from ipbp_core.corpus.report import Remark
from ipbp_core.store.shelves import StoredTreebank, TreebankList, TreebankStore
from ipbp_server.errors import documented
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
    """Each file in a zip or tar archive is kept as a treebank. The answer describes train, and names the others."""
    with open_stream(file.file, upload_name(file, "treebank.conllu"), settings.max_file_bytes) as opened:
        first, *others = TreebankStore(settings).add_all(opened)
    also = (Remark(line=None, message=f"{each.name} was kept too, as {each.id}.") for each in others)
    return first.model_copy(update={"warnings": (*also, *first.warnings)})


@router.get("", summary="List the treebanks")
def treebanks(settings: SettingsDependency) -> TreebankList:
    return TreebankStore(settings).listing()


@router.get("/{id}", summary="A treebank's counts, warnings and errors", responses=documented(404))
def treebank(id: str, settings: SettingsDependency) -> StoredTreebank:
    return TreebankStore(settings).get(id)


@router.delete("/{id}", status_code=204, summary="Delete a treebank; its probes stay", responses=documented(404, 409))
def delete_treebank(id: str, settings: SettingsDependency) -> None:
    TreebankStore(settings).delete(id)
