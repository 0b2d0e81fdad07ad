"""The IPBP paper's study, with rivals. Each sentence goes through the model once, whatever the number of methods."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import torch

from ipbp_core.analysis.depth import layer_against_depth
from ipbp_core.attention.model import load_model
from ipbp_core.attention.scorer import Scorer, describe
from ipbp_core.compute.context import Context
from ipbp_core.compute.passes import announce, expect
from ipbp_core.corpus.labels import labels_of, warn_of_unknown_labels
from ipbp_core.corpus.treebank import Example, count_words
from ipbp_core.decoding.parser import Parser
from ipbp_core.estimation.estimates import Estimates, SingleHeads
from ipbp_core.estimation.statistics import Statistics
from ipbp_core.evaluation.accuracy import GoldEdges, Marks, next_word, score
from ipbp_core.evaluation.bootstrap import Bootstrap
from ipbp_core.evaluation.held_out import Reader, position_only, predict
from ipbp_core.names import (
    DEFAULT_ALPHA,
    NO_ARC,
    RARE_BELOW,
)
from ipbp_core.pooling.choice import make_pooling, papers_pooling
from ipbp_core.pooling.method import Method, default_budget
from ipbp_core.pooling.position import count_positions
from ipbp_core.pooling.protocol import Pooling
from ipbp_core.studies.baselines.importances import (
    ArcOnlyPooling,
    BaselineStatistics,
    Importance,
    RawPooling,
    by_importance,
    intersection_over_union,
    linear_weights,
    probeless,
    v_information,
)
from ipbp_core.studies.baselines.options import BaselineOptions
from ipbp_core.studies.baselines.result import BaselineSettings, BaselineStudy, BudgetPoint, compare_directions
from ipbp_core.studies.baselines.rivals.gathering import RivalStatistics
from ipbp_core.studies.baselines.scoreboard import (
    SELECTIONS,
    Scoreboard,
    head_importances,
    judge_attention,
    judge_claims,
)
from ipbp_core.studies.table import Subject
from ipbp_core.training.accumulating import accumulate, label_records
from ipbp_core.training.control import Twin, require_room_for_untrained, untrained
from ipbp_core.training.preparing import prepare, shuffled, with_labels

_KINDS = {
    **dict.fromkeys((*SELECTIONS, "raw"), "baseline"),
    **dict.fromkeys(("ipbp", "ipbp-mixed", "transposed", "arc-only"), "paper"),
    "joint": "ours",
    **dict.fromkeys(("structural", "hidden-joint", "word-identity", "head-ensemble"), "rival"),
    **dict.fromkeys(("random-weights-joint", "random-weights-ipbp", "position", "next-word"), "control"),
}
_UNLABELLED = ("arc-only", "structural")
_ALPHAS = (0.0, 0.25, 0.5, 0.75)
_BUDGET_FACTORS = (0, 0.5, 1, 2, 4, 8)
_CURVES = ("ipbp", "probeless", "iou", "elasticnet", "v-information")  # the selections of the paper's table


def run_baselines(subject: Subject, options: BaselineOptions) -> BaselineStudy:
    context = subject.context
    prepared = prepare(*options.parts(context.settings), partial(load_model, subject.source, context), options, context)
    network = prepared.model
    if prepared.held_out:
        warn_of_unknown_labels(prepared.held_out, labels_of(prepared.train))
    if options.random_weights:
        require_room_for_untrained(network)
    fitted = with_labels(prepared.train, subtypes=options.subtypes)
    tested = prepared.held_out
    assert tested
    seed = options.seed
    decoder = options.decoder
    records = label_records(fitted)
    order = shuffled(fitted.examples, seed)
    heads = network.layers * network.heads
    labels = [label.name for label in records]
    expect(count_words(order, tested.examples) * (1 + options.random_weights))

    gathered = BaselineStatistics(labels, heads, seed)
    for_rivals = RivalStatistics(order, labels, seed)
    scorer, statistics = accumulate(
        order, labels, network, options, context, side_statistics=[gathered, for_rivals], internals=True
    )
    settings = BaselineSettings(
        pieces=scorer.pieces,
        scores=scorer.kind,
        subtypes=options.subtypes,
        budget=default_budget(heads) if options.budget is None else options.budget,
        alpha=DEFAULT_ALPHA if options.alpha is None else options.alpha,
        decoder=decoder,
        limit=options.limit,
        seed=seed,
    )
    announce("Training the rivals")
    rivals = for_rivals.fit(decoder)
    del for_rivals
    announce("Training the baselines")
    estimates = Estimates.of(statistics)
    importances = _importances(estimates, statistics, gathered, seed, network.device)
    poolings = _poolings(estimates, statistics, importances, settings, network.device)
    variants = _variants(estimates, gathered, settings, network.device)
    curves = _curves(estimates, importances, settings.budget, network.device)
    poolings |= variants | {name: pooling for name, pooling in curves.values() if pooling}
    readers: dict[str, Reader] = {name: reader.read for name, reader in gathered.readers.items()}
    positive = estimates.information["positive"]
    common = (estimates.densities.counts >= RARE_BELOW).tolist()
    del statistics, gathered, estimates

    parsers = {name: Parser(pooling, labels, decoder) for name, pooling in poolings.items()}
    parsers |= {name: rival.parser for name, rival in rivals.items()}
    readers |= {name: rival.reader for name, rival in rivals.items()}
    notes = {name: rival.note for name, rival in rivals.items()}
    predictions = predict(scorer, tested.examples, parsers, "Scoring", readers=readers)
    marks = {name: Marks.of(predictions.outcomes(name)) for name in parsers}
    marks |= {name: replace(marks[name], has_labels=False) for name in _UNLABELLED}
    of_ipbp = score(predictions.outcomes("ipbp"), "ipbp", decoder)
    del poolings, parsers, predictions, rivals
    positions = count_positions((example.tree for example in order), labels)
    marks["position"] = Marks.of(position_only(tested.examples, positions, decoder, labels))
    marks["next-word"] = Marks.of([next_word(example.tree) for example in tested.examples])
    if options.random_weights:
        marks |= _random_weights(scorer, options, context, order, tested.examples, labels, settings)

    bootstrap = Bootstrap(len(tested.examples), seed)
    board = Scoreboard(marks, GoldEdges([example.tree for example in tested.examples]), bootstrap)
    rows = tuple(board.row(name, kind, notes.get(name)) for name, kind in _KINDS.items() if name in marks)
    direction = compare_directions(order, marks["ipbp"], marks["transposed"], bootstrap)
    depth = layer_against_depth(records, network.record, positive, of_ipbp)
    return BaselineStudy(
        model=network.record,
        train=describe(fitted),
        held_out=describe(tested),
        settings=settings,
        rows=rows,
        variants=tuple(board.row(name, "variant") for name in variants),
        budget_curve=tuple(
            BudgetPoint(
                method=method,
                budget=size,
                uas=round(100 * marks[name].attached.mean(), 2),
                las=round(100 * marks[name].labelled.mean(), 2),
            )
            for (method, size), (name, _) in curves.items()
        ),
        classes=(*labels, NO_ARC),
        rare=tuple(label.name for label in records if label.rare),
        importances=head_importances(importances, network.layers, common),
        direction=direction,
        depth=depth,
        notes=prepared.notes,
        claims=(*judge_claims(rows, direction, depth), judge_attention(board)),
    )


def _importances(
    estimates: Estimates, statistics: Statistics, gathered: BaselineStatistics, seed: int, device: torch.device
) -> dict[str, Importance]:
    binary = estimates.information["binary"]
    return {
        "ipbp": Importance(torch.from_numpy(binary.normalized), torch.from_numpy(binary.bits)),
        "probeless": probeless(statistics.original.histograms),
        "iou": intersection_over_union(statistics.original.histograms),
        **linear_weights(gathered.reservoir, seed, device),
        "v-information": v_information(gathered.reservoir, seed, device),
    }


def _poolings(
    estimates: Estimates,
    statistics: Statistics,
    importances: Mapping[str, Importance],
    settings: BaselineSettings,
    device: torch.device,
) -> dict[str, Pooling]:
    budget = settings.budget
    return {
        **{name: by_importance(estimates.densities, each, budget, device) for name, each in importances.items()},
        "raw": RawPooling(estimates.information["binary"].bits, device),
        "ipbp-mixed": make_pooling(estimates, Method("ipbp-mixed", budget, settings.alpha), device),
        "transposed": make_pooling(estimates, Method("ipbp", budget, orientation="transposed"), device),
        "arc-only": ArcOnlyPooling(statistics.original.histograms, budget, device),
        "joint": make_pooling(estimates, Method("joint", orientation="original"), device),
    }


def _variants(
    estimates: Estimates, gathered: BaselineStatistics, settings: BaselineSettings, device: torch.device
) -> dict[str, Pooling]:
    variants: dict[str, Pooling] = {
        name: papers_pooling(SingleHeads.from_histograms(histograms), Method("ipbp", settings.budget), device)
        for name, histograms in gathered.histograms.items()
    }
    for alpha in (each for each in _ALPHAS if each != settings.alpha):
        variants[f"alpha={alpha:g}"] = make_pooling(estimates, Method("ipbp-mixed", settings.budget, alpha), device)
    return variants


def _curves(
    estimates: Estimates, importances: Mapping[str, Importance], budget: int, device: torch.device
) -> dict[tuple[str, int], tuple[str, Pooling | None]]:
    """For each method and budget, its predictions' name, and its pooling unless that is the main table's."""
    usual = default_budget(len(estimates.densities.overflows))
    most = importances["ipbp"].ranking.numel()
    sizes = sorted({budget, *(min(most, round(factor * usual)) for factor in _BUDGET_FACTORS)})
    return {
        (method, size): (method, None)
        if size == budget
        else (f"{method} {size}", by_importance(estimates.densities, importances[method], size, device))
        for method in _CURVES
        for size in sizes
    }


def _random_weights(
    real: Scorer,
    options: BaselineOptions,
    context: Context,
    train: Sequence[Example],
    tested: Sequence[Example],
    labels: Sequence[str],
    settings: BaselineSettings,
) -> dict[str, Marks]:
    model, training = untrained(Twin.of(real, options), context)
    scorer, statistics = accumulate(train, labels, model, training, context, what="Random weights")
    estimates = Estimates.of(statistics)
    parsers = {
        f"random-weights-{method.pooling}": Parser(
            make_pooling(estimates, method, model.device), labels, settings.decoder
        )
        for method in (Method("joint", orientation="original"), Method("ipbp", settings.budget))
    }
    del statistics, estimates
    found = predict(scorer, tested, parsers, "Scoring random weights")
    return {name: Marks.of(found.outcomes(name)) for name in parsers}
