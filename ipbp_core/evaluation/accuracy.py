"""Attachment scores, directed and undirected, with their intervals and their breakdowns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Int

from ipbp_core.corpus.sentence import Tree, base_label
from ipbp_core.evaluation.bootstrap import Bootstrap, interval
from ipbp_core.names import DOUBTFUL_BELOW, UNTAGGED, DecoderName, PoolingName
from ipbp_core.record import Accuracy, ControlName, ReliabilityBin, Slice

_RELIABILITY_BINS = 10
_TAG_FIGURES = ("upos", "subtypes")
_LENGTHS = ("ROOT", "1", "2", "3", "4-5", "6-9", "10+")
_LENGTH_STARTS = (1, 2, 3, 4, 6, 10)


@dataclass(frozen=True)
class Tags:
    predicted: Sequence[tuple[str | None, str | None]]
    """Each word's UPOS tag and subtype."""
    gold_upos: Sequence[str]
    gold_labels: Sequence[str]
    """With their subtypes."""


@dataclass(frozen=True)
class Outcome:
    """One sentence's gold tree and what was predicted for it."""

    gold: Tree
    predicted: Tree
    labels_given_governor: tuple[str, ...] | None = None
    """Null for a predictor with no labels."""
    probabilities: tuple[float, ...] | None = None
    label_probabilities: tuple[float, ...] | None = None
    tags: Tags | None = None


@dataclass(frozen=True)
class Marks:
    """Whether each word is right, with the sentences' words end to end. Labels have no subtypes."""

    sentences: np.ndarray
    gold: np.ndarray
    predicted: np.ndarray
    governors: np.ndarray
    """The predicted ones."""
    attached: np.ndarray
    labelled: np.ndarray
    has_labels: bool

    @property
    def punctuation(self) -> np.ndarray:
        return _punctuation(self.gold)

    @classmethod
    def of(cls, outcomes: Sequence[Outcome]) -> "Marks":
        gold = _plain([x.gold.labels for x in outcomes])
        predicted = _plain([x.predicted.labels for x in outcomes])
        governors = np.concatenate([x.predicted.governors for x in outcomes])
        attached = governors == np.concatenate([x.gold.governors for x in outcomes])
        sentences = np.repeat(np.arange(len(outcomes)), [len(x.gold.labels) for x in outcomes])
        has_labels = outcomes[0].labels_given_governor is not None
        return cls(sentences, gold, predicted, governors, attached, attached & (gold == predicted), has_labels)


class GoldEdges:
    """The gold arcs between two words that are not punctuation. The arc to ROOT is not among them."""

    def __init__(self, trees: Sequence[Tree]) -> None:
        lengths = [len(tree.labels) for tree in trees]
        sentences = np.repeat(np.arange(len(trees)), lengths)
        governors = np.concatenate([tree.governors for tree in trees])
        punctuation = np.concatenate([is_punctuation(tree) for tree in trees])
        # Adding a word's number in its sentence gives its place among all the words.
        offsets = np.cumsum([-1, *lengths])[sentences]
        counted = (governors > 0) & ~punctuation & ~punctuation[offsets + governors]
        self._dependents = counted.nonzero()[0]
        self._governors = (offsets + governors)[counted]
        self._offsets = offsets[counted]
        self.sentences: Int[np.ndarray, " edge"] = sentences[counted]

    def found(self, governors: Int[np.ndarray, " word"]) -> Bool[np.ndarray, " edge"]:
        """Whether each edge is in the predicted trees, in either direction. The sentences' words are end to end."""
        forward = governors[self._dependents] + self._offsets == self._governors
        backward = governors[self._governors] + self._offsets == self._dependents
        either: np.ndarray = forward | backward
        return either


def is_punctuation(tree: Tree) -> Bool[np.ndarray, " word"]:
    return _punctuation(_plain([tree.labels]))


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
    marks = Marks.of(outcomes)
    bootstrap = Bootstrap(len(outcomes))
    gold = marks.gold
    attached = marks.attached
    has_labels = marks.has_labels
    labelled = marks.labelled if has_labels else None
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

    distances = [
        abs(governor - word) * (governor > 0)
        for outcome in outcomes
        for word, governor in enumerate(outcome.gold.governors, 1)
    ]
    lengths = np.array(_LENGTHS)[np.digitize(distances, _LENGTH_STARTS)]
    reliability = _reliability([outcome.probabilities for outcome in outcomes], attached)
    figures = {
        "las": _percent(labelled, np.ones_like(attached)),
        "uas_interval": interval(bootstrap.percent(attached, marks.sentences)),
        "las_interval": interval(bootstrap.percent(marks.labelled, marks.sentences)) if has_labels else None,
        "uas_no_punct": _percent(attached, ~marks.punctuation),
        "las_no_punct": _percent(labelled, ~marks.punctuation),
        "calibration_error": _calibration_error(reliability),
    }
    if not control:
        figures |= _of_labels(outcomes, marks) | _of_tags(outcomes, marks)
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
        confusion={} if control else _confusion(gold, marks.predicted),
        reasons={
            name: _why_null(name, has_labels=has_labels, is_control=bool(control))
            for name, value in figures.items()
            if value is None
        },
        **figures,  # type: ignore[arg-type]
    )


def _plain(labels: Sequence[Sequence[str]]) -> np.ndarray:
    return np.array([base_label(label) for sentence in labels for label in sentence])


def _percent(right: np.ndarray | None, chosen: np.ndarray) -> float | None:
    return None if right is None or not chosen.any() else round(100 * float(right[chosen].mean()), 2)


def _of_labels(outcomes: Sequence[Outcome], marks: Marks) -> dict[str, float | None]:
    stated = [outcome.label_probabilities for outcome in outcomes]
    doubtful = None if stated[0] is None else np.concatenate([each or () for each in stated]) < DOUBTFUL_BELOW
    return {
        "labelled_calibration_error": _calibration_error(_reliability(stated, marks.labelled)),
        "doubtful": _percent(doubtful, np.ones_like(marks.labelled)),
        "errors_doubted": _percent(doubtful, ~marks.labelled),
    }


def _of_tags(outcomes: Sequence[Outcome], marks: Marks) -> dict[str, float | None]:
    """Each figure needs a treebank and a probe that both have such tags."""
    if not (tags := [outcome.tags for outcome in outcomes if outcome.tags]):
        return dict.fromkeys(_TAG_FIGURES)
    upos, subtypes = np.array([own for each in tags for own in each.predicted], object).T
    gold_upos = np.array([tag for each in tags for tag in each.gold_upos], object)
    gold_subtypes = np.array([label.partition(":")[2] or None for each in tags for label in each.gold_labels], object)
    named = (marks.gold == marks.predicted) & (any(subtypes) and any(gold_subtypes))
    return {
        "upos": _percent(upos == gold_upos, (gold_upos != UNTAGGED) & any(upos)),
        "subtypes": _percent(subtypes == gold_subtypes, named),
    }


def _why_null(figure: str, *, has_labels: bool, is_control: bool) -> str:
    if figure in _TAG_FIGURES:
        return "The probe gives no such tags under these settings, or these sentences have none."
    if "calibration" in figure or "doubt" in figure:
        if is_control:
            return "No probabilities are computed for a control."
        unless = ", or no word is wrong" if figure == "errors_doubted" else ""
        return f"The probe has no calibrated probabilities of this kind under these settings{unless}."
    if figure.startswith("las") and not has_labels:
        return "This control predicts no labels."
    return "An interval needs at least two sentences." if "interval" in figure else "Every word is punctuation."


def _reliability(by_sentence: Sequence[Sequence[float] | None], right: np.ndarray) -> tuple[ReliabilityBin, ...]:
    if by_sentence[0] is None:
        return ()
    stated = np.concatenate([each or () for each in by_sentence])
    bins = np.minimum((stated * _RELIABILITY_BINS).astype(int), _RELIABILITY_BINS - 1)
    return tuple(
        ReliabilityBin(
            words=int(chosen.sum()),
            probability=round(stated[chosen].mean(), 4),
            accuracy=round(right[chosen].mean(), 4),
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


def _punctuation(plain_labels: np.ndarray) -> Bool[np.ndarray, " word"]:
    return np.char.equal(np.char.lower(plain_labels), "punct")
