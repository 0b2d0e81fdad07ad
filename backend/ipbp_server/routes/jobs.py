"""Fits, evaluations, parses, studies and sweeps as jobs, and what they found."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache, partial, reduce
from operator import or_
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body, Depends, Query, Request, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from ipbp_core.analysis.use import ReadAgainstUsed, UseMap, read_against_used
from ipbp_core.errors import InputError, IpbpError, StorageError, require_choice
from ipbp_core.names import MapOrientation
from ipbp_core.options import MapOptions
from ipbp_core.questions.results import Answer
from ipbp_core.record import TreebankRecord
from ipbp_core.results.evaluation import Evaluation
from ipbp_core.results.inspection import ErrorName, Found, Inspection, StrongPair
from ipbp_core.store import catalog
from ipbp_core.store.migrations import migrate_inspection, migrate_sweep
from ipbp_core.studies.controls.result import ControlStudy, Ranking
from ipbp_core.studies.result import StudyResult
from ipbp_core.studies.table import STUDIES
from ipbp_core.sweeps.result import Sweep
from ipbp_server.errors import ConflictError, documented
from ipbp_server.formats import MEDIA_TYPES, exported, media
from ipbp_server.jobs.orders import ORDERS, AnyOrder
from ipbp_server.jobs.queue import QueueDependency
from ipbp_server.jobs.store import Job
from ipbp_server.library import LibraryDependency
from ipbp_server.routes.studies import Format, Rank

router = APIRouter(prefix="/jobs", tags=["jobs"], responses=documented(404, 409, 422, 507))
Kept = Inspection | Answer | Sweep | StudyResult
_RESULTS: dict[str, type[Kept]] = {
    "fit": Inspection,
    "evaluate": Inspection,
    "ask": Answer,
    "sweep": Sweep,
    **{name: kind.result for name, kind in STUDIES.items()},
}
_EXAMPLE = {"kind": "fit", "treebank": "my-treebank", "model": "distilbert/distilgpt2", "split": 0.1}


class JobList(BaseModel):
    jobs: list[Job]
    unreadable: dict[str, str] = Field(description="The ids of damaged jobs, each with the cause.")
    stalled: str | None = Field(description="Why waiting jobs cannot run just now, such as a full disk.")


class _AgainstProbe(MapOptions):
    probe: str


class PairList(BaseModel):
    pairs: tuple[StrongPair, ...]


@lru_cache(maxsize=2)
def _read(path: Path, kind: str, fitted_on: TreebankRecord | None) -> Kept:
    """A finished job's result never changes."""
    try:
        stored = json.loads(path.read_bytes())
        if _RESULTS[kind] is Inspection:
            stored = migrate_inspection(stored, fitted_on)
        return _RESULTS[kind].model_validate(migrate_sweep(stored) if kind == "sweep" else stored)
    except (OSError, ValueError):
        raise StorageError(f"The result in {path} is damaged, or from a later IPBP. Run the job again.") from None


def _done(id: str, queue: QueueDependency) -> Job:
    job = queue.store.get(id)
    if job.state != "done":
        raise ConflictError(f"The job {id} is {job.state}, so it has no result.")
    return job


def _result(id: str, queue: QueueDependency, library: LibraryDependency) -> Kept:
    job = _done(id, queue)
    if job.kind == "parse":
        raise InputError(f"The result of a parse is a file of trees. Ask for /jobs/{id}/trees.")
    if not job.has_result:
        raise ConflictError(f"The job {id} kept no held-out sentences. Give a fit `split` or `held_out` for that.")
    fitted_on = None
    if job.probe and _RESULTS[job.kind] is Inspection:
        with suppress(IpbpError):  # a damaged probe leaves the result readable
            fitted_on = catalog.read_record(catalog.folder_of(job.probe, library.settings.home)).treebank
    return _read(queue.store.result_file(id, job.kind), job.kind, fitted_on)


Result = Annotated[Kept, Depends(_result)]


def _inspection(result: Result) -> Inspection:
    if not isinstance(result, Inspection):
        raise InputError("A study or a sweep keeps no sentences to search. Name a fit or an evaluation.")
    return result


Inspected = Annotated[Inspection, Depends(_inspection)]


@router.post(
    "",
    status_code=202,
    summary="Start a fit, evaluation, parse, question, study or sweep",
    responses=documented(400, 413, 503),
)
def start_job(order: Annotated[AnyOrder, Body(examples=[_EXAMPLE])], queue: QueueDependency) -> Job:
    return queue.submit(order)


@router.get("", summary="List the jobs, newest first")
def jobs(
    queue: QueueDependency,
    kind: Annotated[Sequence[str], Query(max_length=50, description="Only jobs of this kind. It may repeat.")] = (),
    probe: Annotated[str | None, Query(description="Only the jobs of this probe.")] = None,
    limit: Annotated[int | None, Query(ge=1, lt=2**32, description="Only so many, and any older active ones.")] = None,
) -> JobList:
    for each in kind:
        require_choice("kind", each, ORDERS)
    readable, unreadable = queue.store.listed(kind, probe, limit)
    return JobList(jobs=readable, unreadable=unreadable, stalled=queue.runner.stalled)


@router.get("/{id}", summary="A job's state, progress and time left")
def job(id: str, queue: QueueDependency) -> Job:
    return queue.store.get(id)


@router.post("/{id}/cancel", summary="Cancel a job; one that has ended stays as it is")
def cancel_job(id: str, queue: QueueDependency) -> Job:
    queue.store.end(queue.store.get(id).id, "cancelled")
    return queue.store.get(id)


@router.delete("/{id}", status_code=204, summary="Delete a job and its result, cancelling it if need be")
def delete_job(id: str, queue: QueueDependency) -> None:
    queue.store.delete(id)


@router.get(
    "/{id}/result",
    summary="The scores of a fit or an evaluation, an answer, or a whole study or sweep",
    response_model=reduce(or_, [Evaluation, Answer, Sweep, *(kind.result for kind in STUDIES.values())]),
    responses=media("markdown", "csv"),
)
def job_result(result: Result, format: Format = "json") -> Response:
    if isinstance(result, Inspection) and format != "json":
        raise InputError("Only a study or a sweep comes as Markdown or CSV. Ask for JSON.")
    return exported(result.evaluation if isinstance(result, Inspection) else result, format)


@router.get("/{id}/trees", summary="A parse's trees as CoNLL-U", response_class=FileResponse, responses=media("conllu"))
def job_trees(id: str, queue: QueueDependency) -> FileResponse:
    job = _done(id, queue)
    if job.kind != "parse":
        raise InputError(f"Only a job of the kind `parse` makes a file of trees. Ask for /jobs/{id}/result.")
    if not job.has_result:
        raise StorageError(f"The trees of the job {id} are gone from its folder. Run the job again.")
    path = queue.store.result_file(id, job.kind)
    return FileResponse(path, media_type=MEDIA_TYPES["conllu"], filename=f"{job.request['text']}.conllu")


@router.get(
    "/{id}/sentences", summary="Held-out sentences with gold and predicted trees, where one word meets every filter"
)
async def job_sentences(
    inspection: Inspected,
    request: Request,
    library: LibraryDependency,
    word: str | None = None,
    label: Annotated[str | None, Query(description="The gold label.")] = None,
    predicted: Annotated[str | None, Query(description="The predicted label.")] = None,
    error: ErrorName | None = None,
    pattern: Annotated[str | None, Query(description="The word is one that it finds in the gold trees.")] = None,
    scored: Annotated[str | None, Query(description="The pattern's names for that word.")] = None,
    min_words: int = 1,
    max_words: int | None = None,
    offset: int = 0,
    limit: Annotated[int, Query(le=500)] = 20,
) -> Found:
    find = partial(
        inspection.find,
        word=word,
        label=label,
        predicted=predicted,
        error=error,
        pattern=pattern,
        scored=scored,
        min_words=min_words,
        max_words=max_words,
        offset=offset,
        limit=limit,
    )
    if not pattern:
        return await library.admission.in_thread(find)
    await request.body()  # admission then hears only of the client's leaving
    return await library.admission.run(lambda: library.admission.in_slow_thread(find), request.receive)


@router.get("/{id}/pairs", summary="The held-out pairs of words on which one head scores highest")
def job_pairs(
    inspection: Inspected, layer: int, head: int, label: str | None = None, orientation: MapOrientation | None = None
) -> PairList:
    return PairList(pairs=inspection.pairs(layer, head, label, orientation=orientation))


@router.get("/{id}/result/ranking", summary="A ranking of heads, under any control tasks and weight")
def job_ranking(result: Result, rank: Rank) -> Ranking:
    if not isinstance(result, ControlStudy):
        raise InputError("Only a study of controls ranks heads.")
    return rank(result)


@router.get("/{id}/result/comparison", summary="How far a job's use map agrees with what a probe reads from heads")
def job_read_against_used(
    result: Result, query: Annotated[_AgainstProbe, Query()], library: LibraryDependency
) -> ReadAgainstUsed:
    if not isinstance(result, UseMap):
        raise InputError("Only a study of use can be compared with a probe.")
    reader = library.probe(query.probe)
    if not result.is_of(reader.record.model):
        raise InputError(f"This job studied another model than that of {reader.id}. Choose a probe of the same model.")
    information = reader.mutual_information("binary", normalized=False, orientation=query.orientation)
    return read_against_used(reader.record, information, result)
