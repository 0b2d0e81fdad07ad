"""The study of sufficient heads: score a probe with few of its heads, in several orders and by layer."""

import logging
import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from jaxtyping import Float, Int

from ipbp_core.analysis.maps import head_map
from ipbp_core.attention.scorer import Scorer, describe, runnable
from ipbp_core.compute.passes import Accumulator, announce, expect
from ipbp_core.corpus.labels import spelled_as, warn_of_unknown_labels
from ipbp_core.corpus.sentence import Tree, base_label
from ipbp_core.corpus.treebank import Example, Treebank, count_words, read_treebank
from ipbp_core.decoding.parser import Parser
from ipbp_core.decoding.trees import Candidates, best_governors
from ipbp_core.errors import InputError, counted
from ipbp_core.estimation.estimates import ViewEstimates
from ipbp_core.evaluation.bootstrap import Bootstrap, interval, observed, verdict
from ipbp_core.evaluation.held_out import position_only
from ipbp_core.evaluation.seen import Overlap
from ipbp_core.head_ids import Head
from ipbp_core.model_record import ModelRecord
from ipbp_core.pooling.method import Method
from ipbp_core.studies.sufficient.nested import Chain, HeadCells, NestedPooling, Places, greedy_order
from ipbp_core.studies.sufficient.options import SufficientOptions
from ipbp_core.studies.sufficient.result import (
    CurvePoint,
    LayerPoint,
    ReferencePoint,
    SufficientSettings,
    SufficientStudy,
)
from ipbp_core.studies.table import ProbeSubject
from ipbp_core.tables.probe_data import ProbeData
from ipbp_core.training.preparing import sampled

logger = logging.getLogger(__name__)

_RANDOM_ORDERS = 3
_TOLD_SIZE = 8

Right = Int[np.ndarray, "sentence 2"]
"""How many of each sentence's words have the right governor, and how many the right label as well."""


@dataclass(frozen=True)
class Counted:
    by_set: dict[Places, Right]
    whole_probe: Right


def count_right(scorer: Scorer, examples: Sequence[Example], nested: NestedPooling, whole: Parser) -> Counted:
    """Only the counts are kept, so neither memory nor a checkpoint grows with the sentences' pairs."""
    right = Accumulator(torch.zeros(len(examples), len(nested.sets) + 1, 2, dtype=torch.int32))
    expect(count_words(examples))
    for indices, batch in scorer([example.words for example in examples], "Scoring sets of heads", right):
        with_all = Candidates.read(batch, whole.pooling, whole.labels)
        readings = [each for own, last in zip(nested.read(batch), with_all, strict=True) for each in (*own, last)]
        trees = list(map(Candidates.tree, readings, best_governors(readings, whole.decoder)))
        gold = [examples[index].tree for index in indices for _ in range(len(nested.sets) + 1)]
        counts = torch.tensor(list(map(right_words, gold, trees)), dtype=torch.int32)
        right.tensor[indices] = counts.view(len(indices), -1, 2)
    *of_sets, of_whole = right.tensor.numpy().transpose(1, 0, 2)
    return Counted(dict(zip(nested.sets, of_sets, strict=True)), of_whole)


def right_words(gold: Tree, predicted: Tree) -> tuple[int, int]:
    """One row of `Right`. Labels are compared without subtypes, as in an evaluation."""
    attached = [at for at, governor in enumerate(gold.governors) if governor == predicted.governors[at]]
    return len(attached), sum(base_label(gold.labels[at]) == base_label(predicted.labels[at]) for at in attached)


class Scoreboard:
    """Every figure comes from the same resamples, so their differences are paired."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self._bootstrap = Bootstrap(len(examples))
        self._sentences = np.arange(len(examples))
        self._words = self._bootstrap.percent(np.array([len(each.words) for each in examples]), self._sentences)

    def attachment(self, right: Right) -> dict[str, Any]:
        uas, las = map(self._percent, right.T)
        return {
            "uas": observed(uas),
            "uas_interval": interval(uas),
            "las": observed(las),
            "las_interval": interval(las),
        }

    def curve_points(self, k: int, greedy: Right, by_mi: Right, draws: Sequence[Right]) -> list[CurvePoint]:
        lead = self._percent((greedy - by_mi)[:, 0])
        of_draws = [observed(self._percent(right[:, 0])) or 0.0 for right in draws]
        return [
            CurvePoint(
                k=k,
                ranking="greedy",
                uas_against_mi=observed(lead),
                uas_against_mi_interval=interval(lead),
                **self.attachment(greedy),
            ),
            CurvePoint(k=k, ranking="mi", **self.attachment(by_mi)),
            CurvePoint(
                k=k,
                ranking="random",
                draws_interval=(min(of_draws), max(of_draws)),
                **self.attachment(np.mean(draws, 0)),
            ),
        ]

    def _percent(self, words: Float[np.ndarray, " sentence"]) -> np.ndarray:
        percent: np.ndarray = 100 * self._bootstrap.percent(words, self._sentences) / self._words
        return percent


def summarise(curve: Sequence[CurvePoint], layers: Sequence[LayerPoint], references: Sequence[ReferencePoint]) -> str:
    told = min((point for point in curve if point.ranking == "greedy"), key=lambda point: abs(point.k - _TOLD_SIZE))
    uas = {point.name: point.uas for point in references}
    beside_mi = {"held": "is ahead of", "failed": "is behind", "not shown": "cannot be told from"}
    best = max((point for point in layers if point.span == "alone"), key=lambda point: point.uas)
    return (
        f"With {counted(told.k, 'head')} in the greedy order, the probe gets {told.uas:.1f} UAS, against "
        f"{uas['all-heads']:.1f} with all heads (and no summaries) and {uas['position']:.1f} with none. That "
        f"{beside_mi[verdict([told.uas_against_mi_interval])]} the best {told.k} by mutual information. "
        f"The best single layer is {best.layer}, with {best.uas:.1f}."
    )


def run_sufficient(subject: ProbeSubject, options: SufficientOptions) -> SufficientStudy:
    data = subject.probe
    runtime = subject.runtime.for_files()
    record = data.record
    method = Method("joint", orientation=options.orientation).for_probe(record)
    by_information = head_map(data, "all", options.orientation).ranked(0)
    options = options.model_copy(update={"orientation": method.orientation})
    labels = record.label_names
    estimates = runtime.estimates.under(method.orientation_for(record))
    assert isinstance(estimates, ViewEstimates)  # the options allow no other view
    cells = HeadCells(estimates.joint, len(labels))
    sizes = _sizes(options.sizes, len(cells.places))
    whole = read_treebank(options.treebank, runtime.context.settings, strict=options.strict, purpose="scoring")
    whole = spelled_as(whole, labels)
    warn_of_unknown_labels(whole, labels)
    scorer = runtime.scorer(progress=subject.context.progress)
    whole = runnable(whole, scorer.model, strict=options.strict)
    notes = _notes(whole, data, len(cells.places), options)
    for note in notes:
        logger.warning(note)
    gold = sampled(whole, options)

    announce("Ordering the heads")
    greedy, by_mi, *draws = (Chain(tuple(order), sizes) for order in _orders(cells, by_information, options.seed))
    up_to, *alone = _by_layer(cells.places, record.model)
    chains = [greedy, by_mi, *draws, up_to, *alone]
    nested = NestedPooling(chains, cells, labels, estimates.view, runtime.context.device)
    parser = Parser(runtime.pooling(method), labels, options.decoder)
    found = count_right(scorer, gold.examples, nested, parser)
    by_position = position_only(gold.examples, data.positions, options.decoder, labels)

    board = Scoreboard(gold.examples)
    curve = []
    for k in sizes:
        of_greedy, of_mi, *of_draws = (found.by_set[chain.places[:k]] for chain in (greedy, by_mi, *draws))
        curve += board.curve_points(k, of_greedy, of_mi, of_draws)
    layers = _layer_points(up_to, alone, found, board, record.model)
    of_position = np.array([right_words(each.gold, each.predicted) for each in by_position])
    references = (
        ReferencePoint(name="all-heads", **board.attachment(found.by_set[up_to.places])),
        ReferencePoint(name="whole-probe", **board.attachment(found.whole_probe)),
        ReferencePoint(name="position", **board.attachment(of_position)),
    )
    return SufficientStudy(
        model=record.model,
        probe_checksum=data.checksum,
        treebank=describe(gold),
        settings=SufficientSettings(
            **options.model_dump(include=set(SufficientSettings.model_fields)), precision=scorer.model.precision
        ),
        heads=tuple(Head.at(place, record.model) for place in greedy.places),
        heads_by_mi=tuple(Head.at(place, record.model) for place in by_mi.places),
        curve=tuple(curve),
        layers=tuple(layers),
        references=references,
        summary=summarise(curve, layers, references),
        notes=tuple(notes),
    )


def _sizes(wanted: Sequence[int], heads: int) -> tuple[int, ...]:
    if min(wanted) > heads:
        raise InputError(f"The probe reads {heads} heads, so {min(wanted)} cannot be chosen. Give smaller sizes.")
    return tuple(sorted({size for size in wanted if size <= heads}))


def _notes(treebank: Treebank, data: ProbeData, kept: int, options: SufficientOptions) -> list[str]:
    record = data.record
    overlap = Overlap.with_probe(treebank, record, data.sentence_hashes)
    notes = list(overlap.notes if overlap.seen or overlap.fitted is None else ())
    if kept < (heads := record.model.layers * record.model.heads):
        notes.append(
            f"Joint pooling keeps only the {kept} most informative of this model's {heads} heads. The orders and the "
            "layers hold only those, and a layer with none of them has no figures."
        )
    return [*notes, *record.notes_on(options.orientation or record.orientation)]


def _orders(cells: HeadCells, by_information: Sequence[int], seed: int) -> list[list[int]]:
    """The greedy order, the order by information, and then the random ones."""
    rng = random.Random(seed)
    return [
        greedy_order(cells),
        sorted(cells.places, key=by_information.index),
        *(rng.sample(cells.places, len(cells.places)) for _ in range(_RANDOM_ORDERS)),
    ]


def _by_layer(places: Sequence[int], model: ModelRecord) -> list[Chain]:
    """The chain that adds one layer after another, and then each layer alone."""
    layers = [tuple(place for place in places if place // model.heads == layer) for layer in range(model.layers)]
    alone = [Chain(own, (len(own),)) for own in layers if own]
    ends = np.cumsum([len(chain.places) for chain in alone]).tolist()
    return [Chain(tuple(sorted(places)), tuple(ends)), *alone]


def _layer_points(
    up_to: Chain, alone: Sequence[Chain], found: Counted, board: Scoreboard, model: ModelRecord
) -> list[LayerPoint]:
    def point(span: Literal["alone", "up-to"], own: Places) -> LayerPoint:
        layer = Head.at(own[-1], model).layer
        return LayerPoint(layer=layer, span=span, k=len(own), **board.attachment(found.by_set[own]))

    return [*(point("alone", chain.places) for chain in alone), *(point("up-to", own) for own in up_to.sets)]
