"""Every speed figure, each beside the bare model in the same run. It prints a Markdown table.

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

PARTS = ("fit", "densities", "parsing", "ask", "serving", "load", "use", "sweep")


def run(script: str, *arguments: object) -> dict[str, Any]:
    command = [sys.executable, str(Path(__file__).with_name(f"{script}.py")), *map(str, arguments)]
    result: dict[str, Any] = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    print(script, *arguments, json.dumps(result), file=sys.stderr)
    return result


def summary(values: list[float]) -> str:
    middle = f"{median(values):.3g}"
    return f"{middle} ({min(values):.3g} to {max(values):.3g})" if len(values) > 1 else middle


def row(work: str, values: list[float], unit: str) -> None:
    print(f"| {work} | {summary(values)} {unit} | {len(values)} |", flush=True)


def fits(train: str, dev: str) -> None:
    found = run("fit", train, dev)
    row("A whole fit in float32, with no packing", [found["unpacked"]["ratio"]], "× bare")
    row("The same as it usually runs", [found["float32"]["ratio"]], "× bare")
    if auto := found.get("auto"):  # only where the processor has bfloat16
        row("The same with `--precision auto`", [auto["ratio"]], "× bare")
        row("Its LAS on dev, less that of float32", [auto["las"] - found["float32"]["las"]], "")
    for name, key in (("peak memory", "peak_gb"), ("time", "seconds")):
        row(f"Ten times the sentences, {name}", [found["float32"][key] / found["tenth"][key]], "×")


def parsing(dev: str, repeats: int) -> None:
    ratios = [run("parsing", dev, "--precision", "float32")["ratio"] for _ in range(repeats)]
    row("Parsing dev in float32", ratios, "× bare")
    row("Parsing with `--layers 0-5`", run("layers", dev, "--repeats", repeats)["ratios"], "× all layers")
    found = run("long_sentences", dev)
    row("A sentence of 300 words", found["parse_ratios"], "× bare")
    row("Its LAS, less that with all pairs", [found["shortlisted"]["las"] - found["all_pairs"]["las"]], "")
    row("Explaining one of its arcs", found["explain_ratios"], "× bare")


def questions(dev: str, repeats: int) -> None:
    found = run("ask", dev, "--repeats", repeats)
    row("A further question about dev", [found["further"] / found["reading"]], "× reading it")
    row("The same in ten times the sentences", [found["further_in_larger"] / found["further"]], "×")


def serving(train: str, repeats: int) -> None:
    found = run("serving", train, "--repeats", repeats)
    row("`POST /parse`, 25 words, warm", found["parse_ratios"], "× bare")
    row("`POST /read`, 25 words, on gpt2", found["read_ratios"], "× its parse")
    row("`ipbp --help`", found["help"], "s")
    row("From `ipbp serve` to the drawn heatmap", found["first_heatmap"], "s")
    row("Opening a 1,024-head heatmap", found["large_heatmap"], "s")
    row("From a click on it to that head's densities", found["large_click"], "s")
    row("Peak memory of `/mask`", [run("masking")["mb"]], "MB")


def load(dev: str, minutes: float) -> None:
    found = run("load", dev, "--minutes", minutes)
    rates = found["sentences_a_second"]
    row("Sentences a second with 32 clients", [rates["all"] / rates["one client"]], "× one client")
    row("A short parse beside four of the largest requests", found["short_beside_largest"], "× alone")
    peaks = found["most_mb_in_each_fifth"]
    row(f"Peak memory in the last fifth of {minutes:g} minutes' load", [peaks[-1] / peaks[0]], "× the first")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("train")
    parser.add_argument("dev")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--minutes", type=float, default=10, help="of mixed load")
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    given = parser.parse_args()
    print("| Work | Measured | Repeats |\n|---|---|---|")
    if "densities" in given.only:
        found = run("densities", given.train, "--repeats", given.repeats)
        row("Densities and MI, against the paper's dense estimator", found["dense_ratios"], "× faster")
        row("Densities and MI, against KDEpy's FFTKDE", found["kdepy_ratios"], "× faster")
    if "parsing" in given.only:
        parsing(given.dev, given.repeats)
    if "ask" in given.only:
        questions(given.dev, given.repeats)
    if "serving" in given.only:
        serving(given.train, given.repeats)
    if "load" in given.only:
        load(given.dev, given.minutes)
    if "use" in given.only:
        for probe in ("gpt2", "bert-base-uncased"):
            found = run("use", given.train, "--probe", probe)
            row(f"The estimated use map of {probe}", [found["map_ratio"]], "× plain")
            row("Its peak memory", [found["peak_gb"]], "GB")
            row(f"`POST /attribute` on {probe}", found["attribute_ratios"], "× plain")
            row(f"`POST /trace` on {probe}", found["trace_ratios"], "× plain")
    if "sweep" in given.only:
        found = run("sweep", given.train)
        row("A sweep of five checkpoints, time", [found["time_ratio"]], "× one fit")
        row("Its peak memory", [found["memory_ratio"]], "× one fit")
    if "fit" in given.only:
        fits(given.train, given.dev)


if __name__ == "__main__":
    main()
