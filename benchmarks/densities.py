"""Time densities and mutual information from 1.26 million pairs and 144 heads, three ways.

The scores are roberta-base's on a sample of the treebank, repeated up to that number; no estimator's time depends on
the values. The paper's dense estimator and KDEpy are timed on some heads and scaled up, and are given each class's
samples already apart. All three must find the same information.
"""

import argparse
import json
import math
import time
from collections.abc import Callable

import numpy as np
import torch
from KDEpy import FFTKDE

from ipbp_core.attention.model import load_model
from ipbp_core.attention.scorer import Scorer
from ipbp_core.compute.context import Context
from ipbp_core.corpus.treebank import read_treebank
from ipbp_core.estimation.classes import pair_classes
from ipbp_core.estimation.densities import Grid, Histograms
from ipbp_core.estimation.estimates import SingleHeads
from ipbp_core.estimation.information import one_against_rest
from ipbp_core.models.source import ModelSource
from ipbp_core.scores import Pairs, pair_scores
from ipbp_core.settings import Settings
from ipbp_core.tables.layout import BINS
from ipbp_core.training.preparing import sample

PAIRS = 1_260_000
Estimator = Callable[[torch.Tensor, torch.Tensor, float], torch.Tensor]


def dense(samples: torch.Tensor, points: torch.Tensor, bandwidth: float) -> torch.Tensor:
    """The paper's appendix A: one matrix with every kernel at every grid point."""
    exponents = -0.5 * ((points[:, None] - samples) / bandwidth).square()
    return exponents.clamp_(min=-80).exp_().mean(1)  # a CPU is slow at underflow, which is not the method's fault


def kdepy(samples: torch.Tensor, points: torch.Tensor, bandwidth: float) -> torch.Tensor:
    grid = np.linspace(float(points[0]), float(points[-1]), BINS)
    return torch.from_numpy(FFTKDE(bw=bandwidth).fit(samples.numpy()).evaluate(grid))


def real_scores(treebank: str) -> tuple[torch.Tensor, torch.Tensor]:
    examples = sample(read_treebank(treebank, Settings.read()).examples, 500, 0)
    trees = [example.tree.without_subtypes() for example in examples]
    labels = sorted({label for tree in trees for label in tree.labels})
    scorer = Scorer(load_model(ModelSource("roberta-base"), Context.of(Settings.read(), "cpu")), "mean", "raw")
    found = [pair for group in scorer([each.words for each in examples]) for pair in zip(*group, strict=True)]
    classes = torch.cat([pair_classes(trees[at], Pairs.of(len(scores) - 1), labels) for at, scores in found])
    rows = torch.arange(PAIRS) % len(classes)
    return torch.cat([pair_scores(scores) for _, scores in found])[rows], classes[rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("treebank")
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    scores, classes = real_scores(given.treebank)
    grid, count, heads = Grid.covering(scores), int(classes.max()) + 1, scores.shape[1]

    def other(estimator: Estimator, chosen: range, expected: torch.Tensor) -> float:
        seconds = 0.0
        for head in chosen:
            parts, least = [scores[classes == cls, head] for cls in range(count)], float(grid.step[head]) / 2
            start = time.perf_counter()
            curves = [estimator(x, grid.points(head), max(least, float(x.std()) * len(x) ** -0.2)) for x in parts]
            counts = torch.stack(
                [curve.double() / curve.sum() * len(x) for curve, x in zip(curves, parts, strict=True)]
            )
            bits = one_against_rest(counts[:, None]).bits[:, 0]
            seconds += time.perf_counter() - start
            assert math.isclose(bits.sum(), expected[:, head].sum(), rel_tol=0.02), (estimator, head)
        return seconds * heads / len(chosen)

    times: dict[str, list[float]] = {"ours": [], "dense": [], "kdepy": []}
    for repeat in range(given.repeats):
        start = time.perf_counter()
        histograms = Histograms(grid, count)
        histograms.update(scores, classes)
        bits = SingleHeads.from_histograms(histograms).information["binary"].bits
        times["ours"].append(time.perf_counter() - start)
        times["dense"].append(other(dense, range(repeat, heads, heads // 3), bits))
        times["kdepy"].append(other(kdepy, range(repeat, heads, 4), bits))
    ratios = {f"{name}_ratios": np.divide(times[name], times["ours"]).tolist() for name in ("dense", "kdepy")}
    print(json.dumps(times | ratios, indent=2))


if __name__ == "__main__":
    main()
