"""Every speed figure, each beside its yardstick in the same run. It prints a Markdown table.

Each part runs in a process of its own, so that its peak memory is its own. A figure is the median of its repeats, with
their range in brackets.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from statistics import mean, median
from typing import Any

PARTS = ("starting", "parsing", "fit", "load", "pairs", "crowded", "memory")
MORE_PARTS = ("sentences", "densities", "ask", "serving", "use", "sweep")


def run(script: str, *arguments: object) -> dict[str, Any]:
    command = [sys.executable, str(Path(__file__).with_name(f"{script}.py")), *map(str, arguments)]
    result: dict[str, Any] = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    print(script, *arguments, json.dumps(result), file=sys.stderr)
    return result


def summary(values: list[float]) -> str:
    middle = f"{median(values):.4g}"
    return f"{middle} ({min(values):.3g} to {max(values):.3g})" if len(values) > 1 else middle


def row(work: str, values: list[float], unit: str) -> None:
    print(f"| {work} | | | {summary(values)} {unit} |", flush=True)


def beside(work: str, own: list[float], yardstick: str, other: list[float], unit: str = "s") -> None:
    ratios = [one / its for one, its in zip(own, other, strict=True)]
    print(
        f"| {work} | {summary(own)} {unit} | {yardstick}: {summary(other)} {unit} | {summary(ratios)} × |", flush=True
    )


def starting(repeats: int) -> None:
    found = run("starting", "--repeats", repeats)
    beside("From `ipbp serve` to the drawn heatmap", found["heatmap"], "Minimal Dash", found["minimal_dash"])
    beside("The same if the API is already running", found["without_api"], "Minimal Dash", found["minimal_dash"])
    row("The page alone, from a server that is running", found["page_alone"], "s")
    beside("`ipbp parse` of one sentence", found["parse"], "Bare", found["bare_model"])
    row("`ipbp --help`", found["help"], "s")


def fits(train: str, dev: str) -> None:
    found = run("fit", train, dev)
    for name, way in (("float32", "in float32, with no packing"), ("default", "by default")):
        beside(f"A whole fit {way}", [found[name]["seconds"]], "Bare", [mean(found["bare_seconds"])])
        row(f"Its LAS on dev, in {found[name]['precision']}", [found[name]["las"]], "")
    for name, key in (("peak memory", "peak_gb"), ("time", "seconds")):
        row(f"Ten times the sentences, {name}", [found["default"][key] / found["tenth"][key]], "×")


def parsing(dev: str, repeats: int) -> None:
    for options, way in ((["--float32"], "in float32, with no packing"), ([], "by default")):
        found = [run("parsing", dev, *options) for _ in range(repeats)]
        beside(f"Parsing dev {way}", [x["seconds"] for x in found], "Bare", [x["bare_seconds"] for x in found])
        row(f"Its LAS, in {found[0]['precision']}", [found[0]["las"]], "")


def pairs(folder: Path, minicons: str | None) -> None:
    found = run("pairs", *sorted(folder.glob("*.jsonl")), *(["--minicons", minicons] if minicons else []))
    peer = "minicons" if minicons else "float32"
    for name in (each for each in found if each != peer):
        rates = [[found[each]["pairs_a_second"]] for each in (name, peer)]
        beside(f"`pairs score`, {name}", rates[0], peer, rates[1], "a second")
    for name, own in found.items():
        row(f"Accuracy on those pairs, {name}", [own["accuracy"]], "%")


def crowded(repeats: int) -> None:
    for path, (few, many) in run("crowded", "--repeats", repeats).items():
        beside(f"The page `{path}` with 100 probes and 500 jobs", [many], "Five probes", [few])


def memory() -> None:
    found = run("memory")
    row("Memory of a server with no model", [found["with_no_model_gb"]], "GB")
    row("Its peak with five probes in turn, with interventions", [found["peak_gb"]], "GB")


def sentences(dev: str, repeats: int) -> None:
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
    row("Opening a 1,024-head heatmap", found["large_heatmap"], "s")
    row("From a click on it to that head's densities", found["large_click"], "s")
    row("Peak memory of `/mask`", [run("masking")["mb"]], "MB")


def load(dev: str, minutes: float) -> None:
    found = run("load", dev, "--minutes", minutes)
    rates = found["sentences_a_second"]
    for other in ("file, float32", "file, default", "one client"):
        beside("Sentences with 32 clients", [rates["all"]], other.capitalize(), [rates[other]], "a second")
    row("A short parse beside four of the largest requests", found["short_beside_largest"], "× alone")
    peaks = found["most_mb_in_each_fifth"]
    beside(f"Peak memory in the last fifth of {minutes:g} minutes' load", peaks[-1:], "The first", peaks[:1], "MB")


def densities(train: str, repeats: int) -> None:
    found = run("densities", train, "--repeats", repeats)
    row("Densities and MI, against the paper's dense estimator", found["dense_ratios"], "× faster")
    row("Densities and MI, against KDEpy's FFTKDE", found["kdepy_ratios"], "× faster")


def use(train: str) -> None:
    for probe in ("gpt2", "bert-base-uncased"):
        found = run("use", train, "--probe", probe)
        row(f"The estimated use map of {probe}", [found["map_ratio"]], "× plain")
        row("Its peak memory", [found["peak_gb"]], "GB")
        row(f"`POST /attribute` on {probe}", found["attribute_ratios"], "× plain")
        row(f"`POST /trace` on {probe}", found["trace_ratios"], "× plain")


def sweep(train: str) -> None:
    found = run("sweep", train)
    row("A sweep of five checkpoints, time", [found["time_ratio"]], "× one fit")
    row("Its peak memory", [found["memory_ratio"]], "× one fit")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("train")
    parser.add_argument("dev")
    parser.add_argument("blimp", type=Path, help="a folder with BLiMP's JSON Lines")
    parser.add_argument("--minicons", help="the Python of an environment that has minicons")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--minutes", type=float, default=10, help="of mixed load")
    parser.add_argument("--only", choices=PARTS + MORE_PARTS, nargs="+", default=PARTS, help=f"by default {PARTS}")
    given = parser.parse_args()
    train, dev, repeats = given.train, given.dev, given.repeats
    parts = {
        "starting": lambda: starting(repeats),
        "parsing": lambda: parsing(dev, repeats),
        "fit": lambda: fits(train, dev),
        "load": lambda: load(dev, given.minutes),
        "pairs": lambda: pairs(given.blimp, given.minicons),
        "crowded": lambda: crowded(repeats),
        "memory": memory,
        "sentences": lambda: sentences(dev, repeats),
        "densities": lambda: densities(train, repeats),
        "ask": lambda: questions(dev, repeats),
        "serving": lambda: serving(train, repeats),
        "use": lambda: use(train),
        "sweep": lambda: sweep(train),
    }
    print("| Work | IPBP | Beside it | Figure |\n|---|---|---|---|")
    for name in given.only:
        parts[name]()


if __name__ == "__main__":
    main()
