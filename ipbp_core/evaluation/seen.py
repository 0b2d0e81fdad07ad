"""Whether gold sentences are a probe's training text, told by their content and never by a file's name."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool

from ipbp_core.corpus.hashes import SentenceHashes, hash_sentences
from ipbp_core.corpus.treebank import Treebank, kept_apart
from ipbp_core.errors import counted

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
    def of(cls, gold: Treebank, known: SentenceHashes | None) -> "Overlap":
        """A probe that was fitted on a small sample of a file knows that file by the sentences that it passed over."""
        if known is None:
            return cls(False, None, (_CANNOT_TELL,))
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
        how_many = f"{fitted.sum():,} of the {counted(len(fitted), 'sentence')} of {gold.name}"
        if not seen:
            share = np.average(fitted, weights=words)
            return cls(False, fitted, (f"The training text also has {how_many}, with {share:.1%} of the words.",))
        note = f"These are seen sentences, so the scores say little about new text: the probe was fitted on {how_many}"
        others = int((given & ~fitted).sum())
        return cls(True, fitted, (f"{note}, and its training files hold {others:,} more." if others else f"{note}.",))
