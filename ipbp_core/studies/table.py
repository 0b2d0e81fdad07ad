"""The table of studies, which drives Python, the command, the routes, the jobs, the Workbench's form and the report.

A study is one function. It takes a `Subject` or a `ProbeSubject` and its options, and returns its result.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, get_type_hints

from ipbp_core.errors import require_choice

if TYPE_CHECKING:
    from ipbp_core.compute.devices import Context
    from ipbp_core.declaration import Options
    from ipbp_core.estimation.estimates import ProbeData
    from ipbp_core.inference.runtime import Runtime
    from ipbp_core.models.source import ModelSource
    from ipbp_core.studies.result import StudyResult


@dataclass(frozen=True)
class Subject:
    """The model that is studied, and its probe if it was named by one."""

    source: ModelSource
    context: Context
    probe: ProbeData | None


@dataclass(frozen=True)
class ProbeSubject(Subject):
    """What a study asks for if it cannot do without a probe."""

    probe: ProbeData
    runtime: Runtime


@dataclass(frozen=True)
class Study:
    name: str
    """In commands, routes, jobs and stored files. It is also the default of its result's field `study`."""
    title: str
    function: str
    """As `module:name`. It is imported on first use, so that the command's help does not wait for torch."""

    @cached_property
    def run(self) -> Callable[[Any, Any], StudyResult]:
        found: Callable[[Any, Any], StudyResult] = resolve_name(self.function)
        return found

    @property
    def summary(self) -> str:
        return " ".join(str(self.run.__doc__).split())

    @property
    def needs_probe(self) -> bool:
        return get_type_hints(self.run)["subject"] is ProbeSubject

    @property
    def options(self) -> type[Options]:
        found: type[Options] = get_type_hints(self.run)["options"]
        return found

    @property
    def result(self) -> type[StudyResult]:
        found: type[StudyResult] = get_type_hints(self.run)["return"]
        return found


STUDIES = {
    study.name: study
    for study in (
        Study("use", "What the model uses", "ipbp_core.studies.use.study:run_use"),
        Study("score", "Report card", "ipbp_core.studies.score:run_score"),
        Study("pairs", "Minimal pairs", "ipbp_core.studies.pairs.study:run_pairs"),
        Study("sufficient", "Few heads", "ipbp_core.studies.sufficient.study:run_sufficient"),
        Study("prefixes", "Word by word", "ipbp_core.studies.prefixes:run_prefixes"),
        Study("baselines", "Baselines and rivals", "ipbp_core.studies.baselines.study:run_baselines"),
        Study("controls", "Control tasks", "ipbp_core.studies.controls.study:run_controls"),
    )
}


def study_named(name: str) -> Study:
    require_choice("study", name, STUDIES)
    return STUDIES[name]
