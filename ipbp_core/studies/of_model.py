"""Running a study on a model that has no probe."""

from typing import Any, cast

from ipbp_core.attention.held import HeldModel
from ipbp_core.compute.context import Context
from ipbp_core.compute.devices import own_defaults
from ipbp_core.corpus.treebank import Files
from ipbp_core.errors import InputError
from ipbp_core.models.source import ModelLike
from ipbp_core.options import DeviceOptions, ModelOptions
from ipbp_core.settings import Settings
from ipbp_core.studies.baselines.result import BaselineStudy
from ipbp_core.studies.controls.result import ControlStudy
from ipbp_core.studies.result import StudyResult
from ipbp_core.studies.table import Subject, study_named
from ipbp_core.studies.use.result import UseStudy


class _SubjectOptions(DeviceOptions, ModelOptions):
    pass


@own_defaults()
def study_model(name: str, model: ModelLike, **options: Any) -> StudyResult:
    """Run a study on a model. It takes the study's options, and `Probe.fit`'s for naming a model and a device."""
    study = study_named(name)
    if study.needs_probe:
        raise InputError(f"The study {name} needs a probe. Load or fit one, and call its method `study`.")
    named = _SubjectOptions.among(options)
    own = study.options.checked(**{key: value for key, value in options.items() if key not in named})
    where = _SubjectOptions.checked(model=model, **named)
    context = Context.of(where.settings or Settings.read(), where.device, progress=bool(options.get("progress")))
    return study.run(Subject(HeldModel(where.source(), context, None), context, None), own)


def study_baselines(train: Files, held_out: Files, model: ModelLike, **options: Any) -> BaselineStudy:
    """Fit every variant and baseline of the IPBP paper, and four rival probes, on `train`, and score on `held_out`."""
    return cast(BaselineStudy, study_model("baselines", model, treebank=train, held_out=held_out, **options))


def study_controls(train: Files, held_out: Files, model: ModelLike, **options: Any) -> ControlStudy:
    """Rank heads by each method and under each set of control tasks on `train`, and score the best on `held_out`."""
    return cast(ControlStudy, study_model("controls", model, treebank=train, held_out=held_out, **options))


def study_use(train: Files, model: ModelLike, **options: Any) -> UseStudy:
    """For every label and head, how far a language model's predictions move when that label's arcs are cut there."""
    return cast(UseStudy, study_model("use", model, treebank=train, **options))
