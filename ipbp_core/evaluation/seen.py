"""Whether gold sentences are a probe's training text, told by their content and never by a file's name."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Bool

from ipbp_core.corpus.hashes import SentenceHashes, hash_sentences
from ipbp_core.corpus.treebank import Example, Treebank, balanced, by_treebank, kept_apart
from ipbp_core.errors import counted
from ipbp_core.record import ProbeRecord

# Any two splits of a treebank share a few sentences, such as "Thanks." They hold 0.5% of the words of EWT's dev file,
# and at most 6% in 86 splits of 43 UD files. So a file is training text once such sentences hold more than this share.
_SEEN_SHARE = 0.1
_SEEN_SHARE_OF_PART = 0.5
_CANNOT_TELL = (
    "This probe keeps no hashes of its training sentences, so it knows only an unchanged copy of its training files. "
    "A refit adds them."
)


@dataclass(frozen=True)
class Overlap:
    """What some gold sentences share with those of a fit."""

    seen: bool
    """Whether they are training text, so that their scores must not be called held out."""
    fitted: Bool[np.ndarray, " sentence"] | None
    """Whether the probe was fitted on each; None if it cannot tell."""
    notes: tuple[str, ...]

    @property
    def seen_sentences(self) -> int | None:
        return None if self.fitted is None else int(self.fitted.sum())

    @classmethod
    def with_probe(cls, gold: Treebank, record: ProbeRecord, kept: SentenceHashes | None) -> "Overlap":
        """`kept` are the hashes that are stored with the probe, if it has any."""
        known = kept or hashes_by_checksum(gold, record)
        return cls.of(gold, known) if known else cls(False, None, (_CANNOT_TELL,))

    @classmethod
    def of(cls, gold: Treebank, known: SentenceHashes) -> "Overlap":
        """A probe that was fitted on a small sample of a file knows that file by the sentences that it passed over."""
        hashes = hash_sentences(gold.examples)
        fitted = np.isin(hashes, known.fitted)
        if not fitted.any():
            return cls(False, fitted, ())
        given = fitted | np.isin(hashes, known.passed_over)
        words = np.array([len(example.words) for example in gold.examples])
        # One small treebank among many is scored by itself too, and must not hide behind the others' words.
        seen = np.average(given, weights=words) > _SEEN_SHARE or any(
            np.average(given[part], weights=words[part]) > _SEEN_SHARE_OF_PART
            for part in kept_apart(gold.examples).values()
        )
        how_many = f"{fitted.sum():,} of the {counted(len(fitted), 'sentence')}"
        if not seen:
            share = np.average(fitted, weights=words)
            return cls(False, fitted, (f"The training text also has {how_many}, which hold {share:.1%} of the words.",))
        note = f"These are seen sentences, so the scores say little about new text: the probe was fitted on {how_many}"
        others = int((given & ~fitted).sum())
        return cls(True, fitted, (f"{note}, and its training files hold {others:,} more." if others else f"{note}.",))


def hashes_by_checksum(gold: Treebank, record: ProbeRecord) -> SentenceHashes | None:
    """The hashes of a probe that keeps none, if its fit would take from `gold` the very sentences of its checksum."""
    for given in _possible_sources(gold.examples, record):
        fitted = _as_taken(given, record)
        if len(fitted.examples) == record.treebank.sentences and fitted.checksum == record.treebank.checksum:
            return SentenceHashes.of(fitted.examples, given)
    return None


def _possible_sources(examples: Sequence[Example], record: ProbeRecord) -> Iterator[Sequence[Example]]:
    """The whole, its start or its end in case two files were joined, and each treebank under the fit's name for it."""
    yield examples
    yield examples[: record.treebank.sentences]
    yield examples[-record.treebank.sentences :]
    for indices in by_treebank(examples).values():
        yield [replace(examples[index], treebank=record.treebank.name) for index in indices]


def _as_taken(given: Sequence[Example], record: ProbeRecord) -> Treebank:
    """The sample is drawn as it was for the probes that keep no hashes, whatever a new fit may do."""
    settings = record.settings
    if settings.limit and settings.limit < len(given):
        given = [given[at] for at in sorted(random.Random(settings.seed).sample(range(len(given)), settings.limit))]
    taken = balanced(Treebank("", tuple(given)), settings.words_each, settings.seed).examples
    if not settings.subtypes:
        taken = tuple(replace(example, tree=example.tree.without_subtypes()) for example in taken)
    return Treebank("", taken)
