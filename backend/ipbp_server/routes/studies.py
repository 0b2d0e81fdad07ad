"""The studies that a probe carries."""

from collections.abc import Callable, Sequence
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Response

from ipbp_core.options import ControlTaskName
from ipbp_core.studies.baselines.result import BaselineStudy
from ipbp_core.studies.controls.view import ControlStudy, Ranking
from ipbp_server.errors import documented
from ipbp_server.formats import exported, media
from ipbp_server.routes.probes import NamedProbe

router = APIRouter(prefix="/probes/{id}", tags=["studies"], responses=documented(404, 409, 422))

Format = Literal["json", "markdown", "csv"]
_TEXT_FORMATS = media("markdown", "csv")


@router.get("/baselines", summary="The IPBP paper's study", response_model=BaselineStudy, responses=_TEXT_FORMATS)
def baseline_study(probe: NamedProbe, format: Format = "json") -> Response:
    return exported(probe.baseline_study(), format)


@router.get("/controls", summary="The control-task study", response_model=ControlStudy, responses=_TEXT_FORMATS)
def control_study(probe: NamedProbe, format: Format = "json") -> Response:
    return exported(probe.control_study(), format)


def _chosen(
    relation: Annotated[str, Query(examples=["nsubj"])],
    control: Annotated[Sequence[ControlTaskName | Literal["none"]], Query(description="May repeat.")] = ("rws", "rlm"),
    weight: Annotated[float, Query(description="λ.")] = 1.0,
) -> Callable[[ControlStudy], Ranking]:
    return lambda study: study.ranking(relation, [name for name in control if name != "none"], weight)


Rank = Annotated[Callable[[ControlStudy], Ranking], Depends(_chosen)]


@router.get("/controls/ranking", summary="Every probe's ranking of heads, under any controls and weight")
def control_ranking(probe: NamedProbe, rank: Rank) -> Ranking:
    return rank(probe.control_study())
