"""Users' files of minimal pairs, and making such pairs from a treebank."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response, UploadFile
from pydantic import ConfigDict

from ipbp_core.analysis.made_pairs import MadePairs, make_pairs
from ipbp_core.corpus.files import TextFile
from ipbp_core.options import MakePairsOptions, PairSideOptions
from ipbp_core.store.shelves import PairFile, PairFileList, PairFileStore, TreebankStore
from ipbp_server.errors import ForbiddenError, documented
from ipbp_server.formats import exported, media
from ipbp_server.guards.access import READS_ONLY
from ipbp_server.jobs.orders import listed
from ipbp_server.library import LibraryDependency
from ipbp_server.questions import kept_treebank
from ipbp_server.routes.dependencies import SettingsDependency
from ipbp_server.schemas import Body
from ipbp_server.uploads import UploadRoute, upload_name

router = APIRouter(prefix="/pairs", tags=["minimal pairs"], responses=documented(422, 507), route_class=UploadRoute)

_SIDES = PairSideOptions.model_fields
_PRIVATE = "Others can reach this server, so only its token can save or score the pairs of an uploaded treebank."


class MakePairsRequest(Body, MakePairsOptions):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"treebank": "my-treebank", "agreement": "subject-verb"}]}
    )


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


@router.post(
    "/make",
    summary="Make minimal pairs from a treebank; to keep them, upload their JSON Lines",
    response_model=MadePairs,
    responses=media("jsonl") | documented(400, 404, 413, 503),
)
async def make(
    body: MakePairsRequest, request: Request, library: LibraryDependency, format: Literal["json", "jsonl"] = "json"
) -> Response:
    """Without the access that a job needs, an uploaded treebank gives only the counts, and none of its sentences."""

    def steps() -> Response:
        kept = map(TreebankStore(library.settings).get, listed(body.treebank))
        is_private = request.scope.get(READS_ONLY) and not all(each.credit for each in kept)
        if is_private and format == "jsonl":
            raise ForbiddenError(_PRIVATE)
        treebank = kept_treebank(body.treebank, library.settings, strict=body.strict)
        options = MakePairsOptions.among(body) | {"treebank": treebank, "settings": library.settings}
        if not is_private:
            return exported(make_pairs(**options), format)
        made = make_pairs(**options | {"limit": None})
        return exported(made.model_copy(update={"pairs": (), "notes": (*made.notes, _PRIVATE)}), format)

    return await library.admission.run(lambda: library.admission.in_slow_thread(steps), request.receive)


@router.get("", summary="List the files of minimal pairs")
def pair_files(settings: SettingsDependency) -> PairFileList:
    return PairFileStore(settings).listing()


@router.delete(
    "/{id}", status_code=204, summary="Delete a file of pairs; its studies stay", responses=documented(404, 409)
)
def delete_pair_file(id: str, settings: SettingsDependency) -> None:
    PairFileStore(settings).delete(id)
