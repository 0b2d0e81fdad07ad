"""Every speed target, each beside the bare model in the same run. It prints a Markdown table.

Each part runs in a process of its own, so that its peak memory is its own. A figure is the median of its repeats, with
their range in brackets.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from statistics import median
from typing import Any

import torch

from ipbp_core.attention.precision import has_bfloat16

PARTS = ("fit", "densities", "parsing", "serving", "use", "sweep")


def run(script: str, *arguments: object) -> dict[str, Any]:
    command = [sys.executable, str(Path(__file__).with_name(f"{script}.py")), *map(str, arguments)]
    result: dict[str, Any] = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    print(script, *arguments, json.dumps(result), file=sys.stderr)
    return result


def summary(values: list[float]) -> str:
    middle = f"{median(values):.3g}"
    return f"{middle} ({min(values):.3g} to {max(values):.3g})" if len(values) > 1 else middle


def row(work: str, target: str, values: list[float], unit: str) -> None:
    print(f"| {work} | {target} | {summary(values)} {unit} | {len(values)} |", flush=True)


def fits(train: str, repeats: int) -> None:
    whole = [run("fit", train) for _ in range(repeats)]
    row("Whole fit, float32", "at most 1.2", [each["ratio"] for each in whole], "× bare")
    if has_bfloat16(torch.device("cpu")):
        halved = [run("fit", train, "--precision", "auto") for _ in range(repeats)]
        row(
            f"Whole fit, `--precision auto`, here {halved[0]['precision']}",
            "at most 0.5",
            [x["ratio"] for x in halved],
            "× bare",
        )
    else:
        print("| Whole fit, `--precision auto` | at most 0.5 | Not run: this processor has no bfloat16 | 0 |")
    tenth = [run("fit", train, "--share", 0.1) for _ in range(repeats)]
    for name, key, target in (("peak memory", "peak_gb", 1.1), ("time", "seconds", 11)):
        ratios = [large[key] / small[key] for large, small in zip(whole, tenth, strict=True)]
        row(f"Ten times the sentences, {name}", f"at most {target}", ratios, "×")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("train")
    parser.add_argument("dev")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--fit-repeats", type=int, default=2)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    given = parser.parse_args()
    print("| Work | Target | Measured | Repeats |\n|---|---|---|---|")
    if "densities" in given.only:
        found = run("densities", given.train, "--repeats", given.repeats)
        row("Densities and MI, against the paper's dense estimator", "at least 100", found["dense_ratios"], "× faster")
        row("Densities and MI, against KDEpy's FFTKDE", "at least 2", found["kdepy_ratios"], "× faster")
    if "parsing" in given.only:
        runs = [run("parsing", given.dev) for _ in range(given.repeats)]
        work = f"Parsing the dev split, `joint`, `--precision auto`, here {runs[0]['precision']}"
        row(work, "at most 1.0", [each["ratio"] for each in runs], "× bare")
        ratios = run("layers", given.dev, "--repeats", given.repeats)["ratios"]
        row("Parsing with `--layers 0-5`", "at most 0.6", ratios, "× all layers")
    if "serving" in given.only:
        found = run("serving", given.train, "--repeats", given.repeats)
        row("`POST /parse`, 25 words, warm", "at most 1.5", found["parse_ratios"], "× bare")
        row("`ipbp --help`", "", found["help"], "s")
        row("From `ipbp serve` to the drawn heatmap", "", found["first_heatmap"], "s")
        row("Drawing a 1,024-head heatmap", "", found["large_heatmap"], "s")
        row("From a click on it to that head's densities", "", found["large_click"], "s")
    if "use" in given.only:
        for probe in ("gpt2", "bert-base-uncased"):
            found = run("use", given.train, "--probe", probe)
            row(f"The estimated use map of {probe}", "at most 8", [found["map_ratio"]], "× plain")
            row("Its peak memory", "under 4", [found["peak_gb"]], "GB")
            row(f"`POST /attribute` on {probe}", "at most 4", found["attribute_ratios"], "× plain")
    if "sweep" in given.only:
        found = run("sweep", given.train)
        row("A sweep of five checkpoints, time", "at most 5.2", [found["time_ratio"]], "× one fit")
        row("Its peak memory", "at most 1.15", [found["memory_ratio"]], "× one fit")
    if "fit" in given.only:
        fits(given.train, given.fit_repeats)


if __name__ == "__main__":
    main()
