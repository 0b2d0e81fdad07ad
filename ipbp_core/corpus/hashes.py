"""Short hashes by which a probe knows its training sentences again, without holding any of them."""

import hashlib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Int64

from ipbp_core.corpus.treebank import Example


def hash_sentences(examples: Sequence[Example]) -> Int64[np.ndarray, " sentence"]:
    """The first 8 bytes of the SHA-256 of each sentence's words, joined with no spaces and in Unicode's form NFC.

    So a sentence keeps its hash under another tree, encoding or split into words. Stored probes hold these hashes.
    """
    texts = (unicodedata.normalize("NFC", "".join(example.words).replace(" ", "")) for example in examples)
    return np.frombuffer(b"".join(hashlib.sha256(text.encode()).digest()[:8] for text in texts), "<i8")


@dataclass(frozen=True)
class SentenceHashes:
    """Both arrays are sorted and have no repeats, so they keep nothing of a treebank's order."""

    fitted: Int64[np.ndarray, " fitted"]
    passed_over: Int64[np.ndarray, " passed_over"]
    """The other sentences of the training files, if the fit took only a sample."""

    @classmethod
    def of(cls, fitted: Sequence[Example], given: Sequence[Example] = ()) -> Self:
        """`given` is the whole of what `fitted` is a sample of."""
        own = np.unique(hash_sentences(fitted))
        return cls(own, np.setdiff1d(hash_sentences(given), own))
