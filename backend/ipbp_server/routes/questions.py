"""Questions of one's own. No route here runs a model: a job does that, once for each treebank."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

from fastapi import APIRouter, Query, Request, Response
from pydantic import ConfigDict

from ipbp_core.declaration import Text, option
from ipbp_core.names import DEFAULT_PROBE
from ipbp_core.options import AskOptions
from ipbp_core.questions.results import Answer, Preview
from ipbp_core.store.shelves import TreebankStore
from ipbp_server.errors import ConflictError, ForbiddenError, documented
from ipbp_server.formats import MEDIA_TYPES, exported, media
from ipbp_server.guards.access import READS_ONLY
from ipbp_server.jobs.orders import AskOrder, listed
from ipbp_server.jobs.queue import QueueDependency
from ipbp_server.jobs.store import Job
from ipbp_server.library import Library, LibraryDependency
from ipbp_server.questions import question_of
from ipbp_server.schemas import Body

if TYPE_CHECKING:
    from ipbp_core.questions.question import Question


Result = TypeVar("Result")

router = APIRouter(tags=["questions"], responses=documented(400, 404, 409, 413, 422, 503, 507))

_EXAMPLE = {"treebank": "my-treebank", "pattern": "pattern { V -[obj]-> O }", "pair": "O,V"}
_UNREAD = "The model has yet to read these sentences, which takes a job."
_PRIVATE = "Others can reach this server, so it shows an upload's sentences only once the model has read them."


class AskRequest(Body, AskOptions):
    model_config = ConfigDict(json_schema_extra={"examples": [{**_EXAMPLE}]})

    probe: Text = option(DEFAULT_PROBE, names="probe")
    """A probe's id."""


async def _in_turn(
    body: AskRequest, request: Request, library: Library, work: Callable[["Question"], Result]
) -> Result:
    """One question is worked on at a time, which bounds the memory that searches take."""

    def steps() -> Result:
        return work(question_of(body, library.probe(body.probe), library.settings))

    return await library.admission.run(lambda: library.admission.in_slow_thread(steps), request.receive)


@router.post("/matches", summary="How many pairs a question finds, and a few of them with their trees")
async def matches(
    body: AskRequest,
    request: Request,
    library: LibraryDependency,
    page: Annotated[int, Query(ge=0, lt=2**32, description="Each page shows other pairs.")] = 0,
) -> Preview:
    """Without the access that a job needs, an upload's sentences are shown only once a job has read them."""

    def previewed(question: "Question") -> Preview:
        preview = question.preview(page)
        kept = map(TreebankStore(library.settings).get, listed(body.treebank))
        is_published = body.marked is None and all(each.credit for each in kept)
        if preview.is_read or is_published or not request.scope.get(READS_ONLY):
            return preview
        return preview.model_copy(update={"shown": (), "shown_contrasts": (), "notes": (*preview.notes, _PRIVATE)})

    return await _in_turn(body, request, library, previewed)


@router.post(
    "/ask",
    summary="Each head's information about the pairs that a pattern finds, or the job that first reads the treebank",
    response_model=Answer,
    responses=media("markdown", "csv", "svg")
    | {202: {"model": Job, "description": f"{_UNREAD} Its result is the answer."}},
)
async def ask(
    body: AskRequest,
    request: Request,
    library: LibraryDependency,
    queue: QueueDependency,
    format: Literal["json", "markdown", "csv", "svg"] = "json",
    start: Annotated[bool, Query(description="If false, no job is started, and an unread treebank gives 409.")] = True,
) -> Response:
    def answered(question: "Question") -> Response:
        if question.is_read or not start:
            return exported(_from_cache(question), format)
        question.require_answerable()
        if request.scope.get(READS_ONLY):
            raise ForbiddenError(f"{_UNREAD} That needs the server's token, on a server that is not read-only.")
        job = queue.submit_once(AskOrder.checked(kind="ask", probe=body.probe, **AskOptions.among(body)))
        return Response(job.model_dump_json(), 202, media_type=MEDIA_TYPES["json"])

    return await _in_turn(body, request, library, answered)


async def cached_answer(body: AskRequest, request: Request, library: Library) -> Answer:
    return await _in_turn(body, request, library, _from_cache)


def _from_cache(question: "Question") -> Answer:
    if not question.is_read:
        question.require_answerable()
        raise ConflictError(_UNREAD)
    return question.answer()
