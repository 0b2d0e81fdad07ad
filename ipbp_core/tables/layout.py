"""The sizes and orders that a probe's stored arrays follow. A change to one is a change of the format."""

NO_ARC_KINDS = (
    "other leaf",
    "other with dependents",
    "sibling leaf",
    "sibling with dependents",
    "grandparent",
    "child",
)
"""What the wrong governor really is to the dependent. Near misses look much like arcs, so each has its own density.

Their order is part of the stored format.
"""

BAND_NAMES = ("left 4+", "left 2-3", "left 1", "right 1", "right 2-3", "right 4+", "ROOT")
BANDS = len(BAND_NAMES)
ROOT_BAND = BANDS - 1
FAR_BANDS = (BAND_NAMES.index("left 4+"), BAND_NAMES.index("right 4+"))

FIRST_ROOT_BAND = 2 * ROOT_BAND
PREFIX_BANDS = FIRST_ROOT_BAND + 3
"""The offset bands between two older words, the same for a pair with the newest word, and three for ROOT.

Those are for a word that has waited for 0 words, for 1 or 2, and for more. The order is part of the stored format.
"""

PARTS = {False: 20, True: 15}
"""How many numbers a whole profile has for each head, by whether the scores are visible ones.

Their order is part of the stored format: a new one goes last.
"""

MAX_HEADS = 288
"""Memory and time grow with the square of the vector, so a larger model gives only its most informative heads."""

BINS = 256


def input_size(vector: int, labels: int) -> int:
    """The order of the inputs, which `pooling/refined.py` gives, is part of the stored format."""
    return vector + 9 * labels + len(NO_ARC_KINDS) + 4


POSITION_REACH = 16
PLACES = 3 * POSITION_REACH + 1
