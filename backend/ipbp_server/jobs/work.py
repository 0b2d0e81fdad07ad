"""What each kind of job does, in the worker. Every step can be done again after a crash."""

import logging
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ipbp_core import Probe, study_model
from ipbp_core.compute.passes import announce, expect
from ipbp_core.corpus.treebank import count_words, read_treebank
from ipbp_core.errors import IpbpError, ProbeError
from ipbp_core.options import (
    EvaluateOptions,
    ModelFitOptions,
    ModelOptions,
    SweepOptions,
    TextOptions,
    TreeOptions,
)
from ipbp_core.probe import fit_probe
from ipbp_core.staging import locked, staged
from ipbp_core.store import catalog
from ipbp_core.store.shelves import PairFileStore, TextStore, TreebankStore, free_id
from ipbp_core.studies.stored import attach_in_place
from ipbp_core.studies.table import STUDIES
from ipbp_core.sweeps.run import SweepPlan, run_sweep
from ipbp_server.jobs.orders import (
    AskOrder,
    EvaluateOrder,
    FitOrder,
    Order,
    ParseOrder,
    StudyOrder,
    SweepOrder,
    listed,
    read_order,
)
from ipbp_server.jobs.store import Job, JobStore
from ipbp_server.library import open_probe
from ipbp_server.questions import question_of
from ipbp_server.settings import ServerSettings

logger = logging.getLogger(__name__)

_PROVENANCE = ("language", "licence", "credit")


def perform(store: JobStore, job: Job, settings: ServerSettings) -> None:
    order = read_order(job.request)
    announce("Reading the sentences and loading the model")
    if isinstance(order, FitOrder):
        _fit(store, job, order, settings)
        return
    result = store.result_file(job.id, job.kind)
    probe = open_probe(job.probe, settings) if job.probe else None
    if isinstance(order, SweepOrder):
        _sweep(order, result, settings)
    elif isinstance(order, StudyOrder):
        _study(store, job, order, probe, settings)
    elif isinstance(order, EvaluateOrder) and probe:
        _evaluate(order, probe, result, settings)
    elif isinstance(order, ParseOrder) and probe:
        _parse(order, probe, result, settings)
    elif isinstance(order, AskOrder) and probe:
        _keep(question_of(order, probe, settings).answer(), result)
    with store.finishing(job.id, job.probe, probe.fit_id if probe else None):
        pass


def _with_contents(order: Order, settings: ServerSettings) -> dict[str, Any]:
    """The order's options, with the treebanks and the pairs themselves in place of their ids."""
    options = order.among(order)
    for name, ids in order.naming("treebank").items():
        parts = [TreebankStore(settings).read(each, strict=options.get("strict", False)) for each in ids]
        options[name] = read_treebank(parts, settings)
    for name, ids in order.naming("pairs").items():
        options[name] = [PairFileStore(settings).read(each) for each in ids]
    return options


def _for_fitting(order: FitOrder | SweepOrder, settings: ServerSettings) -> dict[str, Any]:
    treebank = TreebankStore(settings).get(listed(order.treebank)[0])
    provenance = {name: getattr(order, name) or getattr(treebank, name) for name in _PROVENANCE}
    return _with_contents(order, settings) | provenance | {"settings": settings}


def _evaluate(order: EvaluateOrder, probe: Probe, result: Path, settings: ServerSettings) -> None:
    options = EvaluateOptions.among(_with_contents(order, settings))
    expect(count_words(options["treebank"].examples))
    reader = probe.apply_to(**ModelOptions.among(order.apply_to)) if order.apply_to else probe
    _keep(reader.inspect(**options), result)


def _parse(order: ParseOrder, probe: Probe, result: Path, settings: ServerSettings) -> None:
    with TextStore(settings).open(order.text) as file:
        sentences = probe.sentences(file, **TextOptions.among(order))
    expect(sum(len(sentence.words) for sentence in sentences))
    parsing = probe.parsing(sentences, is_file=True, **TreeOptions.among(order))
    for note in parsing.notes:
        logger.warning(note)
    _keep(parsing.conllu(), result)


def _sweep(order: SweepOrder, result: Path, settings: ServerSettings) -> None:
    """An order that differs from an earlier one only in its checkpoints adds to that one's sweep."""
    plan = SweepPlan.of(SweepOptions.checked(**SweepOptions.among(_for_fitting(order, settings))))
    folder = plan.folder_in(settings.home)

    def probe_folder(checkpoint: str) -> Path:
        return catalog.user_probes(settings.home) / f"{folder.name}-{free_id(checkpoint, (), 'checkpoint')}"

    _keep(run_sweep(plan, folder, probe_folder), result)


def _study(store: JobStore, job: Job, order: StudyOrder, probe: Probe | None, settings: ServerSettings) -> None:
    """The job keeps the study whatever becomes of attaching it."""
    options = STUDIES[order.kind].options.among(_with_contents(order, settings))
    if probe:
        study = probe.study(order.kind, **options)
    else:
        study = study_model(order.kind, settings=settings, **ModelOptions.among(order), **options)
    _keep(study, store.result_file(job.id, job.kind))
    if probe and study.is_whole and store.get(job.id).active:
        try:
            if (folder := catalog.folder_of(probe.id, settings.home)).parent != catalog.BUNDLED:
                attach_in_place(study, folder, settings, replace=order.replace)
        except IpbpError as error:
            logger.warning("The study is kept with this job, but not with the probe: %s", error)


def _fit(store: JobStore, job: Job, order: FitOrder, settings: ServerSettings) -> None:
    """The probe is saved in the job's folder, and moved among the others in the step that ends the job."""
    name = str(order.name)
    folder = store.folder(job.id)
    fitted = folder / "probe"
    complete = folder / "complete"
    if not complete.exists():
        _fit_into(fitted, order, store.result_file(job.id, job.kind), settings)
        complete.touch()
    probes = catalog.user_probes(settings.home)
    if fitted.exists() and (probes / name).exists():
        complete.write_text(catalog.free_probe_id(name, settings.home))  # it was taken, and neither probe may be lost
    target = probes / (complete.read_text() or name)
    fit = catalog.read_fit_id(fitted if fitted.exists() else target)
    with store.finishing(job.id, target.name, fit) as wanted:
        if wanted and fitted.exists():
            try:
                probes.mkdir(parents=True, exist_ok=True)
                with locked(target):
                    fitted.rename(target)
            except OSError as error:
                raise ProbeError(f"Cannot move the probe to {target}: {error.strerror}.") from None


def _fit_into(folder: Path, order: FitOrder, result: Path, settings: ServerSettings) -> None:
    options = ModelFitOptions.checked(**ModelFitOptions.among(_for_fitting(order, settings)))
    probe, inspect = fit_probe(options, with_strongest=True)
    probe.save(folder, overwrite=True)
    try:
        if inspect:
            _keep(inspect(str(order.name)), result)
    except OSError as error:
        logger.warning("The probe is kept, but its held-out sentences could not be: %s.", error.strerror)


def _keep(result: BaseModel | str, file: Path) -> None:
    with staged(file, replace=True) as draft:
        draft.write_bytes((result if isinstance(result, str) else result.model_dump_json()).encode())
