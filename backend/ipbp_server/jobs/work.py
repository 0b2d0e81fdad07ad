"""What each kind of job does, in the worker. Every step can be done again after a crash."""

import logging
from pathlib import Path

from pydantic import BaseModel

from ipbp_core.compute.devices import Context
from ipbp_core.compute.passes import announce, expect
from ipbp_core.corpus.treebank import count_words
from ipbp_core.errors import IpbpError, ProbeError
from ipbp_core.probe import applied, fit_probe, languages_for, open_probe, parsing_of
from ipbp_core.settings import Settings
from ipbp_core.staging import staged
from ipbp_core.store import catalog
from ipbp_core.store.texts import TextStore
from ipbp_core.store.treebanks import TreebankStore
from ipbp_core.studies.kind import StudyOrder
from ipbp_core.studies.stored import attach_in_place
from ipbp_core.sweeps.order import SweepOrder
from ipbp_core.text.sentences import sentences_in
from ipbp_core.training.options import FitOptions
from ipbp_server.jobs.orders import EvaluateOrder, FitOrder, ParseOrder
from ipbp_server.jobs.store import RESULT_FILE, Job, JobStore

logger = logging.getLogger(__name__)

_PROVENANCE = ("language", "licence", "credit")


def perform(store: JobStore, job: Job, settings: Settings) -> None:
    order = job.request
    announce("Reading the sentences and loading the model")
    if isinstance(order, FitOrder):
        _fit(store, job, order, settings)
        return
    if isinstance(order, EvaluateOrder):
        _evaluate(store, job, order, settings)
    elif isinstance(order, ParseOrder):
        _parse(store, job, order, settings)
    elif isinstance(order, SweepOrder):
        _keep(order.perform(Context.of(settings)), store.folder(job.id))
    else:
        _study(store, job, order, settings)
    with store.finishing(job.id, order.needs.probe):
        pass


def _evaluate(store: JobStore, job: Job, order: EvaluateOrder, settings: Settings) -> None:
    gold = order.read_treebank(settings)
    expect(count_words(gold.examples))
    options = order.model_dump(exclude={"kind", "treebank", "probe", "apply_to"})
    probe = open_probe(order.probe, settings)
    if order.apply_to:
        probe = applied(probe, order.apply_to.source)
    _keep(probe.inspect(gold, **options), store.folder(job.id))


def _parse(store: JobStore, job: Job, order: ParseOrder, settings: Settings) -> None:
    probe = open_probe(order.probe, settings)
    with TextStore(settings).open(order.text) as file:
        sentences = sentences_in(file, settings, order.split, languages_for(probe, order.language))
    expect(sum(len(sentence.words) for sentence in sentences))
    parsing = parsing_of(probe, sentences, order.decoder, pooling=order.pooling, orientation=order.orientation)
    for note in parsing.notes_on_text():
        logger.warning(note)
    conllu = parsing.conllu()
    with staged(store.result_file(job.id, order), replace=True) as draft:
        draft.write_bytes(conllu.encode())


def _study(store: JobStore, job: Job, order: StudyOrder, settings: Settings) -> None:
    """The job keeps the study whatever becomes of attaching it."""
    study = order.run(Context.of(settings))
    _keep(study, store.folder(job.id))
    if order.needs.probe and study.is_whole and store.get(job.id).active:
        folder = catalog.folder_of(order.needs.probe, settings.home)
        try:
            if folder.parent != catalog.BUNDLED:
                attach_in_place(study, folder, settings)
        except IpbpError as error:
            logger.warning("The study is kept with this job, but not with the probe: %s", error)


def _fit(store: JobStore, job: Job, order: FitOrder, settings: Settings) -> None:
    """The probe is saved in the job's folder, and moved among the others in the step that ends the job."""
    name = str(order.name)
    folder = store.folder(job.id)
    fitted = folder / "probe"
    complete = folder / "complete"
    target = catalog.user_probes(settings.home) / name
    if not complete.exists():
        train, held_out = order.read_parts(settings)
        expect(count_words(held_out.examples) if held_out else 0)
        source = TreebankStore(settings).get(order.treebank_ids[0])
        options = order.model_dump(include=set(FitOptions.model_fields))
        options |= {field: options[field] or getattr(source, field) for field in _PROVENANCE}
        probe = fit_probe(train, held_out, order.source, FitOptions.checked(**options), Context.of(settings))
        probe.save(fitted, overwrite=True)
        try:
            if held_out:
                _keep(probe.inspect(held_out, strict=order.strict), folder)
        except OSError as error:
            logger.warning("The probe is kept, but its held-out sentences could not be: %s.", error.strerror)
        complete.touch()
    if fitted.exists() and target.exists():
        kept = catalog.free_probe_id(name, settings.home)
        target = target.with_name(kept)  # the name was taken meanwhile, and neither probe may be lost
        complete.write_text(kept)
    with store.finishing(job.id, complete.read_text() or name) as wanted:
        if wanted and fitted.exists():
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
                fitted.rename(target)
            except OSError as error:
                raise ProbeError(f"Cannot move the probe to {target}: {error.strerror}.") from None


def _keep(result: BaseModel, folder: Path) -> None:
    with staged(folder / RESULT_FILE, replace=True) as draft:
        draft.write_bytes(result.model_dump_json().encode())
