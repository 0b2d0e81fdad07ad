"""The studies that a probe carries."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response

from ipbp_core.options import ControlTaskName
from ipbp_core.studies.baseline_result import BaselineStudy
from ipbp_core.studies.control_view import ControlStudy, Ranking
from ipbp_core.studies.stored import Study
from ipbp_server.errors import documented
from ipbp_server.routes.probes import NamedProbe

router = APIRouter(prefix="/probes/{id}", tags=["studies"], responses=documented(404, 409, 422))

Format = Literal["json", "markdown", "csv"]
TEXT_FORMATS: dict[int | str, dict[str, Any]] = {200: {"content": {"text/markdown": {}, "text/csv": {}}}}


def formatted(study: Study, format: Format) -> Response:
    if format == "json":
        return Response(study.model_dump_json(), media_type="application/json")
    return Response(study.to_csv() if format == "csv" else study.to_markdown(), media_type=f"text/{format}")


@router.get("/baselines", summary="The IPBP paper's study", response_model=BaselineStudy, responses=TEXT_FORMATS)
def baseline_study(probe: NamedProbe, format: Format = "json") -> Response:
    return formatted(probe.baseline_study(), format)


@router.get("/controls", summary="The control-task study", response_model=ControlStudy, responses=TEXT_FORMATS)
def control_study(probe: NamedProbe, format: Format = "json") -> Response:
    return formatted(probe.control_study(), format)


@router.get("/controls/ranking", summary="Every probe's ranking of heads, under any controls and weight")
def control_ranking(
    probe: NamedProbe,
    relation: Annotated[str, Query(examples=["nsubj"])],
    control: Annotated[Sequence[ControlTaskName | Literal["none"]], Query(description="May repeat.")] = ("rws", "rlm"),
    weight: Annotated[float, Query(description="λ.")] = 1.0,
) -> Ranking:
    return probe.control_study().ranking(relation, [name for name in control if name != "none"], weight)
