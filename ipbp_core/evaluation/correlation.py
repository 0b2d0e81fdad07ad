"""Correlations of many pairs of series at once. A series that does not vary gives NaN."""

import numpy as np
from jaxtyping import Float


def pearson(series: Float[np.ndarray, "*batch series item"]) -> Float[np.ndarray, "*batch series series"]:
    centred = series - series.mean(-1, keepdims=True)
    lengths = np.linalg.norm(centred, axis=-1, keepdims=True)
    units = centred / np.where(lengths > 1e-9, lengths, np.nan)
    matrix: np.ndarray = (units @ units.swapaxes(-1, -2)).clip(-1, 1)
    return matrix


def spearman(series: Float[np.ndarray, "*batch series item"]) -> Float[np.ndarray, "*batch series series"]:
    from scipy import stats  # slow to import, and the first heatmap does not need it

    return pearson(stats.rankdata(series, axis=-1))
