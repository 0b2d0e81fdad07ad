"""What is stored in a probe. None of these routes needs the model."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Path, Query, Response
from pydantic import Field

from ipbp_core.analysis.comparison.result import Comparison
from ipbp_core.analysis.depth import Depth
from ipbp_core.analysis.head_profile import HeadProfile
from ipbp_core.analysis.heads import Density, MutualInformation
from ipbp_core.analysis.overview import Overview
from ipbp_core.declaration import Options
from ipbp_core.names import DEFAULT_PROBE
from ipbp_core.options import CompareOptions, HeadOptions, InformationOptions, MapOptions, OverviewOptions
from ipbp_core.probe import Probe
from ipbp_core.store.catalog import ProbeList
from ipbp_core.stored_probe import compare_probes
from ipbp_server.errors import documented
from ipbp_server.formats import exported, media
from ipbp_server.library import LibraryDependency
from ipbp_server.schemas import ProbeDetail

router = APIRouter(tags=["probes"])
_ERRORS = documented(404, 409, 422)
_AS_TABLE = _ERRORS | media("svg", "csv")
_AS_REPORT = _ERRORS | media("svg", "csv", "markdown")
_MOST_COMPARED = 12

Oriented = Annotated[MapOptions, Query()]


class _AsTable(Options):
    format: Literal["json", "svg", "csv"] = "json"


class _InformationQuery(_AsTable, InformationOptions):
    pass


class _CompareQuery(CompareOptions):
    format: Literal["json", "svg", "csv", "markdown"] = "json"


class _ManyQuery(_CompareQuery):
    probe: list[str] = Field(min_length=2, max_length=_MOST_COMPARED, examples=[[DEFAULT_PROBE, "gpt2"]])
    """A probe's id. Give it once for each probe."""


class _DensityQuery(MapOptions):
    layer: int = Field(ge=0, examples=[7])
    head: int = Field(ge=0, examples=[9])
    label: str = Field(examples=["obj"])


def _probe(id: Annotated[str, Path(examples=[DEFAULT_PROBE])], library: LibraryDependency) -> Probe:
    return library.probe(id)


NamedProbe = Annotated[Probe, Depends(_probe)]


@router.get("/probes", summary="List the probes")
def probes(library: LibraryDependency) -> ProbeList:
    return library.listing()


@router.get("/probes/{id}", summary="A probe's provenance, labels, held-out scores and controls", responses=_ERRORS)
def record(probe: NamedProbe) -> ProbeDetail:
    return ProbeDetail(id=probe.id, **dict(probe.record))


@router.get(
    "/probes/{id}/mi",
    summary="Mutual information of every head with every label",
    response_model=MutualInformation,
    responses=_AS_TABLE,
)
def mutual_information(probe: NamedProbe, query: Annotated[_InformationQuery, Query()]) -> Response:
    return exported(probe.mutual_information(**InformationOptions.among(query)), query.format)


@router.get(
    "/probes/{id}/overview", summary="The heads that stand out, for what, and whether they are used", responses=_ERRORS
)
def overview(probe: NamedProbe, query: Annotated[OverviewOptions, Query()]) -> Overview:
    return probe.overview(**dict(query))


@router.get("/probes/{id}/density", summary="One head's score densities and posterior for a label", responses=_ERRORS)
def density(probe: NamedProbe, query: Annotated[_DensityQuery, Query()]) -> Density:
    return probe.density(**dict(query))


@router.get("/probes/{id}/heads/{layer}/{head}", summary="All that the probe knows about one head", responses=_ERRORS)
def head_profile(
    probe: NamedProbe,
    layer: Annotated[int, Path(examples=[7])],
    head: Annotated[int, Path(examples=[9])],
    query: Annotated[HeadOptions, Query()],
) -> HeadProfile:
    return probe.head(layer, head, **dict(query))


@router.get("/probes/{id}/depth", summary="Each label's depth in the tree against its layer", responses=_ERRORS)
def depth(probe: NamedProbe, query: Oriented) -> Depth:
    return probe.depth(**dict(query))


@router.get(
    "/probes/{id}/compare/{other}",
    summary="Another probe beside this one",
    response_model=Comparison,
    responses=_AS_REPORT,
)
def compare(
    probe: NamedProbe,
    other: Annotated[str, Path(examples=["gpt2"])],
    library: LibraryDependency,
    query: Annotated[_CompareQuery, Query()],
) -> Response:
    return exported(probe.compare(library.probe(other), **CompareOptions.among(query)), query.format)


@router.get("/compare", summary="Two or more probes side by side", response_model=Comparison, responses=_AS_REPORT)
def compare_many(library: LibraryDependency, query: Annotated[_ManyQuery, Query()]) -> Response:
    return exported(compare_probes(map(library.probe, query.probe), **CompareOptions.among(query)), query.format)
