"""The commands. Results go to stdout, and progress and warnings to stderr.

Each command imports what it needs when it runs, so that `--help` does not wait for torch.
"""

import atexit
import gc
import io
import logging
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

import typer

import ipbp_core
from ipbp_cli import pairs, studies, treebanks
from ipbp_cli.flags import Given, Json, with_flags
from ipbp_core.declaration import option
from ipbp_core.errors import InputError, IpbpError
from ipbp_core.names import DEFAULT_CAUSAL_PROBE, DEFAULT_PROBE, ShapeName
from ipbp_core.options import (
    AskOptions,
    CompareOptions,
    DeviceOptions,
    EvaluateOptions,
    LoadOptions,
    MapOptions,
    ModelFitOptions,
    ModelOptions,
    ParseOptions,
    PrecisionOptions,
    ReadFileOptions,
    SweepIntoOptions,
    TextOptions,
    TraceOptions,
)
from ipbp_core.settings import Settings
from ipbp_core.staging import staged

if TYPE_CHECKING:
    from ipbp_core.probe import Probe

app = typer.Typer(
    help="See what a transformer's attention heads know about syntax.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(studies.app, name="study")
app.add_typer(pairs.app, name="pairs")
app.add_typer(treebanks.app, name="treebank")
logger = logging.getLogger(__name__)

Format = TypeVar("Format", bound=str)


class _WhichProbe(LoadOptions):
    probe: str = option(DEFAULT_PROBE, main=True)
    """A probe's id, folder or .zip file."""
    apply_to: str | None = None
    """Apply the probe, unchanged, to this other checkpoint of its architecture."""


class _WhichCausalProbe(_WhichProbe):
    probe: str = option(DEFAULT_CAUSAL_PROBE, main=True)
    """A probe's id, folder or .zip file. Its model must be causal."""


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8050,
    api_only: Annotated[bool, typer.Option("--api-only", help="Leave the dashboard out.")] = False,
    api: Annotated[str | None, typer.Option(help="Serve only the dashboard, for the API at this address.")] = None,
    root_path: Annotated[str, typer.Option(help="The path under which a proxy shows the server, such as /ipbp.")] = "",
) -> None:
    """Serve the dashboard at / and the REST API at /api/v1."""
    if api_only and api:
        raise InputError("Give --api-only or --api, and not both.")
    from ipbp_cli.serving import serve as run

    run(host, port, with_dashboard=not api_only, api_url=api, root_path=root_path)


@app.command()
@with_flags(ParseOptions, _WhichProbe)
def parse(
    given: Given,
    text: Annotated[str | None, typer.Argument(help="The text to parse.")] = None,
    file: Annotated[Path | None, typer.Option("--input", help="Plain text or CoNLL-U; - is standard input.")] = None,
    output: Annotated[
        Literal["conllu", "json", "svg", "latex"], typer.Option("--format", help="What to print.")
    ] = "conllu",
) -> None:
    """Read labelled dependency trees from attention scores."""
    if (text is None) == (file is None):
        raise InputError('Give either a text, as in `ipbp parse "Owls hunt mice."`, or --input FILE.')
    from ipbp_core.text.language import prepare_identifier

    prepare_identifier()
    probe = _open_probe(given)
    options = ParseOptions.among(given)
    result = probe.parse(text, **options) if file is None else probe.parse_file(file, progress=True, **options)
    for note in result.notes:
        logger.warning(note)
    print(result.model_dump_json(indent=2) if output == "json" else getattr(result, f"to_{output}")(), end="")
    if output in ("json", "svg"):
        print()


@app.command()
@with_flags(ReadFileOptions, _WhichCausalProbe)
def read(
    given: Given,
    text: Annotated[str | None, typer.Argument(help="The text to read.")] = None,
    file: Annotated[
        Path | None, typer.Option("--input", help="A table of stimuli, plain text or CoNLL-U; - is standard input.")
    ] = None,
    output: Annotated[
        Literal["text", "csv", "json", "svg"] | None,
        typer.Option("--format", help="What to print.", show_default="text, or csv for a file"),
    ] = None,
    step: Annotated[int | None, typer.Option(min=1, help="Draw only the step after this many words.")] = None,
    as_json: Json = False,
) -> None:
    """Give each word's surprisal in a causal model, and the tree after each word."""
    output = _one_format(output, as_json) or ("text" if file is None else "csv")
    if (text is None) == (file is None):
        raise InputError('Give either a text, as in `ipbp read "Owls hunt mice."`, or --input FILE.')
    if "column" in given and file is None:
        raise InputError("--column names a column of a table of stimuli. Give that with --input.")
    if step and output != "svg":
        raise InputError("--step says which step a picture shows. Add --format svg.")
    from ipbp_cli.reports import print_reading

    probe = _open_probe({"probe": DEFAULT_CAUSAL_PROBE} | given)
    if file is None:
        result = probe.read(text, **TextOptions.among(given))
    else:
        result = probe.read_file(file, progress=True, **ReadFileOptions.among(given))
    for note in result.notes:
        logger.warning(note)
    if output == "text":
        print_reading(result)
    elif output == "csv":
        print(result.to_csv(), end="")
    else:
        print(result.to_svg(step) if output == "svg" else result.model_dump_json(indent=2))


@app.command()
@with_flags(TraceOptions, _WhichProbe)
def trace(
    given: Given,
    good: Annotated[str, typer.Argument(help="The good sentence.")],
    bad: Annotated[str, typer.Argument(help="The bad sentence.")],
    as_json: Json = False,
) -> None:
    """See which heads, reading which words, make the model prefer a good word to a bad one."""
    from ipbp_cli.reports import print_trace

    result = _open_probe(given).trace(good, bad, **TraceOptions.among(given))
    for note in result.notes:
        logger.warning(note)
    if as_json:
        print(result.model_dump_json(indent=2))
    else:
        print_trace(result, given.get("limit"))


@app.command()
@with_flags(ModelFitOptions)
def fit(
    given: Given,
    out: Annotated[Path, typer.Option(help="The folder to save the probe in, or a .zip file.")],
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a probe that is in --out. Its studies stay if they still hold.")
    ] = False,
) -> None:
    """Fit a probe on a model and a treebank."""
    from ipbp_cli.reports import print_fit
    from ipbp_core.store.files import check_target

    out = out.expanduser()
    check_target(out, overwrite=overwrite)
    probe = ipbp_core.Probe.fit(progress=True, **given)
    probe.save(out, overwrite=overwrite)
    print_fit(probe.record, out, Settings.read().home)


@app.command()
@with_flags(SweepIntoOptions)
def sweep(given: Given, as_json: Json = False) -> None:
    """Fit a probe on every checkpoint of a training run, to see when syntax appears."""
    from ipbp_core.sweeps.folder import user_sweeps

    result = ipbp_core.sweep(progress=True, **given)
    print(result.model_dump_json(indent=2) if as_json else result.to_markdown().rstrip())
    shown = user_sweeps(Settings.read().home)
    if given["out"].expanduser().resolve().parent == shown.resolve():
        print("The dashboard's Training page shows this sweep.", file=sys.stderr)
    else:
        print(f"To see it on the dashboard's Training page, copy or link {given['out']} into {shown}.", file=sys.stderr)


@app.command()
@with_flags(EvaluateOptions, _WhichProbe)
def evaluate(given: Given, as_json: Json = False) -> None:
    """Score a probe against gold trees, beside its controls."""
    from ipbp_cli.reports import print_evaluation

    result = _open_probe(given).evaluate(progress=True, **EvaluateOptions.among(given))
    if as_json:
        print(result.model_dump_json(indent=2))
    else:
        print_evaluation(result)


@app.command()
@with_flags(CompareOptions)
def compare(
    given: Given,
    probes: Annotated[list[str], typer.Argument(metavar="PROBE PROBE...", help="Probes' ids, folders or .zip files.")],
    output: Annotated[
        Literal["text", "markdown", "csv", "svg", "json"] | None,
        typer.Option("--format", help="What to print.", show_default="text"),
    ] = None,
    as_json: Json = False,
) -> None:
    """Set two or more probes side by side: their maps, best heads and accuracy."""
    output = _one_format(output, as_json)
    if "table" in given and output != "csv":
        raise InputError("--table says which table a CSV holds. Add --format csv.")
    from ipbp_cli.reports import print_comparison

    result = ipbp_core.compare_probes(probes, **given)
    if output == "json":
        print(result.model_dump_json(indent=2))
    elif output in (None, "text"):
        print_comparison(result)
    else:
        print(getattr(result, f"to_{output}")().rstrip("\n"))


@app.command()
@with_flags(AskOptions, _WhichProbe)
def ask(
    given: Given,
    output: Annotated[
        Literal["markdown", "csv", "svg", "json"] | None,
        typer.Option("--format", help="What to print.", show_default="markdown"),
    ] = None,
    as_json: Json = False,
) -> None:
    """Find the heads that link the pairs of words that a pattern names."""
    output = _one_format(output, as_json) or "markdown"
    options = AskOptions.among(AskOptions.checked(**AskOptions.among(given)))
    from ipbp_cli.reports import pointed_to, printable
    from ipbp_core.corpus.pattern import PatternError

    try:
        answer = _open_probe(given).ask(progress=True, **options)
    except PatternError as error:
        raise InputError(pointed_to(error, given["pattern" if error.spot.called == "pattern" else "against"])) from None
    text = answer.model_dump_json(indent=2) if output == "json" else getattr(answer, f"to_{output}")()
    print(*map(printable if output == "markdown" else str, text.rstrip("\n").split("\n")), sep="\n")


@app.command("check-device")
@with_flags(DeviceOptions, PrecisionOptions)
def check_device(
    given: Given,
    treebank: Annotated[
        Path | None,
        typer.Argument(help="A CoNLL-U file. A fiftieth of it is held out.", show_default="generated sentences"),
    ] = None,
    model: Annotated[str | None, typer.Option(help="A model's name or folder.", show_default="a made-up one")] = None,
    shape: Annotated[ShapeName | None, typer.Option(help="Make up a model of this shape, with random weights.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="Fit on this many sentences.")] = 1000,
) -> None:
    """Fit, parse, ask, score pairs and intervene on a GPU and on the CPU, and time both. Fails if they disagree."""
    from ipbp_cli.device_check import comparing

    result = comparing.check_device(treebank, model, shape, given.get("device"), given.get("precision"), limit)
    print(result.model_dump_json(indent=2))
    if not result.agrees:
        sys.exit("Error: the two runs differ by more than rounding explains.")


@app.command()
def probes(as_json: Json = False) -> None:
    """List the bundled probes and those in IPBP_HOME/probes."""
    from ipbp_cli.reports import print_probes

    listing = ipbp_core.list_probes()
    for problem in listing.unreadable.values():
        logger.warning(problem)
    if as_json:
        print(listing.model_dump_json(indent=2))
    else:
        print_probes(listing.probes)


@app.command()
@with_flags(MapOptions)
def report(
    given: Given,
    probe: Annotated[str, typer.Argument(help="A probe's id, folder or .zip file.")],
    out: Annotated[Path | None, typer.Option(help="The .html file to write.", show_default="standard output")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a file that is already at --out.")] = False,
    add: Annotated[
        list[Path] | None,
        typer.Option(help="A file with the JSON of this probe's ask, trace or parse. Repeat it for more."),
    ] = None,
) -> None:
    """Write a probe's maps, accuracy, verdicts and provenance as one HTML file that needs no server."""
    if out is not None:
        out = out.expanduser()
        _check_report_file(out, overwrite=overwrite)
    from ipbp_core.report.document import html_report
    from ipbp_core.report.own import read_result

    results = list(map(read_result, add or ()))
    page = html_report(ipbp_core.Probe.load(probe, device="cpu"), *results, orientation=given.get("orientation"))
    if out is None:
        print(page, end="")
        return
    try:
        with staged(out, replace=overwrite) as new:
            new.write_bytes(page.encode())
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}. Choose another file for --out.") from None
    print(f"Wrote {out}. It opens in any browser, with no server.", file=sys.stderr)


def _one_format(output: Format | None, as_json: bool) -> Format | Literal["json"] | None:
    if as_json and output not in (None, "json"):
        raise InputError(f"Give --json or --format {output}, and not both.")
    return "json" if as_json else output


def _check_report_file(out: Path, *, overwrite: bool) -> None:
    if os.path.isdir(out):
        raise InputError(f"{out} is a folder. Give --out a file's name, such as {out / 'report.html'}.")
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report is an HTML file. Give --out a name that ends in .html, and not {out.name}.")
    if os.path.lexists(out) and not overwrite:
        raise InputError(f"{out} exists. Choose another file for --out, or add --overwrite.")


def _open_probe(given: Given) -> "Probe":
    probe = given.get("probe", DEFAULT_PROBE)
    if "apply_to" not in given:
        return ipbp_core.Probe.load(probe, **LoadOptions.among(given))
    if "model" in given:
        raise InputError("Give --model for the probe's own model or --apply-to for another, and not both.")
    own = ipbp_core.Probe.load(probe, **DeviceOptions.among(given), **PrecisionOptions.among(given))
    return own.apply_to(given["apply_to"], **ModelOptions.among(given))


def main() -> None:
    gc.set_threshold(50_000)  # each full collection walks the millions of objects that torch and transformers make
    atexit.register(gc.freeze)  # and so would the last ones, as the process ends
    if isinstance(sys.stdout, io.TextIOWrapper):
        # CoNLL-U, JSON and SVG are UTF-8 with \n, whatever the terminal's locale.
        sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="\n")
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("Warning: %(message)s"))
    for package in ("ipbp_core", "ipbp_cli"):
        logging.getLogger(package).handlers = [handler]
    try:
        app()
    except IpbpError as error:
        sys.exit(f"Error: {error}")
