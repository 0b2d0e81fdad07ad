"""What is stored in a probe. None of these routes needs the model."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Path, Query, Response

from ipbp_core.analysis.comparison import ComparedMeasure, Comparison
from ipbp_core.analysis.depth import Depth
from ipbp_core.analysis.head_profile import HeadProfile
from ipbp_core.analysis.heads import Density, MutualInformation
from ipbp_core.analysis.overview import Overview
from ipbp_core.options import DEFAULT_POOLING, DEFAULT_PROBE, MeasureName, OrientationName, PoolingName
from ipbp_core.probe import Probe
from ipbp_core.store.catalog import ProbeList, list_probes
from ipbp_server.errors import documented
from ipbp_server.formats import exported, media
from ipbp_server.library import LibraryDependency
from ipbp_server.routes.dependencies import SettingsDependency
from ipbp_server.schemas import ProbeDetail

router = APIRouter(prefix="/probes", tags=["probes"])
_ERRORS = documented(404, 409, 422)
_AS_TABLE = _ERRORS | media("svg", "csv")

TableFormat = Literal["json", "svg", "csv"]
Orientation = Annotated[OrientationName, Query(description="`visible` reads only what a causal mask lets through.")]
OneTreebank = Annotated[
    str | None, Query(description="One of the probe's treebanks, or `every` for a head's lowest value in any.")
]


def _probe(id: Annotated[str, Path(examples=[DEFAULT_PROBE])], library: LibraryDependency) -> Probe:
    return library.probe(id)


NamedProbe = Annotated[Probe, Depends(_probe)]


@router.get("", summary="List the probes")
def probes(settings: SettingsDependency) -> ProbeList:
    return list_probes(settings.home)


@router.get("/{id}", summary="A probe's provenance, labels, held-out scores and controls", responses=_ERRORS)
def record(probe: NamedProbe) -> ProbeDetail:
    return ProbeDetail(id=probe.id, **dict(probe.record))


@router.get(
    "/{id}/mi",
    summary="Mutual information of every head with every label",
    response_model=MutualInformation,
    responses=_AS_TABLE,
)
def mutual_information(
    probe: NamedProbe,
    measure: MeasureName = "binary",
    normalized: Annotated[bool, Query(description="Divide by the label's entropy.")] = True,
    orientation: Orientation = "original",
    treebank: OneTreebank = None,
    format: TableFormat = "json",
) -> Response:
    found = probe.mutual_information(measure, normalized=normalized, orientation=orientation, treebank=treebank)
    return exported(found, format)


@router.get(
    "/{id}/overview", summary="The heads that stand out, for what, and whether they are used", responses=_ERRORS
)
def overview(
    probe: NamedProbe,
    measure: MeasureName = "binary",
    orientation: Orientation = "original",
    treebank: OneTreebank = None,
) -> Overview:
    return probe.overview(measure, orientation=orientation, treebank=treebank)


@router.get("/{id}/density", summary="One head's score densities and posterior for a label", responses=_ERRORS)
def density(
    probe: NamedProbe,
    layer: Annotated[int, Query(ge=0, examples=[7])],
    head: Annotated[int, Query(ge=0, examples=[9])],
    label: Annotated[str, Query(examples=["obj"])],
    orientation: Orientation = "original",
) -> Density:
    return probe.density(layer, head, label, orientation=orientation)


@router.get("/{id}/heads/{layer}/{head}", summary="All that the probe knows about one head", responses=_ERRORS)
def head_profile(
    probe: NamedProbe,
    layer: Annotated[int, Path(examples=[7])],
    head: Annotated[int, Path(examples=[9])],
    orientation: Orientation = "original",
) -> HeadProfile:
    return probe.head(layer, head, orientation=orientation)


@router.get("/{id}/depth", summary="Each label's depth in the tree against its layer", responses=_ERRORS)
def depth(probe: NamedProbe) -> Depth:
    return probe.depth()


@router.get(
    "/{id}/compare/{other}", summary="Another probe beside this one", response_model=Comparison, responses=_AS_TABLE
)
def compare(
    probe: NamedProbe,
    other: Annotated[str, Path(examples=["gpt2"])],
    library: LibraryDependency,
    measure: ComparedMeasure = "binary",
    pooling: PoolingName = DEFAULT_POOLING,
    format: TableFormat = "json",
) -> Response:
    return exported(probe.compare(library.probe(other), measure=measure, pooling=pooling), format)
