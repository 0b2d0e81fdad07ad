"""Every kind of work on a device and on the CPU in float32: how far the two differ, and how long each takes."""

import gc
import json
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar, cast

import numpy as np

from ipbp_cli.device_check.made_up import save_made_up
from ipbp_cli.device_check.sentences import generated
from ipbp_core.compute.context import Context
from ipbp_core.corpus.held_out import split_treebank
from ipbp_core.corpus.treebank import PathLike, Treebank, read_treebank
from ipbp_core.errors import CannotInterveneError, InputError
from ipbp_core.frozen import Frozen
from ipbp_core.names import PrecisionName, ShapeName
from ipbp_core.probe import Probe
from ipbp_core.settings import Settings
from ipbp_core.studies.use.result import UseStudy

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

# Rounding changes a tree only where two nearly tie, but it then changes several words at once.
_MOST_WORDS_CHANGED = {"float32": 1.0, "bfloat16": 4.0}
_MOST_INFORMATION_CHANGE = {"float32": 1e-3, "bfloat16": 1e-2}
_MOST_OTHER_CHANGE = {"float32": 0.02, "bfloat16": 0.1}
_GENERATED_HELD_OUT = 50
_FEW_SENTENCES = 16
_QUESTION_SENTENCES = 200
_USUAL_SHAPE: ShapeName = "roberta-base"


class Run(Frozen):
    device: str
    precision: str
    fit_seconds: float
    scoring_seconds: float
    """For parsing the held-out sentences and scoring their trees."""
    other_seconds: dict[str, float]
    """For `question`, `use`, `trace`, `pairs` and `surprisal`, as far as the model allows them."""
    uas: float
    las: float | None


class DeviceCheck(Frozen):
    reference: Run
    checked: Run
    words: int
    words_changed: float
    """Percent of held-out words whose governor or label differs."""
    information_change: float
    """The largest difference in normalised `binary` information, over heads and labels that are not rare."""
    other_changes: dict[str, float]
    """The largest difference in each other kind of work, as a share of its largest value."""
    agrees: bool


@dataclass(frozen=True)
class _Found:
    run: Run
    information: np.ndarray
    arcs: list[tuple[int, str]]
    others: dict[str, np.ndarray]


def check_device(
    treebank: Path | None,
    model: str | None,
    shape: ShapeName | None,
    device: str | None,
    precision: PrecisionName | None,
    limit: int,
) -> DeviceCheck:
    """With no treebank the sentences are generated, and with no model one is made up, so nothing is downloaded."""
    if shape and model:
        raise InputError("--shape makes up a model. Leave out --model, or the shape.")
    settings = Settings.read()
    name = Context.of(settings, device).device.type
    if treebank:
        train, held_out = split_treebank(treebank, 0.02)
    else:
        sentences = generated(limit + _GENERATED_HELD_OUT)
        train, held_out = (read_treebank(part, settings) for part in (sentences[:limit], sentences[limit:]))
    with TemporaryDirectory() as folder:
        if not model:
            words = (word for part in (train, held_out) for example in part.examples for word in example.words)
            save_made_up(shape or _USUAL_SHAPE, words, Path(folder))
        # In a home of their own, so that the question is never answered from a cache.
        homes = (settings.model_copy(update={"home": Path(folder, each)}) for each in ("checked", "reference"))
        run = partial(_run, train, held_out, model or folder, limit)
        # The device goes first, so that it fails early, and so that a cold start counts against it and not for it.
        return _compare(run(next(homes), name, precision), run(next(homes), "cpu", "float32"))


def _compare(checked: _Found, exact: _Found) -> DeviceCheck:
    changed = 100 * float(np.mean([one != other for one, other in zip(checked.arcs, exact.arcs, strict=True)]))
    moved = float(np.abs(checked.information - exact.information).max())
    others = {
        name: round(float(np.abs(checked.others[name] - own).max() / np.abs(own).max()), 6)
        for name, own in exact.others.items()
    }
    return DeviceCheck(
        reference=exact.run,
        checked=checked.run,
        words=len(exact.arcs),
        words_changed=round(changed, 2),
        information_change=round(moved, 6),
        other_changes=others,
        agrees=changed <= _MOST_WORDS_CHANGED[checked.run.precision]
        and moved <= _MOST_INFORMATION_CHANGE[checked.run.precision]
        and all(each <= _MOST_OTHER_CHANGE[checked.run.precision] for each in others.values()),
    )


def _run(
    train: Treebank,
    held_out: Treebank,
    model: PathLike,
    limit: int,
    settings: Settings,
    device: str,
    precision: PrecisionName | None,
) -> _Found:
    where = {"settings": settings, "device": device, "precision": precision}
    probe, fit_seconds = _timed(lambda: Probe.fit(train, model, limit=limit, controls=False, progress=True, **where))
    found, scoring_seconds = _timed(lambda: probe.inspect(held_out, progress=True))
    others, other_seconds = {}, {}
    for name, work in _other_work(probe, train, settings.home.with_suffix(".jsonl")).items():
        try:
            figures, other_seconds[name] = _timed(work)
            others[name] = np.array(figures)
        except CannotInterveneError as refusal:
            logger.warning("Interventions are not checked. %s", refusal)
            break
    probe.unload_model()
    record = probe.record
    run = Run(
        device=device,
        precision=record.settings.precision,
        fit_seconds=fit_seconds,
        scoring_seconds=scoring_seconds,
        other_seconds=other_seconds,
        uas=found.evaluation.uas,
        las=found.evaluation.las,
    )
    values = np.array(probe.mutual_information().values, dtype=float)[[*(not x.rare for x in record.labels), True]]
    return _Found(
        run, np.nan_to_num(values), [(x.head, x.deprel) for y in found.sentences for x in y.predicted], others
    )


def _other_work(probe: Probe, train: Treebank, file: Path) -> dict[str, Callable[[], object]]:
    """A pair is a sentence, and the same with its third and fourth words swapped. The pairs are written to `file`."""
    sentences = [x.words for x in train.examples if 4 < len(x.words) < 20 and len(set(x.words[2:4])) > 1]
    pairs = [(x, (*x[:2], x[3], x[2], *x[4:])) for x in dict.fromkeys(sentences)][:_FEW_SENTENCES]
    work: dict[str, Callable[[], object]] = {
        "question": lambda: probe.ask(train, "pattern { G -> D }", limit=_QUESTION_SENTENCES).values
    }
    if pairs:
        rows = ({"sentence_good": " ".join(good), "sentence_bad": " ".join(bad)} for good, bad in pairs)
        file.write_text("\n".join(map(json.dumps, rows)))
        work["pairs"] = lambda: probe.score_pairs(file).files[0].margins
        work["trace"] = lambda: probe.trace(*pairs[0]).attribution
    if pairs and probe.record.model.causal:
        work["surprisal"] = lambda: [x["surprisal"] for x in probe.read([x for x, _ in pairs]).to_records()]
    work["use"] = lambda: cast(UseStudy, probe.study("use", treebank=train, limit=_FEW_SENTENCES, checks=0)).values
    return work


def _timed(work: Callable[[], Result]) -> tuple[Result, float]:
    gc.collect()  # an earlier step's model must be gone, since two large ones may not fit
    start = time.perf_counter()
    return work(), round(time.perf_counter() - start, 2)
