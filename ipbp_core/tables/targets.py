"""Where each head's attention weights go, and which heads send theirs to the same words."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from ipbp_core.names import UNTAGGED

# The order of these columns is part of the stored format.
REACH = 6
OFFSETS = tuple(range(-REACH, REACH + 1))
"""The key's place less the query's, in words. The two ends also hold all that is further away."""

PARTS_OF_SPEECH = (
    *("ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM"),
    *("PART", "PRON", "PROPN", "PUNCT", "SCONJ", "SYM", "VERB", "X", UNTAGGED),
)
SPECIAL = ("first", "closing")
NEAREST = 8


@dataclass(frozen=True)
class Targets:
    """Shares of a word's attention, averaged over all words. The row after the last head is evenly spread attention."""

    offsets: Float[np.ndarray, "row offset"]
    parts_of_speech: Float[np.ndarray, "row part"]
    special: Float[np.ndarray, "row token"]
    nearest: Int[np.ndarray, "head neighbour"]
    """The other heads with the largest overlap, the largest first."""
    overlaps: Float[np.ndarray, "head neighbour"]
    """The Bhattacharyya coefficient Σ√(pq) of two heads' attention over all pairs of words, without special tokens."""
