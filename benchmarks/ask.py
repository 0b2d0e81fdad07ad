"""A further question beside the model's reading of the treebank, and a label's question beside its `matched` row.

The larger treebank is the given one, repeated. All scores are kept in a temporary folder.
"""

import argparse
import json
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from scipy.stats import spearmanr

from ipbp_core import Probe
from ipbp_core.corpus.treebank import Treebank, read_treebank
from ipbp_core.settings import Settings

LABELS = 15
QUESTIONS = (
    ("pattern { V -[1=nsubj]-> S; N [upos=NOUN]; S << N; N << V; S.Number <> N.Number }", "S,V", None),
    ("pattern { G -[obl]-> N; N -[case]-> P }", "N,G", "pattern { G -[nmod]-> N; N -[case]-> P }"),
    ("pattern { V -[1=nsubj]-> S }", "S,V", None),
)


def seconds(probe: Probe, treebank: Any, question: tuple[str, str, str | None]) -> float:
    start = time.perf_counter()
    probe.ask(treebank, *question[:2], against=question[2])
    return time.perf_counter() - start


def further(probe: Probe, treebank: Any, repeats: int) -> float:
    """The slowest question's median time."""
    return max(median(seconds(probe, treebank, each) for _ in range(repeats)) for each in QUESTIONS)


def agreement(probe: Probe, treebank: Treebank, settings: Settings) -> dict[str, float]:
    """A fit on the same sentences draws other look-alikes."""
    fitted = Probe.fit(treebank, probe.record.model.name, controls=False, settings=settings)
    table = fitted.mutual_information("matched")
    found = {}
    for label in [label for label in fitted.overview().common_labels if label != "punct"][:LABELS]:
        answer = probe.ask(treebank, f"pattern {{ G -[1={label}]-> D }}", "D,G")
        row = table.values[table.labels.index(label)]
        found[label] = round(float(spearmanr(np.ravel(answer.values), np.ravel(row)).statistic), 3)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("treebank")
    parser.add_argument("--probe", default="roberta-base")
    parser.add_argument("--times", type=int, default=10, help="how much larger the larger treebank is")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--agreement", action="store_true", help="also fit a probe, and give each label's ρ")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        settings = Settings(home=Path(home))
        probe = Probe.load(given.probe, settings=settings)
        probe.load_model()
        treebank = read_treebank(given.treebank, settings)
        reading = seconds(probe, treebank, QUESTIONS[0])
        result: dict[str, Any] = {
            "reading": reading,
            "further": further(probe, treebank, given.repeats),
            "further_from_file": further(probe, given.treebank, given.repeats),
            "cache_mb": sum(file.stat().st_size for file in Path(home, "cache").iterdir()) / 1e6,
        }
        if given.agreement:
            result["rho"] = agreement(probe, treebank, settings)
        copies = (replace(x, document=f"{x.document} {copy}") for copy in range(given.times) for x in treebank.examples)
        larger = replace(treebank, examples=tuple(copies))
        seconds(probe, larger, QUESTIONS[0])
        result["further_in_larger"] = further(probe, larger, given.repeats)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
