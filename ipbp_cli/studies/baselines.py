"""`ipbp study baselines`."""

from functools import partial
from typing import Annotated

import typer

from ipbp_cli.options import (
    AllowPickle,
    Base,
    Budget,
    Decoder,
    Device,
    Json,
    Model,
    ModelOptions,
    Pieces,
    Revision,
    Scores,
    Seed,
    Strict,
    Subtypes,
    Tokenizer,
)
from ipbp_cli.studies.delivery import Attach, Format, HeldOut, Out, Overwrite, Train, delivery, require_model
from ipbp_core.options import DEFAULT_ALPHA, DEFAULT_DECODER


def baselines(
    train: Train,
    held_out: HeldOut,
    model: Model,
    revision: Revision = None,
    tokenizer: Tokenizer = None,
    base: Base = None,
    allow_pickle: AllowPickle = False,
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
    """The IPBP paper's baselines, variants and analyses, beside four rival probes."""
    parts = ModelOptions(revision=revision, tokenizer=tokenizer, base=base, allow_pickle=allow_pickle)
    deliver = delivery(
        "baselines", partial(require_model, model, parts), output, out, attach, as_json=as_json, overwrite=overwrite
    )
    from ipbp_core.studies.baselines.study import study_baselines

    study = study_baselines(
        train,
        held_out,
        model,
        **parts,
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
