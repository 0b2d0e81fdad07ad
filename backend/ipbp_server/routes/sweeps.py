"""Sweeps over the checkpoints of a training run. A job starts one."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response

from ipbp_core.names import MapOrientation
from ipbp_core.sweeps import folder
from ipbp_core.sweeps.result import HeadCourse, StepInformation, Sweep, SweepMeasure
from ipbp_server.errors import documented
from ipbp_server.formats import exported, media
from ipbp_server.routes.dependencies import SettingsDependency
from ipbp_server.routes.studies import Format

router = APIRouter(prefix="/sweeps", tags=["sweeps"], responses=documented(404, 422, 507))


def _named(id: str, settings: SettingsDependency) -> Sweep:
    return folder.read_sweep(id, folder.sweep_folder(id, settings.home))


NamedSweep = Annotated[Sweep, Depends(_named)]


@router.get("", summary="List the bundled sweep and those in IPBP_HOME/sweeps")
def sweeps(settings: SettingsDependency) -> folder.SweepList:
    return folder.list_sweeps(settings.home)


@router.get(
    "/{id}",
    summary="Accuracy, and each label's best information, by step",
    response_model=Sweep,
    responses=media("markdown", "csv"),
)
def sweep(sweep: NamedSweep, format: Format = "json") -> Response:
    return exported(sweep, format)


@router.get("/{id}/mi", summary="Every head's mutual information at one step")
def sweep_information(
    sweep: NamedSweep,
    step: Annotated[int | None, Query(description="By default the last.")] = None,
    measure: SweepMeasure = "binary",
    orientation: MapOrientation | None = None,
) -> StepInformation:
    return sweep.mutual_information(step, measure, orientation=orientation)


@router.get("/{id}/heads/{layer}/{head}", summary="One head's mutual information at every step")
def sweep_head(
    sweep: NamedSweep,
    layer: int,
    head: int,
    measure: SweepMeasure = "binary",
    orientation: MapOrientation | None = None,
) -> HeadCourse:
    return sweep.head(layer, head, measure, orientation=orientation)


@router.delete("/{id}", status_code=204, summary="Delete a sweep; probes that a job kept from it stay")
def delete_sweep(id: str, settings: SettingsDependency) -> None:
    folder.delete_sweep(id, settings.home)
