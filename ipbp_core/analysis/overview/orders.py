"""Orders of heads in which a table of labels by heads is easier to read. Each gives the heads' places."""

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage


def strongest_first(table: np.ndarray) -> list[int]:
    places: list[int] = np.argsort(-table.mean(0), kind="stable").tolist()
    return places


def clustered(table: np.ndarray) -> list[int]:
    """Each label is scaled to its best head, so that a weak label counts as much as a strong one."""
    if table.shape[1] < 2:
        return [0]
    profiles = (table / table.max(1, keepdims=True).clip(min=1e-12)).T
    merges = linkage(profiles, "ward")
    # At each merge the stronger cluster goes first, so that the bright bands are on the left.
    totals = profiles.sum(1).tolist()
    sizes = [1] * len(profiles)
    for merge in merges:
        one, other = int(merge[0]), int(merge[1])
        if totals[other] / sizes[other] > totals[one] / sizes[one]:
            merge[:2] = other, one
        totals.append(totals[one] + totals[other])
        sizes.append(sizes[one] + sizes[other])
    places: list[int] = leaves_list(merges).tolist()
    return places
