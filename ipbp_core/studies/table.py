"""The table of studies, which drives Python, the command, the routes, the jobs, the Workbench's form and the report.

A study is its options, its result, and a function from a `Subject` or a `ProbeSubject` and those options to that
result. Only the function may need torch.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, cast

from ipbp_core.errors import require_choice

if TYPE_CHECKING:
    from ipbp_core.attention.held import HeldModel
    from ipbp_core.compute.context import Context
    from ipbp_core.declaration import Options
    from ipbp_core.inference.runtime import Runtime
    from ipbp_core.models.source import ModelSource
    from ipbp_core.studies.result import StudyResult
    from ipbp_core.tables.probe_data import ProbeData


@dataclass(frozen=True)
class Subject:
    """The model that is studied, and its probe if it was named by one."""

    held: HeldModel
    context: Context
    probe: ProbeData | None

    @property
    def source(self) -> ModelSource:
        return self.held.source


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
    """As `module:name`, like the next two. Each is imported on first use, so that the command's help waits for none."""
    options_class: str
    """Its docstring sums up the study."""
    result_class: str
    needs_probe: bool = False

    @property
    def run(self) -> Callable[[Any, Any], StudyResult]:
        return cast("Callable[[Any, Any], StudyResult]", resolve_name(self.function))

    @property
    def options(self) -> type[Options]:
        return cast("type[Options]", resolve_name(self.options_class))

    @property
    def result(self) -> type[StudyResult]:
        return cast("type[StudyResult]", resolve_name(self.result_class))

    @property
    def summary(self) -> str:
        return " ".join(str(self.options.__doc__).split())


def _own(name: str, title: str, stem: str, *, needs_probe: bool = False) -> Study:
    package = f"ipbp_core.studies.{name}"
    parts = (f"study:run_{name}", f"options:{stem}Options", f"result:{stem}Study")
    function, options, result = (f"{package}.{part}" for part in parts)
    return Study(name, title, function, options, result, needs_probe)


STUDIES = {
    study.name: study
    for study in (
        _own("use", "What the model uses", "Use"),
        _own("score", "Report card", "Score"),
        _own("pairs", "Minimal pairs", "Pairs", needs_probe=True),
        _own("sufficient", "Few heads", "Sufficient", needs_probe=True),
        _own("prefixes", "Word by word", "Prefix"),
        _own("baselines", "Baselines and rivals", "Baseline"),
        _own("controls", "Control tasks", "Control"),
    )
}


def study_named(name: str) -> Study:
    require_choice("study", name, STUDIES)
    return STUDIES[name]
