"""The use study: estimate every cell, then really cut a sample of them."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any

import numpy as np
from jaxtyping import Float
from pydantic import Field

from ipbp_core.attention.opening import ModelLike, NameOrFolder, given_source, load_language_model
from ipbp_core.attention.scorer import describe
from ipbp_core.compute.devices import Context
from ipbp_core.corpus.treebank import Files, Treebank
from ipbp_core.errors import require_choice
from ipbp_core.evaluation.correlation import spearman
from ipbp_core.frozen import Natural, Options
from ipbp_core.head_ids import Head, HeadLike
from ipbp_core.models.source import ModelSource
from ipbp_core.options import DEFAULT_CHECKS, DEFAULT_DRAWS, RARE_BELOW
from ipbp_core.record import package_version
from ipbp_core.settings import Settings
from ipbp_core.studies.use.passes import CutSentence, UsePasses
from ipbp_core.studies.use.result import CheckedCell, UseSettings, UseStudy
from ipbp_core.training.accumulating import label_records
from ipbp_core.training.options import SampleOptions
from ipbp_core.training.preparing import prepare, with_labels


class Cell(Options):
    label: Annotated[str, Field(min_length=1, max_length=1000)]
    layer: Natural
    head: Natural


class UseOptions(SampleOptions):
    subtypes: bool = False
    """Keep `nmod:poss` apart from `nmod`."""
    draws: Annotated[int, Field(ge=1, le=100)] = DEFAULT_DRAWS
    """How many sets of words are drawn from the model's predictions. Each takes one backward pass."""
    checks: Annotated[int, Field(ge=0, le=1000)] = DEFAULT_CHECKS
    """How many cells, spread over the ranks, are really cut."""
    cells: Annotated[tuple[Cell, ...], Field(max_length=1000)] = ()
    """Really cut these cells in place of that sample, and study only their labels."""


def study_use(
    train: Files,
    model: ModelLike,
    *,
    tokenizer: object = None,
    revision: str | None = None,
    base: NameOrFolder | None = None,
    allow_pickle: bool = False,
    limit: int | None = None,
    draws: int = DEFAULT_DRAWS,
    checks: int = DEFAULT_CHECKS,
    cells: Sequence[tuple[str, HeadLike]] = (),
    subtypes: bool = False,
    strict: bool = False,
    seed: int = 0,
    device: str | None = None,
    progress: bool = False,
) -> UseStudy:
    """For every label and head, how far a language model's predictions move when that label's arcs are cut there.

    Args:
        model, tokenizer, revision, base, allow_pickle: As in `Probe.fit`.
        limit: Use a random sample of this many sentences.
        draws: How many sets of words are drawn from the model's predictions. Each takes one backward pass.
        checks: How many cells, spread over the ranks, are really cut to check the estimates.
        cells: Labels with heads, such as `("nsubj", "4.3")`, to really cut instead. Only their labels are studied.
    """
    options = UseOptions.checked(
        limit=limit,
        draws=draws,
        checks=checks,
        cells=[{"label": label, **Head.read(head)._asdict()} for label, head in cells],
        subtypes=subtypes,
        strict=strict,
        seed=seed,
    )
    context = Context.of(Settings.read(), device, progress=progress)
    source = given_source(model, tokenizer, revision=revision, base=base, allow_pickle=allow_pickle)
    return run_use(train, source, options, context)


def run_use(train: Files, source: ModelSource, options: UseOptions, context: Context) -> UseStudy:
    prepared = prepare(train, None, partial(load_language_model, source, context), options, context)
    model = prepared.model
    treebank = with_labels(prepared.train, subtypes=options.subtypes)
    labels = _studied_labels(treebank, options)
    named = [(labels.index(cell.label), Head(cell.layer, cell.head).place(model)) for cell in options.cells]
    sentences = [CutSentence.of(example, labels, model, options.seed) for example in treebank.examples]
    passes = UsePasses(model, sentences, len(labels), options.seed, progress=context.progress)

    values, matched = passes.estimate(options.draws, cells_to_come=len(named) or options.checks)
    cells = named or _spread_over_ranks(values[0], passes.arcs, options.checks)
    exact = passes.cut(cells)
    checked = [
        CheckedCell(
            label=labels[label],
            **Head.at(place, model)._asdict(),
            estimate=_significant(values[0, label, place]),
            exact=_significant(exact[0, index]),
            exact_interval=_intervals(exact[:, index]),
        )
        for index, (label, place) in enumerate(cells)
    ]
    values, matched = (each.reshape(-1, len(labels), model.layers, model.heads) for each in (values, matched))
    return UseStudy(
        package_version=package_version(),
        model=model.record,
        train=describe(treebank),
        settings=UseSettings(**options.model_dump(include=set(UseSettings.model_fields))),
        all_labels=not options.cells,
        labels=tuple(labels),
        arcs=tuple(passes.arcs.tolist()),
        values=_significant(values[0]),
        matched=_significant(matched[0]),
        intervals=_intervals(values),
        excess_intervals=_intervals(values - matched),
        checked=tuple(checked),
        agreement=_agreement(checked),
    )


def _studied_labels(treebank: Treebank, options: UseOptions) -> list[str]:
    labels = [label.name for label in label_records(treebank)]
    for cell in options.cells:
        require_choice("label", cell.label, labels)
    named = {cell.label for cell in options.cells}
    return [label for label in labels if label in named] if named else labels


def _spread_over_ranks(values: Float[np.ndarray, "label head"], arcs: np.ndarray, count: int) -> list[tuple[int, int]]:
    """Cells at even steps from the highest estimate to the lowest. Rare labels are left out, unless all are rare."""
    eligible = np.flatnonzero(arcs >= min(RARE_BELOW, arcs.max()))
    ranked = np.argsort(-values[eligible], axis=None, kind="stable")
    ranks = np.linspace(0, len(ranked) - 1, min(count, len(ranked))).round().astype(int)
    rows, places = np.unravel_index(ranked[ranks], values[eligible].shape)
    return list(zip(eligible[rows].tolist(), places.tolist(), strict=True))


def _agreement(checked: Sequence[CheckedCell]) -> float | None:
    if len(checked) < 3:
        return None
    rho = spearman(np.array([(each.estimate, each.exact) for each in checked]).T)[0, 1]
    return None if np.isnan(rho) else round(float(rho), 3)


def _significant(values: np.ndarray) -> Any:
    """Nested lists of numbers with four significant digits, and None for NaN."""
    if np.ndim(values):
        return [_significant(each) for each in values]
    return None if np.isnan(values) else float(f"{values:.4g}")


def _intervals(figures: Float[np.ndarray, "resample ..."]) -> Any:
    """Nested lists with the central 95% of each cell's resamples, or None where it has none."""
    if figures.ndim > 1:
        return [_intervals(each) for each in figures.swapaxes(0, 1)]
    resampled = figures[1:][~np.isnan(figures[1:])]
    return tuple(_significant(np.percentile(resampled, [2.5, 97.5]))) if len(resampled) else None
