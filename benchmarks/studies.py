"""Time the baseline study against one fit of its training sentences, or the control study against bare passes."""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import torch
from bare import BarePasses, peak_gb

from ipbp_core import Probe, study_baselines, study_controls


def time_baselines(given: argparse.Namespace, studies: list[Any]) -> dict[str, Any]:
    shared = {"limit": given.limit or 3000, "device": "cpu", "progress": True}
    start = time.perf_counter()
    Probe.fit(given.train, given.model, controls=False, **shared)
    fitted = time.perf_counter()
    studies.append(study_baselines(given.train, given.held_out, given.model, **shared))
    seconds, fit_seconds = time.perf_counter() - fitted, fitted - start
    return {
        "threads": torch.get_num_threads(),
        "seconds": round(seconds, 1),
        "fit_seconds": round(fit_seconds, 1),
        "ratio": round(seconds / fit_seconds, 2),
        "peak_gb": peak_gb(),
    }


def time_controls(given: argparse.Namespace, studies: list[Any]) -> dict[str, Any]:
    options = {"limit": given.limit or 1000, "coreference": given.coref, "treebank_samples": False, "progress": True}
    return BarePasses(given.model, given.bare_every).measure(
        lambda: studies.append(study_controls(given.train, given.held_out, given.model, device="cpu", **options)),
        distinct=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["baselines", "controls"])
    parser.add_argument("train")
    parser.add_argument("held_out")
    parser.add_argument("--coref")
    parser.add_argument("--model", default="FacebookAI/roberta-base")
    parser.add_argument("--limit", type=int, help="3,000 for baselines and 1,000 for controls")
    parser.add_argument("--bare-every", type=int, default=15, help="time every K-th bare batch and scale by pieces")
    parser.add_argument("--save", type=Path, help="a file for the study's JSON")
    given, studies = parser.parse_args(), []
    print(json.dumps((time_baselines if given.study == "baselines" else time_controls)(given, studies), indent=2))
    if given.save:
        given.save.write_text(studies[0].model_dump_json())


if __name__ == "__main__":
    main()
