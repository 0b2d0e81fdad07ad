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

PARTS = ("fit", "densities", "parsing", "serving", "load", "use", "sweep")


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


def fits(train: str, dev: str) -> None:
    found = run("fit", train, dev)
    row("A whole fit in float32, with no packing", "at most 1.25", [found["unpacked"]["ratio"]], "× bare")
    row("The same as it usually runs", "", [found["float32"]["ratio"]], "× bare")
    if auto := found.get("auto"):  # only where the processor has bfloat16
        row("The same with `--precision auto`", "at most 0.55", [auto["ratio"]], "× bare")
        row("Its LAS on dev, less that of float32", "within 0.2", [auto["las"] - found["float32"]["las"]], "")
    for name, key, target in (("peak memory", "peak_gb", 1.1), ("time", "seconds", 11)):
        row(f"Ten times the sentences, {name}", f"at most {target}", [found["float32"][key] / found["tenth"][key]], "×")


def parsing(dev: str, repeats: int) -> None:
    ratios = [run("parsing", dev, "--precision", "float32")["ratio"] for _ in range(repeats)]
    row("Parsing dev in float32", "at most 1.1", ratios, "× bare")
    row(
        "Parsing with `--layers 0-5`", "at most 0.6", run("layers", dev, "--repeats", repeats)["ratios"], "× all layers"
    )
    found = run("long_sentences", dev)
    row("A sentence of 300 words", "at most 2.5", found["parse_ratios"], "× bare")
    row(
        "Its LAS, less that with all pairs", "within 0.2", [found["shortlisted"]["las"] - found["all_pairs"]["las"]], ""
    )
    row("Explaining one of its arcs", "", found["explain_ratios"], "× bare")


def serving(train: str, repeats: int) -> None:
    found = run("serving", train, "--repeats", repeats)
    row("`POST /parse`, 25 words, warm", "at most 1.5", found["parse_ratios"], "× bare")
    row("`ipbp --help`", "", found["help"], "s")
    for work, key, target in (
        ("From `ipbp serve` to the drawn heatmap", "first_heatmap", "at most 0.5"),
        ("Opening a 1,024-head heatmap", "large_heatmap", "at most 0.5"),
        ("From a click on it to that head's densities", "large_click", ""),
    ):
        ratios = [now / then for now, then in zip(found[key], found[f"released_{key}"], strict=True)]
        row(work, target, ratios, f"× the release's {median(found[f'released_{key}']):.2g} s")
    found = run("masking")
    share = found["mb"] / found["released_mb"]
    row("Peak memory of `/mask`", "at most 0.25", [share], f"× the release's {found['released_mb']:.0f} MB")


def load(dev: str, minutes: float) -> None:
    found = run("load", dev, "--minutes", minutes)
    rates = found["sentences_a_second"]
    row("Sentences a second with 32 clients", "at least 2.5", [rates["all"] / rates["one client"]], "× one client")
    row("A short parse beside four of the largest requests", "at most 10", found["short_beside_largest"], "× alone")
    peaks = found["most_mb_in_each_fifth"]
    row(f"Peak memory in the last fifth of {minutes:g} minutes' load", "flat", [peaks[-1] / peaks[0]], "× the first")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("train")
    parser.add_argument("dev")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--minutes", type=float, default=10, help="of mixed load")
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    given = parser.parse_args()
    print("| Work | Target | Measured | Repeats |\n|---|---|---|---|")
    if "densities" in given.only:
        found = run("densities", given.train, "--repeats", given.repeats)
        row("Densities and MI, against the paper's dense estimator", "at least 100", found["dense_ratios"], "× faster")
        row("Densities and MI, against KDEpy's FFTKDE", "at least 2", found["kdepy_ratios"], "× faster")
    if "parsing" in given.only:
        parsing(given.dev, given.repeats)
    if "serving" in given.only:
        serving(given.train, given.repeats)
    if "load" in given.only:
        load(given.dev, given.minutes)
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
        fits(given.train, given.dev)


if __name__ == "__main__":
    main()
