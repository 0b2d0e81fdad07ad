"""Trees that may have crossing arcs, with exactly one word under ROOT.

Scores are `[dependent, governor]` with n rows for the words and n + 1 columns: column 0 is ROOT.
"""

import numpy as np
from jaxtyping import Float

from ipbp_core.corpus.sentence import find_cycle
from ipbp_core.pausing import pause

Array = np.ndarray


def best_spanning_tree(scores: Float[Array, "dependent governor"]) -> list[int]:
    """Chu-Liu-Edmonds. No word takes ROOT until all words are contracted into one node, so only one does."""
    graph = np.vstack([np.full(scores.shape[1], -np.inf), scores]).astype(np.float64)
    np.fill_diagonal(graph, -np.inf)
    contractions = []
    while len(graph) > 2:
        pause()
        greedy = graph[:, 1:].argmax(1) + 1
        cycle = np.array(find_cycle(greedy[1:].tolist()))
        is_outside = np.ones(len(graph), dtype=bool)
        is_outside[cycle] = False
        [outside] = is_outside.nonzero()
        # The cycle is broken at the member that loses least by taking a governor outside it.
        breaking = graph[cycle[:, None], outside] - graph[cycle, greedy[cycle]][:, None]
        governing = graph[outside[:, None], cycle]
        contractions.append((cycle, greedy[cycle], outside, cycle[breaking.argmax(0)], cycle[governing.argmax(1)]))
        contracted = np.full((len(outside) + 1, len(outside) + 1), -np.inf)
        contracted[:-1, :-1] = graph[outside[:, None], outside]
        contracted[:-1, -1] = governing.max(1)
        contracted[-1, :-1] = breaking.max(0)
        graph = contracted

    governors = np.zeros(2, dtype=int)
    for cycle, within, outside, broken_at, governed_by in reversed(contractions):
        expanded = np.zeros(len(cycle) + len(outside), dtype=int)
        by_cycle = governors[:-1] == len(outside)
        expanded[outside] = np.where(by_cycle, governed_by, np.append(outside, 0)[governors[:-1]])
        expanded[cycle] = within
        expanded[broken_at[governors[-1]]] = outside[governors[-1]]
        governors = expanded
    return [int(governor) for governor in governors[1:]]


def spanning_marginals(scores: Float[Array, "batch dependent governor"]) -> Float[Array, "batch dependent governor"]:
    """Each arc's probability over all single-root trees, by the matrix-tree theorem.

    Inverting the Laplacian loses every digit when two words strongly prefer each other. So the determinant is taken
    by eliminating one word at a time, in logs and with no subtraction, and the marginals are its derivatives.
    Leaving ROOT out of each pivot but the last is the limit in which trees with a second root weigh nothing.
    """
    graph = scores.astype(np.float64)
    steps = []
    for last in range(scores.shape[1] - 1, 0, -1):
        pause()
        row = graph[:, last, :-1]
        onward = row - np.logaddexp.reduce(row[:, 1:], axis=-1, keepdims=True)
        detour = graph[:, :last, -1:] + onward[:, None]
        graph = np.logaddexp(graph[:, :last, :-1], detour)
        steps.append((np.exp(detour - graph), np.exp(onward[:, 1:])))

    shares = np.zeros((len(scores), 1, 2))
    shares[:, 0, 0] = 1
    for by_detour, pivot_shares in reversed(steps):
        pause()
        detoured = shares * by_detour
        row = detoured.sum(1)
        row[:, 1:] += (1 - row.sum(-1, keepdims=True)) * pivot_shares
        direct = shares - detoured
        shares = np.zeros((len(direct), direct.shape[1] + 1, direct.shape[2] + 1))
        shares[:, :-1, :-1] = direct
        shares[:, :-1, -1] = detoured.sum(-1)
        shares[:, -1, :-1] = row
    return shares.clip(0, 1)
