"""What each kind of job does, in the worker. Every step can be done again after a crash."""

import logging
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ipbp_core import Probe, split_treebank, study_baselines, study_controls
from ipbp_core.compute.passes import announce, expect
from ipbp_core.corpus.treebank import Treebank, count_words, read_treebank
from ipbp_core.errors import IpbpError, ProbeError
from ipbp_core.probe import open_probe
from ipbp_core.staging import staged
from ipbp_core.store import catalog, treebanks
from ipbp_core.studies.stored import Study
from ipbp_server.jobs.orders import BaselinesOrder, ControlsOrder, EvaluateOrder, FitOrder, Order
from ipbp_server.jobs.store import RESULT_FILE, Job, JobStore

logger = logging.getLogger(__name__)

_NOT_OPTIONS = {"kind", "treebank", "held_out", "split", "model", "probe", "name", "coreference"}
_PROVENANCE = ("language", "licence", "credit")


def perform(store: JobStore, job: Job) -> None:
    order, folder = job.request, store.folder(job.id)
    announce("Reading the treebank and loading the model")
    if isinstance(order, FitOrder):
        _fit(store, job, order)
        return
    if isinstance(order, EvaluateOrder):
        gold = _read(order)
        expect(count_words(gold.examples))
        _keep(open_probe(order.probe).inspect(gold, **_options(order)), folder)
    else:
        study = _study(order)
        _keep(study, folder)
        if order.probe and store.get(job.id).active:
            _attach(study, catalog.folder_of(order.probe))
    with store.finishing(job.id, order.probe):
        pass


def _attach(study: Study, folder: Path) -> None:
    """The job keeps the study whatever becomes of this."""
    if folder.parent != catalog.BUNDLED:
        try:
            probe = Probe.load(folder)
            probe.attach(study)
            probe.save(folder, overwrite=True)
        except IpbpError as error:
            logger.warning("The study is kept with this job, but not with the probe: %s", error)


def _fit(store: JobStore, job: Job, order: FitOrder) -> None:
    """The probe is saved in the job's folder, and moved among the others in the step that ends the job."""
    name, folder = str(order.name), store.folder(job.id)
    fitted, complete, target = folder / "probe", folder / "complete", catalog.user_probes() / name
    if not complete.exists():
        train, held_out = _split(order)
        expect(count_words(held_out.examples) if held_out else 0)
        source = treebanks.get(order.own_treebanks[0])
        options = _options(order) | {field: getattr(order, field) or getattr(source, field) for field in _PROVENANCE}
        probe = Probe.fit(train, order.model, held_out=held_out, **options)
        probe.save(fitted, overwrite=True)
        try:
            if held_out:
                _keep(probe.inspect(held_out, strict=order.strict), folder)
        except OSError as error:
            logger.warning("The probe is kept, but its held-out sentences could not be: %s.", error.strerror)
        complete.touch()
    if fitted.exists() and target.exists():
        kept = catalog.free_probe_id(name)
        target = target.with_name(kept)  # the name was taken meanwhile, and neither probe may be lost
        complete.write_text(kept)
    with store.finishing(job.id, complete.read_text() or name) as wanted:
        if wanted and fitted.exists():
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
                fitted.rename(target)
            except OSError as error:
                raise ProbeError(f"Cannot move the probe to {target}: {error.strerror}.") from None


def _study(order: BaselinesOrder | ControlsOrder) -> Study:
    train, held_out = _split(order)
    model = order.model or open_probe(str(order.probe)).record.model.name
    if order.probe:  # a model that has changed since the fit is refused now, and not after the study
        Probe.load(catalog.folder_of(order.probe), model=model).load_model()
    assert held_out  # the order's validator saw to it
    if isinstance(order, BaselinesOrder):
        return study_baselines(train, held_out, model, **_options(order))
    coreference = treebanks.read(order.coreference, strict=order.strict) if order.coreference else None
    return study_controls(train, held_out, model, coreference=coreference, **_options(order))


def _options(order: Order) -> dict[str, Any]:
    return order.model_dump(exclude=_NOT_OPTIONS)


def _read(order: Order) -> Treebank:
    return read_treebank([treebanks.read(each, strict=order.strict) for each in order.own_treebanks])


def _split(order: FitOrder | BaselinesOrder | ControlsOrder) -> tuple[Treebank, Treebank | None]:
    if order.split:
        return split_treebank(_read(order), order.split, seed=order.seed)
    return _read(order), treebanks.read(order.held_out, strict=order.strict) if order.held_out else None


def _keep(result: BaseModel, folder: Path) -> None:
    with staged(folder / RESULT_FILE, replace=True) as draft:
        draft.write_bytes(result.model_dump_json().encode())
