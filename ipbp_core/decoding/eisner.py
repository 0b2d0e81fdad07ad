"""Projective trees with exactly one word under ROOT (Eisner 1996), in O(n³).

Scores are `[dependent, governor]` with n rows for the words and n + 1 columns: column 0 is ROOT.
"""

from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Float

from ipbp_core.pausing import pause

Array = np.ndarray
Step = tuple[Array, Array, Array]
"""The choices for all spans of one width: for arc spans, and for complete ones to the right and to the left."""
_ARC, _RIGHT, _LEFT = range(3)
_MANY_WORDS = 80
_LEAST_LOG_SHARE = {np.dtype(np.float64): -100, np.dtype(np.float32): -40}
"""Underflow is slow, so no share is taken to be smaller. The product of two must not underflow either."""


def best_projective_trees(scores: Float[Array, "batch dependent governor"]) -> list[list[int]]:
    steps, roots = _fill_chart(scores, _best)
    return [_follow(steps, sentence, root) for sentence, root in enumerate(roots.tolist())]


def projective_marginals(scores: Float[Array, "batch dependent governor"]) -> Float[Array, "batch dependent governor"]:
    """Each arc's probability when a tree's is proportional to the exponential of its summed scores.

    A long sentence's are summed in float32, which takes half the time and changes them by less than 0.001.
    """
    if scores.shape[1] > _MANY_WORDS:
        scores = (scores - scores.max(2, keepdims=True)).astype(np.float32)  # every tree loses the same
    return _hand_down(*_fill_chart(scores, _sum))


def _best(options: Array) -> tuple[Array, Array]:
    return options.max(0), options.argmax(0)


def _sum(options: Array) -> tuple[Array, Array]:
    """The options are turned into their shares, in place."""
    top = options.max(0)
    options -= top
    np.exp(np.maximum(options, _LEAST_LOG_SHARE[options.dtype], out=options), out=options)
    total = options.sum(0)
    options *= 1 / total
    return top + np.log(total), options


def _fill_chart(scores: Array, choose: Callable[[Array], tuple[Array, Array]]) -> tuple[list[Step], Array]:
    """Fill the chart from short spans to long, and give the choices made at each width and for the root.

    A complete span is a word with all its descendants on its `right` or `left`, and an arc span is an arc with all
    that lies under it. Spans are kept as `[width, first word, sentence]` and, in the arrays named `_by_end`, as
    `[width, last word, sentence]`. So the parts that a span can be made of are slices.
    """
    batch, n, _ = scores.shape
    between_words = scores[:, :, 1:]
    steps = []
    right, right_by_end, left, left_by_end, right_arc, left_arc_by_end = np.zeros((6, n, n, batch), scores.dtype)
    for w in range(1, n):
        pause()
        inner, joins = choose(right[:w, :-w] + left_by_end[w - 1 :: -1, w:])
        right_arc[w, :-w] = inner + between_words.diagonal(-w, 1, 2).T
        left_arc_by_end[w, w:] = inner + between_words.diagonal(w, 1, 2).T
        right[w, :-w], rightward = choose(right_arc[1 : w + 1, :-w] + right_by_end[w - 1 :: -1, w:])
        left[w, :-w], leftward = choose(left[:w, :-w] + left_arc_by_end[w:0:-1, w:])
        right_by_end[w, w:] = right[w, :-w]
        left_by_end[w, w:] = left[w, :-w]
        steps.append((joins, rightward, leftward))
    _, roots = choose(scores[:, :, 0].T + left[:, 0] + right_by_end[::-1, -1])
    return steps, roots


def _follow(steps: Sequence[Step], sentence: int, root: int) -> list[int]:
    """One sentence's governors, by following its best choices down from the root."""
    governors = [0] * (len(steps) + 1)
    spans = [(_LEFT, 0, root), (_RIGHT, root, len(steps))]
    while spans:
        kind, first, last = spans.pop()
        if first == last:
            continue
        middle = first + int(steps[last - first - 1][kind][first, sentence])
        if kind == _ARC:
            spans += [(_RIGHT, first, middle), (_LEFT, middle + 1, last)]
        elif kind == _RIGHT:
            governors[middle + 1] = first + 1
            spans += [(_ARC, first, middle + 1), (_RIGHT, middle + 1, last)]
        else:
            governors[middle] = last + 1
            spans += [(_LEFT, first, middle), (_ARC, middle, last)]
    return governors


def _hand_down(steps: Sequence[Step], roots: Array) -> Array:
    """Hand a share of 1 down through the choices. The arrays are those of the chart, and hold each span's share."""
    n, batch = roots.shape
    right, right_by_end, left, left_by_end, right_arc, left_arc_by_end = np.zeros((6, n, n, batch), roots.dtype)
    # Only float32 needs a floor here, and a floor loses the order of the runners-up that lie under it.
    least = np.exp(_LEAST_LOG_SHARE[roots.dtype], dtype=np.float32) if roots.dtype == np.float32 else 0
    left[:, 0] = right_by_end[::-1, -1] = roots
    shares = np.zeros((n, n + 1, batch))
    words = np.arange(n)
    shares[:, 0] = roots
    for w, (joins, rightward, leftward) in reversed(list(enumerate(steps, 1))):
        pause()
        share = (right[w, :-w] + right_by_end[w, w:] + least) * rightward
        right_arc[1 : w + 1, :-w] += share
        right_by_end[w - 1 :: -1, w:] += share
        share = (left[w, :-w] + left_by_end[w, w:] + least) * leftward
        left[:w, :-w] += share
        left_arc_by_end[w:0:-1, w:] += share
        share = (right_arc[w, :-w] + left_arc_by_end[w, w:] + least) * joins
        right[:w, :-w] += share
        left_by_end[w - 1 :: -1, w:] += share
        shares[words[w:], words[:-w] + 1] = right_arc[w, :-w]
        shares[words[:-w], words[w:] + 1] = left_arc_by_end[w, w:]
    return shares.transpose(2, 0, 1)
