"""Attachment scores, their intervals and their breakdowns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ipbp_core.corpus.sentence import Tree
from ipbp_core.options import DecoderName, PoolingName
from ipbp_core.record import Accuracy, ControlName, ReliabilityBin, Slice

_RESAMPLES = 1000
_RELIABILITY_BINS = 10
_LENGTHS = ("ROOT", "1", "2", "3", "4-5", "6-9", "10+")
_LENGTH_STARTS = (1, 2, 3, 4, 6, 10)


@dataclass(frozen=True)
class Outcome:
    """One sentence's gold tree and what was predicted for it."""

    gold: Tree
    predicted: Tree
    labels_given_governor: tuple[str, ...] | None = None
    """Null for a predictor with no labels."""
    probabilities: tuple[float, ...] | None = None


def next_word(gold: Tree) -> Outcome:
    """The control that attaches each word to the next, and the last to ROOT."""
    words = len(gold.governors)
    return Outcome(gold, Tree((*range(2, words + 1), 0), ("_",) * words))


def score(
    outcomes: Sequence[Outcome],
    pooling: PoolingName | None,
    decoder: DecoderName | None,
    control: ControlName | None = None,
) -> Accuracy:
    sizes = np.array([len(outcome.gold.governors) for outcome in outcomes])
    governors = np.concatenate([outcome.gold.governors for outcome in outcomes])
    gold = _plain([outcome.gold.labels for outcome in outcomes])
    predicted = _plain([outcome.predicted.labels for outcome in outcomes])
    attached = governors == np.concatenate([outcome.predicted.governors for outcome in outcomes])
    has_labels = outcomes[0].labels_given_governor is not None
    labelled = attached & (gold == predicted) if has_labels else None
    named = gold == _plain([outcome.labels_given_governor or () for outcome in outcomes]) if has_labels else None

    def slices(keys: np.ndarray, names: Sequence[str]) -> tuple[Slice, ...]:
        return tuple(
            Slice(
                name=name,
                words=int(chosen.sum()),
                uas=round(100 * attached[chosen].mean(), 2),
                las=_percent(labelled, chosen),
                label_accuracy=_percent(named, chosen),
            )
            for name in names
            if (chosen := keys == name).any()
        )

    distances = np.abs(governors - np.concatenate([np.arange(1, size + 1) for size in sizes])) * (governors > 0)
    lengths = np.array(_LENGTHS)[np.digitize(distances, _LENGTH_STARTS)]
    reliability = _reliability(outcomes, attached)
    figures = {
        "las": _percent(labelled, np.ones_like(attached)),
        "uas_interval": _interval(attached, sizes),
        "las_interval": _interval(labelled, sizes),
        "uas_no_punct": _percent(attached, gold != "punct"),
        "las_no_punct": _percent(labelled, gold != "punct"),
        "calibration_error": _calibration_error(reliability),
    }
    return Accuracy(
        pooling=pooling,
        decoder=decoder,
        control=control,
        uas=round(100 * attached.mean(), 2),
        words=len(attached),
        sentences=len(outcomes),
        reliability=reliability,
        by_label=slices(gold, [label for label, _ in Counter(gold.tolist()).most_common()]),
        by_length=slices(lengths, _LENGTHS),
        confusion={} if control else _confusion(gold, predicted),
        reasons={name: _why_null(name, has_labels=has_labels) for name, value in figures.items() if value is None},
        **figures,  # type: ignore[arg-type]
    )


def _plain(labels: Sequence[Sequence[str]]) -> np.ndarray:
    return np.array([label.split(":")[0] for sentence in labels for label in sentence])


def _percent(right: np.ndarray | None, chosen: np.ndarray) -> float | None:
    return None if right is None or not chosen.any() else round(100 * float(right[chosen].mean()), 2)


def _why_null(figure: str, *, has_labels: bool) -> str:
    if figure == "calibration_error":
        return "No probabilities are computed for a control."
    if figure.startswith("las") and not has_labels:
        return "This control predicts no labels."
    return "An interval needs at least two sentences." if "interval" in figure else "Every word is punctuation."


def _interval(right: np.ndarray | None, sizes: np.ndarray) -> tuple[float, float] | None:
    """Sentences are resampled, not words, because the errors within one sentence go together."""
    if right is None or len(sizes) < 2:
        return None
    totals = np.add.reduceat(right.astype(int), sizes.cumsum() - sizes)
    random = np.random.default_rng(0)
    draws = (random.integers(len(sizes), size=len(sizes)) for _ in range(_RESAMPLES))
    low, high = np.percentile([100 * totals[draw].sum() / sizes[draw].sum() for draw in draws], [2.5, 97.5])
    return round(float(low), 2), round(float(high), 2)


def _reliability(outcomes: Sequence[Outcome], attached: np.ndarray) -> tuple[ReliabilityBin, ...]:
    if outcomes[0].probabilities is None:
        return ()
    stated = np.concatenate([outcome.probabilities or () for outcome in outcomes])
    bins = np.minimum((stated * _RELIABILITY_BINS).astype(int), _RELIABILITY_BINS - 1)
    return tuple(
        ReliabilityBin(
            words=int(chosen.sum()),
            probability=round(stated[chosen].mean(), 4),
            accuracy=round(attached[chosen].mean(), 4),
        )
        for chosen in (bins == index for index in np.unique(bins))
    )


def _calibration_error(bins: Sequence[ReliabilityBin]) -> float | None:
    if not bins:
        return None
    gaps = [abs(each.probability - each.accuracy) for each in bins]
    return round(float(np.average(gaps, weights=[each.words for each in bins])), 4)


def _confusion(gold: np.ndarray, predicted: np.ndarray) -> dict[str, dict[str, int]]:
    confusion: dict[str, dict[str, int]] = {}
    for (row, column), words in sorted(Counter(zip(gold.tolist(), predicted.tolist(), strict=True)).items()):
        confusion.setdefault(row, {})[column] = words
    return confusion
