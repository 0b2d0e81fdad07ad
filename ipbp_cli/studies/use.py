"""`ipbp study use`."""

from functools import partial
from typing import Annotated

import typer

from ipbp_cli.options import (
    AllowPickle,
    Base,
    Device,
    Json,
    Model,
    ModelOptions,
    Revision,
    Seed,
    Strict,
    Subtypes,
    Tokenizer,
)
from ipbp_cli.studies.delivery import Attach, Format, Out, Overwrite, Train, delivery, require_model
from ipbp_core.errors import InputError, quoted
from ipbp_core.options import DEFAULT_CHECKS, DEFAULT_DRAWS


def use(
    train: Train,
    model: Model,
    revision: Revision = None,
    tokenizer: Tokenizer = None,
    base: Base = None,
    allow_pickle: AllowPickle = False,
    limit: Annotated[int | None, typer.Option(min=1, help="Use a random sample of this many sentences.")] = None,
    draws: Annotated[int, typer.Option(min=1, help="Backward passes for each sentence.")] = DEFAULT_DRAWS,
    checks: Annotated[int, typer.Option(min=0, help="Cells to really cut, spread over the ranks.")] = DEFAULT_CHECKS,
    cells: Annotated[
        list[str] | None, typer.Option("--cell", help="Really cut this cell instead, as in nsubj:4.3.")
    ] = None,
    subtypes: Subtypes = False,
    seed: Seed = 0,
    strict: Strict = False,
    device: Device = None,
    output: Format = "markdown",
    as_json: Json = False,
    out: Out = None,
    overwrite: Overwrite = False,
    attach: Attach = None,
) -> None:
    """How far a language model's predictions move when a label's arcs are cut in one head."""
    if cells and attach:
        raise InputError("With --cell only some labels are studied, so the result cannot be attached. Use --out.")
    named = [_cell(each) for each in cells or ()]
    parts = ModelOptions(revision=revision, tokenizer=tokenizer, base=base, allow_pickle=allow_pickle)
    deliver = delivery(
        "use", partial(require_model, model, parts), output, out, attach, as_json=as_json, overwrite=overwrite
    )
    from ipbp_core.studies.use.study import study_use

    study = study_use(
        train,
        model,
        **parts,
        limit=limit,
        draws=draws,
        checks=checks,
        cells=named,
        subtypes=subtypes,
        strict=strict,
        seed=seed,
        device=device,
        progress=True,
    )
    deliver(study)


def _cell(text: str) -> tuple[str, str]:
    label, _, head = text.rpartition(":")
    if not label:
        raise InputError(f"{quoted(text)} is not a cell. Give a label and a head, as in nsubj:4.3.")
    return label, head
