"""The use study: estimate every cell, then really cut a sample of them."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from ipbp_core.attention.scorer import describe
from ipbp_core.corpus.matching import Matcher
from ipbp_core.corpus.treebank import Treebank, read_treebank
from ipbp_core.errors import require_choice
from ipbp_core.evaluation.bootstrap import central
from ipbp_core.evaluation.correlation import spearman
from ipbp_core.head_ids import Head
from ipbp_core.names import RARE_BELOW, WordPair
from ipbp_core.settings import Settings
from ipbp_core.studies.table import Subject
from ipbp_core.studies.use.options import UseOptions
from ipbp_core.studies.use.passes import CutSentence, UsePasses
from ipbp_core.studies.use.result import CheckedCell, UseSettings, UseStudy
from ipbp_core.tables.measures import falling
from ipbp_core.training.accumulating import label_records
from ipbp_core.training.preparing import prepare, with_labels

logger = logging.getLogger(__name__)

_BEST_CUT = 5


class _PatternPairs(NamedTuple):
    label: str
    treebank: Treebank
    """The sentences that have a match, each with its `number`."""
    by_number: dict[int, list[WordPair]]

    @classmethod
    def find(cls, options: UseOptions, settings: Settings) -> "_PatternPairs":
        pattern, names = options.read_pattern()
        whole = read_treebank(options.treebank, settings, strict=options.strict)
        matches = Matcher(whole.examples, whole.name).find(pattern).required().distinct(*names)
        for note in matches.notes:
            logger.warning(note)
        pairs: dict[int, dict[frozenset[int], WordPair]] = {}
        for sentence, words in matches:
            one, other = (words[name] for name in names)
            # A cut has no direction, and ROOT stands second in a pair.
            pairs.setdefault(sentence, {}).setdefault(frozenset((one, other)), (one, other) if one else (other, 0))
        examples = tuple(replace(whole.examples[at], number=at) for at in pairs)
        return cls(",".join(names), replace(whole, examples=examples), {at: [*x.values()] for at, x in pairs.items()})


def run_use(subject: Subject, options: UseOptions) -> UseStudy:
    context = subject.context
    subtypes = options.subtypes
    if subtypes is None:
        subtypes = subject.probe is not None and subject.probe.record.settings.subtypes
    found = _PatternPairs.find(options, context.settings) if options.pattern else None
    given = found.treebank if found else options.treebank
    prepared = prepare(given, None, subject.held.language_model, options, context)
    model = prepared.model
    treebank = with_labels(prepared.train, subtypes=subtypes)
    labels = [found.label] if found else _studied_labels(treebank, options)
    named = [(labels.index(cell.label), Head(cell.layer, cell.head).place(model)) for cell in options.cells]
    named += [(0, head.place(model)) for head in dict.fromkeys(options.heads or ())]
    pairs = found.by_number if found else {}
    sentences = [CutSentence.of(x, labels, model, options.seed, pairs.get(x.number)) for x in treebank.examples]
    passes = UsePasses(model, sentences, len(labels), options.seed, progress=context.progress)

    values, matched = passes.estimate(
        options.draws, cells_to_come=len(named) or (_BEST_CUT if found else options.checks)
    )
    if found and not named:
        named = [(0, int(place)) for place in falling(values[0, 0])[:_BEST_CUT]]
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
        model=model.record,
        train=describe(treebank),
        settings=UseSettings(
            subtypes=subtypes, draws=options.draws, limit=options.limit, seed=options.seed, pattern=options.pattern
        ),
        all_labels=options.is_whole,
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
    ranked = falling(values[eligible], None)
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
    ends = central(figures)
    return ends and tuple(_significant(np.array(ends)))
