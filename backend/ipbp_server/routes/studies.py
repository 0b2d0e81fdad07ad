"""The studies that a probe carries."""

from collections.abc import Callable, Sequence
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Response
from pydantic.alias_generators import to_snake

from ipbp_core.analysis.use import ReadAgainstUsed
from ipbp_core.names import ControlTaskName
from ipbp_core.studies.controls.result import ControlStudy, Ranking
from ipbp_core.studies.table import STUDIES, Study
from ipbp_server.errors import documented
from ipbp_server.formats import exported, media
from ipbp_server.routes.probes import NamedProbe, Oriented

router = APIRouter(prefix="/probes/{id}", tags=["studies"], responses=documented(404, 409, 422))

Format = Literal["json", "markdown", "csv"]


def _add_route(study: Study) -> None:
    @router.get(
        f"/{study.name}",
        name=to_snake(study.result.__name__),
        summary=study.summary,
        response_model=study.result,
        responses=media("markdown", "csv"),
    )
    def attached(probe: NamedProbe, format: Format = "json") -> Response:
        return exported(probe.attached(study.name), format)


for _study in STUDIES.values():
    _add_route(_study)


def _chosen(
    relation: Annotated[str, Query(examples=["nsubj"])],
    control: Annotated[Sequence[ControlTaskName | Literal["none"]], Query(description="May repeat.")] = ("rws", "rlm"),
    weight: Annotated[float, Query(description="λ.")] = 1.0,
) -> Callable[[ControlStudy], Ranking]:
    return lambda study: study.ranking(relation, [name for name in control if name != "none"], weight)


Rank = Annotated[Callable[[ControlStudy], Ranking], Depends(_chosen)]


@router.get("/controls/ranking", summary="Each method's ranking of heads, under any control tasks and weight")
def control_ranking(probe: NamedProbe, rank: Rank) -> Ranking:
    return rank(probe.control_study())


@router.get("/use/comparison", summary="How far what can be read from heads agrees with what the model uses")
def read_against_used(probe: NamedProbe, query: Oriented) -> ReadAgainstUsed:
    return probe.read_against_used(**dict(query))
