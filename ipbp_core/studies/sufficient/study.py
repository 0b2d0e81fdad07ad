"""The study of sufficient heads: score a probe with few of its heads, in several orders and by layer."""

import logging
import random
from collections.abc import Sequence
from typing import Literal

import numpy as np

from ipbp_core.attention.runnable import describe, runnable
from ipbp_core.compute.passes import announce
from ipbp_core.corpus.labels import spelled_as, warn_of_unknown_labels
from ipbp_core.corpus.treebank import Files, Treebank, read_treebank
from ipbp_core.decoding.parser import Parser
from ipbp_core.errors import InputError
from ipbp_core.estimation.estimates import ViewEstimates
from ipbp_core.estimation.probe_data import ProbeData
from ipbp_core.evaluation.held_out import position_only
from ipbp_core.head_ids import Head
from ipbp_core.inference.runtime import Runtime
from ipbp_core.pooling.method import Method
from ipbp_core.record import ModelRecord, ProbeRecord, package_version
from ipbp_core.studies.sufficient.cells import HeadCells
from ipbp_core.studies.sufficient.greedy import greedy_order
from ipbp_core.studies.sufficient.nested import Chain, NestedPooling, Places
from ipbp_core.studies.sufficient.options import SufficientOptions
from ipbp_core.studies.sufficient.result import LayerPoint, ReferencePoint, SufficientSettings, SufficientStudy
from ipbp_core.studies.sufficient.scoring import Counted, count_right, right_words
from ipbp_core.studies.sufficient.summary import Scoreboard, summarise
from ipbp_core.training.preparing import sampled, with_labels

logger = logging.getLogger(__name__)

_RANDOM_ORDERS = 3


def run_sufficient(
    treebank: Files, data: ProbeData, runtime: Runtime, options: SufficientOptions, *, progress: bool
) -> SufficientStudy:
    record = data.record
    labels = record.label_names
    record.require_orientation(options.orientation)
    estimates = data.estimates.under(options.orientation)
    assert isinstance(estimates, ViewEstimates)  # the options allow no other view
    cells = HeadCells(estimates.joint, len(labels))
    sizes = _sizes(options.sizes, len(cells.places))
    whole = read_treebank(treebank, runtime.context.settings, strict=options.strict, purpose="scoring")
    whole = spelled_as(whole, labels)
    warn_of_unknown_labels(whole, labels)
    scorer = runtime.scorer(progress=progress)
    whole = runnable(whole, scorer.model, strict=options.strict)
    notes = _notes(whole, record, len(cells.places), options)
    for note in notes:
        logger.warning(note)
    gold = sampled(whole, options)

    announce("Ordering the heads")
    greedy, by_mi, *draws = (Chain(tuple(order), sizes) for order in _orders(cells, estimates, options.seed))
    up_to, *alone = _by_layer(cells.places, record.model)
    chains = [greedy, by_mi, *draws, up_to, *alone]
    nested = NestedPooling(chains, cells, labels, estimates.view, runtime.context.device)
    parser = Parser(runtime.pooling(Method("joint", orientation=options.orientation)), labels, options.decoder)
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
        package_version=package_version(),
        model=record.model,
        probe_checksum=data.checksum,
        treebank=describe(gold),
        settings=SufficientSettings(**options.model_dump(include=set(SufficientSettings.model_fields))),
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


def _notes(treebank: Treebank, record: ProbeRecord, kept: int, options: SufficientOptions) -> list[str]:
    notes = []
    fitted = record.treebank
    if with_labels(treebank, subtypes=record.settings.subtypes).checksum == fitted.checksum:
        notes.append(f"The probe was fitted on {treebank.name}, so these scores are not those of unseen text.")
    elif any(part in fitted.name.split(" less ")[0].split(" + ") for part in treebank.name.split(" + ")):
        # A probe keeps no sentence, so of a fit on a sample or on several files only the name can tell.
        notes.append(
            f"The probe was fitted on {fitted.name}. If {treebank.name} holds the same sentences, these scores are "
            "not those of unseen text."
        )
    if kept < (heads := record.model.layers * record.model.heads):
        notes.append(
            f"Joint pooling keeps only the {kept} most informative of this model's {heads} heads. The orders and the "
            "layers hold only those, and a layer with none of them has no figures."
        )
    if record.model.causal and options.orientation != "visible":
        notes.append("Half of the scores that were read are hidden by the causal mask, so the model never uses them.")
    return notes


def _orders(cells: HeadCells, estimates: ViewEstimates, seed: int) -> list[list[int]]:
    """The greedy order, the order by information, and then the random ones."""
    information = estimates.information["all"].bits[0].tolist()
    rng = random.Random(seed)
    return [
        greedy_order(cells),
        sorted(cells.places, key=lambda place: -information[place]),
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
