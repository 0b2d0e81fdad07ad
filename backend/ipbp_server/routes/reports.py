"""A probe's report, alone or with results of the caller's own."""

from functools import partial
from typing import TypeVar

from fastapi import APIRouter, Request, Response
from pydantic import ConfigDict, Field

from ipbp_core.declaration import Text, option
from ipbp_core.errors import InputError, quoted
from ipbp_core.names import DEFAULT_PROBE
from ipbp_core.options import MapOptions
from ipbp_core.report.document import html_report
from ipbp_core.report.own import OwnResult
from ipbp_server.errors import documented
from ipbp_server.formats import MEDIA_TYPES, media
from ipbp_server.library import LibraryDependency
from ipbp_server.routes.interventions import trace
from ipbp_server.routes.model_work import ModelWorkDependency
from ipbp_server.routes.probes import NamedProbe, Oriented
from ipbp_server.routes.questions import AskRequest, cached_answer
from ipbp_server.routes.sentences import parsed
from ipbp_server.schemas import Body, ParseRequest, TraceRequest

router = APIRouter(tags=["probes"], responses=media("html") | documented(404, 409, 422))

_Asked = TypeVar("_Asked", AskRequest, TraceRequest, ParseRequest)
_MOST = 20


class ReportRequest(Body, MapOptions):
    model_config = ConfigDict(json_schema_extra={"examples": [{"sentences": [{"text": "Owls hunt mice."}]}]})

    probe: Text = option(DEFAULT_PROBE, names="probe")
    """A probe's id. Each of the requests below is put to this probe."""
    questions: list[AskRequest] = Field(
        [], max_length=_MOST, description="As for `/ask`, about treebanks that were read."
    )
    traces: list[TraceRequest] = Field([], max_length=_MOST, description="As for `/trace`.")
    sentences: list[ParseRequest] = Field([], max_length=_MOST, description="As for `/parse`.")


@router.get(
    "/probes/{id}/report",
    summary="The probe's maps, accuracy, verdicts and provenance as one HTML file that needs no server",
    response_class=Response,
)
def download_report(probe: NamedProbe, query: Oriented) -> Response:
    return Response(html_report(probe, orientation=query.orientation), media_type=MEDIA_TYPES["html"])


@router.post(
    "/report",
    summary="A probe's report with your own questions, traces and sentences",
    response_class=Response,
    responses=documented(400, 413, 503, 507),
)
async def own_report(
    body: ReportRequest,
    request: Request,
    library: LibraryDependency,
    models: ModelWorkDependency,
) -> Response:
    """The results are computed again, one after another, and each is held to the limits of its own route."""

    def put(asked: _Asked) -> _Asked:
        if "probe" in asked.model_fields_set and asked.probe != body.probe:
            raise InputError(f"This is a report on {quoted(body.probe)}, but a request names {quoted(asked.probe)}.")
        return asked.model_copy(update={"probe": body.probe})

    results: list[OwnResult] = [await cached_answer(x, request, library) for x in list(map(put, body.questions))]
    results += [await trace(put(each), library, models) for each in body.traces]
    results += [await parsed(put(each), library, models, lambda found: found) for each in body.sentences]

    def written() -> str:
        return html_report(library.probe(body.probe), *results, orientation=body.orientation)

    page = await library.admission.run(partial(library.admission.in_slow_thread, written), request.receive)
    return Response(page, media_type=MEDIA_TYPES["html"])
