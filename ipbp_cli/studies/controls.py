"""`ipbp study controls`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ipbp_cli.options import AllowPickle, Base, Device, Json, Model, ModelOptions, Revision, Seed, Strict, Tokenizer
from ipbp_cli.studies.delivery import Attach, Format, HeldOut, Out, Overwrite, Train, delivery, require_model
from ipbp_core.options import DEFAULT_RELATIONS, DirectionName, FormsName


def controls(
    train: Train,
    held_out: HeldOut,
    model: Model,
    revision: Revision = None,
    tokenizer: Tokenizer = None,
    base: Base = None,
    allow_pickle: AllowPickle = False,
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
    parts = ModelOptions(revision=revision, tokenizer=tokenizer, base=base, allow_pickle=allow_pickle)
    deliver = delivery(
        "controls", partial(require_model, model, parts), output, out, attach, as_json=as_json, overwrite=overwrite
    )
    from ipbp_core.studies.controls.study import study_controls

    study = study_controls(
        train,
        held_out,
        model,
        **parts,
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
