"""The commands. Results go to stdout, and progress and warnings to stderr.

Each command imports what it needs when it runs, so that `--help` does not wait for torch.
"""

import gc
import io
import json
import logging
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ipbp_cli import sharing, studies
from ipbp_cli import treebanks as kept_treebanks
from ipbp_cli.options import (
    AllowPickle,
    Alpha,
    ApplyTo,
    Base,
    Budget,
    ControlLimit,
    Controls,
    Credit,
    Decoder,
    Device,
    Heads,
    HeldOutFiles,
    HeldOutShare,
    Json,
    Language,
    Layers,
    Licence,
    Limit,
    Model,
    ModelOptions,
    MovedModel,
    Orientation,
    Pieces,
    Pooling,
    Precision,
    ProbeOption,
    Revision,
    Scores,
    Seed,
    Strict,
    Subtypes,
    Tokenizer,
    Treebanks,
    WordsEach,
)
from ipbp_cli.splits import fitting_parts
from ipbp_cli.sweeping import sweep
from ipbp_core.errors import InputError, IpbpError
from ipbp_core.options import DEFAULT_DECODER, DEFAULT_POOLING, DEFAULT_PROBE, PrecisionName, ShapeName, SplitName

if TYPE_CHECKING:
    from ipbp_core.probe import Probe

app = typer.Typer(
    help="See what a transformer's attention heads know about syntax.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(studies.app, name="study")
app.add_typer(kept_treebanks.app, name="treebank")
logger = logging.getLogger(__name__)


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8050,
    api_only: Annotated[bool, typer.Option("--api-only", help="Leave the dashboard out.")] = False,
    api: Annotated[str | None, typer.Option(help="Serve only the dashboard, for the API at this address.")] = None,
) -> None:
    """Serve the dashboard at / and the REST API at /api/v1."""
    if api_only and api:
        raise InputError("Give --api-only or --api, and not both.")
    from ipbp_cli.serving import serve as run

    run(host, port, with_dashboard=not api_only, api_url=api)


@app.command()
def parse(
    text: Annotated[str | None, typer.Argument(help="The text to parse.")] = None,
    file: Annotated[Path | None, typer.Option("--input", help="Plain text or CoNLL-U; - is standard input.")] = None,
    split: Annotated[
        SplitName, typer.Option(help="lines: a line is a sentence. spaces: also, spaces alone part words.")
    ] = "auto",
    language: Annotated[
        str | None, typer.Option(help="The text's language, such as French or fr.", show_default="told from the text")
    ] = None,
    probe: ProbeOption = DEFAULT_PROBE,
    pooling: Pooling = DEFAULT_POOLING,
    decoder: Decoder = DEFAULT_DECODER,
    budget: Budget = None,
    alpha: Alpha = None,
    orientation: Orientation = None,
    heads: Heads = None,
    layers: Layers = None,
    output: Annotated[
        Literal["conllu", "json", "svg", "latex"], typer.Option("--format", help="What to print.")
    ] = "conllu",
    model: MovedModel = None,
    apply_to: ApplyTo = None,
    revision: Revision = None,
    tokenizer: Tokenizer = None,
    base: Base = None,
    allow_pickle: AllowPickle = False,
    device: Device = None,
    precision: Precision = None,
) -> None:
    """Read labelled dependency trees from attention scores."""
    if (text is None) == (file is None):
        raise InputError('Give either a text, as in `ipbp parse "Owls hunt mice."`, or --input FILE.')

    parts = ModelOptions(revision=revision, tokenizer=tokenizer, base=base, allow_pickle=allow_pickle)
    loaded = _open_probe(probe, model, apply_to, parts, device, precision)
    read = partial(loaded.parse, text or "") if file is None else partial(loaded.parse_file, file, progress=True)
    result = read(
        split=split,
        language=language,
        pooling=pooling,
        decoder=decoder,
        budget=budget,
        alpha=alpha,
        orientation=orientation,
        heads=heads,
        layers=layers,
    )
    for note in result.notes:
        logger.warning(note)
    if output == "conllu":
        # CoNLL-U output differs from its input only in the predicted columns, so its origin is told here.
        print(f"Parsed with {result.origin}.", file=sys.stderr)
        print(result.to_conllu(), end="")
    elif output == "latex":
        print(result.to_latex(), end="")
    else:
        print(result.to_svg() if output == "svg" else result.model_dump_json(indent=2))


@app.command()
def fit(
    treebanks: Treebanks,
    model: Model,
    out: Annotated[Path, typer.Option(help="The folder to save the probe in, or a .zip file.")],
    revision: Revision = None,
    tokenizer: Tokenizer = None,
    base: Base = None,
    allow_pickle: AllowPickle = False,
    held_out: HeldOutFiles = None,
    split: HeldOutShare = None,
    limit: Limit = None,
    controls: Controls = False,
    control_limit: ControlLimit = None,
    words_each: WordsEach = None,
    pieces: Pieces = "auto",
    scores: Scores = "auto",
    subtypes: Subtypes = False,
    language: Language = None,
    licence: Licence = None,
    credit: Credit = None,
    seed: Seed = 0,
    strict: Strict = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a probe that is already in --out.")] = False,
    device: Device = None,
    precision: Precision = None,
    scheduler: Annotated[str | None, typer.Option(help="A Dask scheduler, whose workers then run the model.")] = None,
) -> None:
    """Fit a probe on a model and a treebank."""
    from ipbp_cli.reports import print_fit
    from ipbp_core import Probe
    from ipbp_core.settings import Settings
    from ipbp_core.store.codec import check_target

    out = out.expanduser()
    check_target(out, overwrite=overwrite)
    train, tested = fitting_parts(treebanks, held_out, split, seed=seed, strict=strict)
    probe = Probe.fit(
        train,
        model,
        revision=revision,
        tokenizer=tokenizer,
        base=base,
        allow_pickle=allow_pickle,
        held_out=tested,
        limit=limit,
        pieces=pieces,
        scores=scores,
        subtypes=subtypes,
        controls=controls,
        control_limit=control_limit,
        words_each=words_each,
        strict=strict,
        seed=seed,
        language=language,
        licence=licence,
        credit=credit,
        device=device,
        precision=precision,
        scheduler=scheduler,
        progress=True,
    )
    probe.save(out, overwrite=overwrite)
    print_fit(probe.record, out, Settings.read().home)


app.command()(sweep)


@app.command()
def evaluate(
    treebank: Annotated[Path, typer.Argument(help="A CoNLL-U file, or a treebank's folder or archive.")],
    probe: ProbeOption = DEFAULT_PROBE,
    pooling: Pooling = DEFAULT_POOLING,
    decoder: Decoder = DEFAULT_DECODER,
    budget: Budget = None,
    alpha: Alpha = None,
    orientation: Orientation = None,
    heads: Heads = None,
    layers: Layers = None,
    as_json: Json = False,
    strict: Strict = False,
    model: MovedModel = None,
    apply_to: ApplyTo = None,
    revision: Revision = None,
    tokenizer: Tokenizer = None,
    base: Base = None,
    allow_pickle: AllowPickle = False,
    device: Device = None,
    precision: Precision = None,
) -> None:
    """Score a probe against gold trees, beside its controls."""
    from ipbp_cli.reports import print_evaluation

    parts = ModelOptions(revision=revision, tokenizer=tokenizer, base=base, allow_pickle=allow_pickle)
    loaded = _open_probe(probe, model, apply_to, parts, device, precision)
    result = loaded.evaluate(
        treebank,
        pooling=pooling,
        decoder=decoder,
        budget=budget,
        alpha=alpha,
        orientation=orientation,
        heads=heads,
        layers=layers,
        strict=strict,
        progress=True,
    )
    if as_json:
        print(result.model_dump_json(indent=2))
    else:
        print_evaluation(result)


@app.command("check-device")
def check_device(
    treebank: Annotated[
        Path | None,
        typer.Argument(help="A CoNLL-U file. A fiftieth of it is held out.", show_default="generated sentences"),
    ] = None,
    model: Model = DEFAULT_PROBE,
    shape: Annotated[ShapeName | None, typer.Option(help="Make up a model of this shape, with random weights.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="Fit on this many sentences.")] = 1000,
    device: Device = None,
    precision: Precision = None,
) -> None:
    """Fit, parse and map use on a GPU and on the CPU, compare the two and time them. Fails if they disagree."""
    from ipbp_cli.device_check import comparing

    result = comparing.check_device(treebank, model, shape, device, precision, limit)
    print(result.model_dump_json(indent=2))
    if not result.agrees:
        sys.exit("Error: the two runs differ by more than rounding explains.")


@app.command()
def probes(as_json: Json = False) -> None:
    """List the bundled probes and those in IPBP_HOME/probes."""
    from ipbp_cli.reports import print_probes
    from ipbp_core.settings import Settings
    from ipbp_core.store.catalog import list_probes

    listing = list_probes(Settings.read().home)
    for problem in listing.unreadable.values():
        logger.warning(problem)
    if as_json:
        print(json.dumps(listing.model_dump(mode="json"), indent=2))
    else:
        print_probes(listing.probes)


app.command()(sharing.report)


def _open_probe(
    probe: str,
    moved_to: str | None,
    apply_to: str | None,
    parts: ModelOptions,
    device: str | None,
    precision: PrecisionName | None,
) -> "Probe":
    if moved_to is not None and apply_to is not None:
        raise InputError("Give --model for the probe's own model or --apply-to for another, and not both.")
    from ipbp_core.probe import Probe

    if apply_to is None:
        return Probe.load(probe, device=device, precision=precision, model=moved_to, **parts)
    return Probe.load(probe, device=device, precision=precision).apply_to(apply_to, **parts)


def main() -> None:
    gc.set_threshold(50_000)  # each full collection walks the millions of objects that torch and transformers make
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
