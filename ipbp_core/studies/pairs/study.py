"""The study of minimal pairs: rank heads on one half of each file, and switch them off on the other."""

from __future__ import annotations

import logging
import random
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from pydantic import ValidationError
from torch import Tensor

from ipbp_core.analysis.maps import head_map
from ipbp_core.analysis.use import UseMap, misfit
from ipbp_core.attention.language_model import LanguageModel
from ipbp_core.compute.passes import Accumulator, expect, steps
from ipbp_core.corpus.minimal_pairs import MinimalPair, Paradigm
from ipbp_core.errors import InputError, require_choice
from ipbp_core.evaluation.bootstrap import Bootstrap
from ipbp_core.head_ids import Head, ModelShape
from ipbp_core.inference.interventions import changed_log_probabilities, gate_slopes, margin
from ipbp_core.inference.minimal_pairs import PromptedPair, scorable, step_groups
from ipbp_core.names import MapOrientation
from ipbp_core.results.report_card import FileScore, ReportCard, swapped_notes
from ipbp_core.studies.pairs.flows import FlowStudy
from ipbp_core.studies.pairs.options import PairsOptions
from ipbp_core.studies.pairs.result import (
    Figures,
    HeadOrder,
    PairsSettings,
    PairsStudy,
    ParadigmResult,
    SwitchedOff,
    fields,
    rows_of,
    summarise,
)
from ipbp_core.studies.table import ProbeSubject
from ipbp_core.tables.probe_data import ProbeData

logger = logging.getLogger(__name__)

Places = Sequence[int]

Orders = dict[HeadOrder, list[int]]
"""Heads by their places, the first to be switched off first."""


class Attributed(NamedTuple):
    attribution: Float[Tensor, "layer head"]
    """The derivative of the pairs' mean margin with respect to each head's gate."""
    margins: Float[np.ndarray, " pair"]


def attribute_heads(model: LanguageModel, pairs: Sequence[PromptedPair], *, progress: bool) -> Attributed:
    total = Accumulator(torch.zeros(model.layers, model.heads, dtype=torch.float64))
    margins = Accumulator(torch.zeros(len(pairs), dtype=torch.float64))
    groups = step_groups([pair.pieces for pair in pairs])
    work = [sum(pairs[index].pieces for index in group) for group in groups]
    for step in steps("Ranking heads", work, [total, margins], model.identity_with_means, show=progress):
        own = [pairs[index] for index in groups[step]]
        prompts = [prompt for pair in own for prompt in pair.prompts]
        figures, slopes = gate_slopes(model, prompts, [sign for pair in own for sign in pair.signs])
        total.tensor += slopes
        found = iter(figures)
        for index in groups[step]:
            margins.tensor[index] = sum(next(found) for _ in pairs[index].prompts)
    return Attributed(total.tensor / len(pairs), margins.tensor.numpy())


def margins_with_heads_off(
    model: LanguageModel,
    pairs: Sequence[PromptedPair],
    conditions: Sequence[Sequence[Places]],
    *,
    progress: bool,
) -> Float[np.ndarray, "condition pair"]:
    """A condition names the heads that are off for each pair."""
    margins = Accumulator(torch.zeros(len(conditions), len(pairs), dtype=torch.float64))
    cases = [(condition, index) for index in range(len(pairs)) for condition in range(len(conditions))]
    groups = step_groups([pairs[index].pieces for _, index in cases])
    work = [sum(pairs[cases[case][1]].pieces for case in group) for group in groups]
    # The probe's orders can change while a job is stopped, and margins saved for other heads must not be taken up.
    which_heads = zlib.crc32(repr(conditions).encode())
    for step in steps("Switching heads off", work, [margins], (*model.identity_with_means, which_heads), show=progress):
        own = [cases[case] for case in groups[step]]
        prompts = []
        off = []
        for condition, index in own:
            prompts += pairs[index].prompts
            off += [model.head_mask(conditions[condition][index])] * len(pairs[index].prompts)
        found = iter(changed_log_probabilities(model, prompts, off))
        for condition, index in own:
            signs = pairs[index].signs
            margins.tensor[condition, index] = margin([next(found) for _ in signs], signs)
    return margins.tensor.numpy()


def stored_orders(data: ProbeData, label: str, orientation: MapOrientation) -> Orders:
    """The orders that the probe already holds: by information, and by use if it has a use map with this label."""
    record = data.record
    require_choice("label", label, record.label_names)
    orders: Orders = {"mi": head_map(data, "binary", orientation).ranked(record.label_names.index(label))}
    try:
        use = UseMap.model_validate_json(data.studies["use"])
    except (KeyError, ValidationError):
        return orders
    if label in use.labels and not misfit(use, record):
        orders["use"] = [head.place(record.model) for head in use.most_used(label)]
    return orders


def matched_by_layer(places: Sequence[int], model: ModelShape, rng: random.Random) -> list[int]:
    """As many random heads in each layer as `places` has there. They are other heads, as far as the layer has any."""
    drawn = []
    for layer, count in Counter(Head.at(place, model).layer for place in places).items():
        offered = [Head(layer, head).place(model) for head in rng.sample(range(model.heads), model.heads)]
        drawn += sorted(offered, key=lambda place: place in places)[:count]
    return drawn


@dataclass(frozen=True)
class _Halves:
    """One file's pairs, with the orders that the probe holds for its label."""

    paradigm: Paradigm
    label: str
    orders: Orders
    sample: list[MinimalPair]
    """The pairs that rank, and then those that are scored."""
    ranking: list[PromptedPair]
    scoring: list[PromptedPair]
    flows: FlowStudy


def run_pairs(subject: ProbeSubject, options: PairsOptions) -> PairsStudy:
    data = subject.probe
    context = subject.context
    paradigms = [_with_two_halves(each) for each in options.paradigms(context.settings)]
    labels = _label_of_each(options.label, len(paradigms))
    orientation = data.record.table_orientation(options.orientation)
    orders = {label: stored_orders(data, label, orientation) for label in labels}
    sizes = _sizes(options.sizes, data.record.model.layers * data.record.model.heads)
    notes = [
        f"The probe has no usable use map for {label}, so the order `use` is left out. `ipbp study use` makes one."
        for label, own in orders.items()
        if "use" not in own
    ]
    notes += data.record.notes_on(orientation)
    for note in notes:
        logger.warning(note)
    notes += dict.fromkeys(note for paradigm in paradigms for note in paradigm.notes)

    model = subject.held.language_model()
    split = [
        _halved(each, label, orders[label], subject, model, options, sizes)
        for each, label in zip(paradigms, labels, strict=True)
    ]
    for halves in split:
        conditions = 1 + 2 * len(sizes) * (1 + len(halves.orders))
        expect(sum(x.pieces for x in halves.ranking) + conditions * sum(x.pieces for x in halves.scoring))
    attributed = [attribute_heads(model, halves.ranking, progress=context.progress) for halves in split]
    for halves in split:
        halves.flows.rank()
    found = [
        _study(halves, own, model, sizes, options.seed, progress=context.progress)
        for halves, own in zip(split, attributed, strict=True)
    ]
    results = [result for _, result, _ in found]
    card = ReportCard.of([score for score, _, _ in found])
    for note in swapped_notes(card.files):
        notes.append(note)
        logger.warning(note)
    return PairsStudy(
        model=model.record,
        settings=PairsSettings(
            orientation=orientation, means=model.means_origin, limit=options.limit, seed=options.seed
        ),
        accuracy=round(sum(x.accuracy * x.scored_on for x in results) / sum(x.scored_on for x in results), 2),
        report_card=card,
        paradigms=tuple(results),
        rows=tuple(row for _, _, rows in found for row in rows),
        notes=tuple(notes),
    )


def _with_two_halves(paradigm: Paradigm) -> Paradigm:
    if len(paradigm.pairs) < 2:
        raise InputError(
            f"{paradigm.name} has only one pair that can be used, and heads are ranked on some pairs and scored on "
            "others. Add pairs, or give it to `ipbp pairs score`."
        )
    return paradigm


def _label_of_each(labels: Sequence[str], files: int) -> list[str]:
    if len(labels) not in (1, files):
        raise InputError(f"There are {len(labels)} labels for {files} files. Give one label, or one for each file.")
    return list(labels) * (files // len(labels))


def _sizes(wanted: Sequence[int], heads: int) -> list[int]:
    if min(wanted) > heads:
        raise InputError(f"The model has {heads} heads, so {min(wanted)} cannot be switched off. Give smaller sizes.")
    return sorted({size for size in wanted if size <= heads})


def _halved(
    paradigm: Paradigm,
    label: str,
    orders: Orders,
    subject: ProbeSubject,
    model: LanguageModel,
    options: PairsOptions,
    sizes: Sequence[int],
) -> _Halves:
    usable = _with_two_halves(scorable(paradigm, model, strict=options.strict))
    sample = usable.sample(options.limit, options.seed)
    prompted = [PromptedPair.of(pair, model) for pair in sample]
    half = len(prompted) // 2
    flows = FlowStudy(subject, model, (sample[:half], sample[half:]), sizes)
    return _Halves(usable, label, orders, sample, prompted[:half], prompted[half:], flows)


def _study(
    halves: _Halves,
    attributed: Attributed,
    model: LanguageModel,
    sizes: Sequence[int],
    seed: int,
    *,
    progress: bool,
) -> tuple[FileScore, ParadigmResult, list[SwitchedOff]]:
    attribution = attributed.attribution
    by_attribution = attribution.flatten().argsort(descending=True, stable=True).tolist()
    orders: Orders = {"attribution": by_attribution, **halves.orders}
    cases = [(order, places[:size]) for order, places in orders.items() for size in sizes]

    # Each pair gets random heads of its own, so one pass averages over many sets, and intervals take in their spread.
    rng = random.Random(seed)
    conditions: list[Sequence[Places]] = [[()] * len(halves.scoring)]
    for _, best in cases:
        conditions += [[best] * len(halves.scoring), [matched_by_layer(best, model, rng) for _ in halves.scoring]]
    margins = margins_with_heads_off(model, halves.scoring, conditions, progress=progress)

    all_on = [*attributed.margins, *margins[0]]
    score = FileScore.of(halves.paradigm, dict(zip(halves.sample, all_on, strict=True)))

    bootstrap = Bootstrap(len(halves.scoring), seed)
    intact, *figures = (Figures.of(each, bootstrap) for each in margins)
    name = halves.paradigm.name
    rows: list[SwitchedOff] = []
    for index, (order, best) in enumerate(cases):
        first_random = conditions[2 * index + 2][0]
        rows += rows_of(name, order, (best, first_random), (figures[2 * index], figures[2 * index + 1]), intact, model)
    result = ParadigmResult(
        name=name,
        checksum=halves.paradigm.checksum,
        label=halves.label,
        ranked_on=len(halves.ranking),
        scored_on=len(halves.scoring),
        skipped=halves.paradigm.skipped,
        **fields(intact),
        attribution=attribution.round(decimals=5).tolist(),
        summary=summarise(rows, float(intact.accuracy[0]), len(halves.scoring), halves.label),
        flows=halves.flows.check(seed),
    )
    return score, result, rows
