"""`ipbp study`: the two papers' experiments."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ipbp_cli.options import Budget, Decoder, Device, Json, Model, Pieces, Scores, Seed, Strict, Subtypes
from ipbp_core.errors import InputError
from ipbp_core.options import DEFAULT_ALPHA, DEFAULT_DECODER, DEFAULT_RELATIONS, DirectionName, FormsName

if TYPE_CHECKING:
    from ipbp_core.studies.result import StudyResult

app = typer.Typer(help="Rerun a paper's experiments on any model and treebank.", no_args_is_help=True)

FormatName = Literal["markdown", "csv", "json"]
_SUFFIXES: dict[FormatName, str] = {"markdown": "md", "csv": "csv", "json": "json"}

Train = Annotated[list[Path], typer.Option(help="A CoNLL-U file to learn from.")]
HeldOut = Annotated[list[Path], typer.Option("--eval", help="A CoNLL-U file to score on.")]
Format = Annotated[FormatName, typer.Option("--format", help="What to print.")]
Out = Annotated[Path | None, typer.Option(help="Also write all three formats into this folder.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace this study's files in --out.")]
Attach = Annotated[str | None, typer.Option(help="Also store the study in this probe, for the dashboard and REST.")]


@app.command()
def baselines(
    train: Train,
    held_out: HeldOut,
    model: Model,
    limit: Annotated[int | None, typer.Option(min=1, help="Fit on a random sample of this many sentences.")] = None,
    budget: Budget = None,
    alpha: Annotated[float, typer.Option(help="The weight of binary information in ipbp-mixed.")] = DEFAULT_ALPHA,
    decoder: Decoder = DEFAULT_DECODER,
    pieces: Pieces = "auto",
    scores: Scores = "auto",
    subtypes: Subtypes = False,
    random_weights: Annotated[bool, typer.Option(help="The untrained model's rows take a second pass.")] = True,
    seed: Seed = 0,
    strict: Strict = False,
    device: Device = None,
    output: Format = "markdown",
    as_json: Json = False,
    out: Out = None,
    overwrite: Overwrite = False,
    attach: Attach = None,
) -> None:
    """The IPBP paper's baselines, variants and analyses."""
    deliver = _delivery("baselines", model, "json" if as_json else output, out, attach, overwrite=overwrite)
    from ipbp_core.studies.baselines.study import study_baselines

    study = study_baselines(
        train,
        held_out,
        model,
        limit=limit,
        budget=budget,
        alpha=alpha,
        decoder=decoder,
        pieces=pieces,
        scores=scores,
        subtypes=subtypes,
        random_weights=random_weights,
        strict=strict,
        seed=seed,
        device=device,
        progress=True,
    )
    deliver(study)


@app.command()
def controls(
    train: Train,
    held_out: HeldOut,
    model: Model,
    limit: Annotated[int | None, typer.Option(min=1, help="Use this many random sentences of each split.")] = None,
    relations: Annotated[
        list[str] | None,
        typer.Option("--relation", help="A label, coref, or all.", show_default=", ".join(DEFAULT_RELATIONS)),
    ] = None,
    coref: Annotated[list[Path] | None, typer.Option(help="A CorefUD file to split by document, for coref.")] = None,
    weight: Annotated[float, typer.Option(help="λ, the weight of the controls.")] = 1.0,
    direction: Annotated[DirectionName, typer.Option(help="Whose attention values a word.")] = "to-governor",
    forms: Annotated[FormsName, typer.Option(help="Where rws finds a word's other forms.")] = "auto",
    corpus: Annotated[
        Path | None, typer.Option(help="Text or CoNLL-U that tells which pairs are uncommon.", show_default="--train")
    ] = None,
    languagetool: Annotated[
        str | None, typer.Option(help="A LanguageTool server to check rws.", show_default="IPBP_LANGUAGETOOL")
    ] = None,
    treebank_samples: Annotated[bool, typer.Option(help="Show the treebank's sentences, or built-in ones.")] = True,
    seed: Seed = 0,
    strict: Strict = False,
    device: Device = None,
    output: Format = "markdown",
    as_json: Json = False,
    out: Out = None,
    overwrite: Overwrite = False,
    attach: Attach = None,
) -> None:
    """Head rankings under control tasks, which tell syntax from memorised word pairs."""
    deliver = _delivery("controls", model, "json" if as_json else output, out, attach, overwrite=overwrite)
    from ipbp_core.studies.controls.study import study_controls

    study = study_controls(
        train,
        held_out,
        model,
        relations=relations or DEFAULT_RELATIONS,
        coreference=coref or None,
        limit=limit,
        weight=weight,
        direction=direction,
        forms=forms,
        corpus=corpus,
        languagetool=languagetool,
        treebank_samples=treebank_samples,
        strict=strict,
        seed=seed,
        device=device,
        progress=True,
    )
    deliver(study)


def _delivery(
    name: str, model: str, printed: FormatName, out: Path | None, attach: str | None, *, overwrite: bool
) -> Callable[["StudyResult"], None]:
    """Check every destination now, so that no mistake shows only after a long run."""
    files = {kind: out.expanduser() / f"{name}.{suffix}" for kind, suffix in _SUFFIXES.items()} if out else {}
    for path in files.values():
        if os.path.lexists(path) and not overwrite:
            raise InputError(f"{path} exists. Choose another folder for --out, or add --overwrite.")
        nearest = next(each for each in path.absolute().parents if os.path.exists(each))
        if not os.path.isdir(nearest) or not os.access(nearest, os.W_OK):
            raise InputError(f"{nearest} is not a folder that can be written to. Choose another for --out.")
    from ipbp_core.probe import Probe
    from ipbp_core.settings import Settings
    from ipbp_core.store.catalog import locate_own
    from ipbp_core.store.codec import check_target
    from ipbp_core.studies.stored import attach_in_place

    settings = Settings.read()
    if folder := locate_own(attach, settings.home) if attach else None:
        check_target(folder, overwrite=True)
        Probe.load(folder, model=model).load_model()

    def deliver(study: "StudyResult") -> None:
        texts = {"markdown": study.to_markdown(), "csv": study.to_csv(), "json": study.model_dump_json() + "\n"}
        print(texts[printed], end="", flush=True)
        for kind, path in files.items():
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(texts[kind], encoding="utf-8")
            except OSError as error:
                raise InputError(f"Cannot write {path}: {error.strerror}. The study is printed above.") from None
        if folder:
            attach_in_place(study, folder, settings)
            print(f"Stored the study in {folder}.", file=sys.stderr)

    return deliver
