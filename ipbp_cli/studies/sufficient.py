"""`ipbp study sufficient`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from ipbp_cli.options import (
    AllowPickle,
    Base,
    Decoder,
    Device,
    Json,
    MovedModel,
    ProbeOption,
    Revision,
    Seed,
    Strict,
    Tokenizer,
)
from ipbp_cli.studies.delivery import Attach, Format, Out, Overwrite, delivery, require_fit_of
from ipbp_core.options import DEFAULT_DECODER, DEFAULT_HEAD_COUNTS, DEFAULT_PROBE


def sufficient(
    treebank: Annotated[
        list[Path], typer.Argument(metavar="TREEBANK...", help="CoNLL-U files that the probe was not fitted on.")
    ],
    probe: ProbeOption = DEFAULT_PROBE,
    limit: Annotated[int | None, typer.Option(min=1, help="Score a random sample of this many sentences.")] = None,
    sizes: Annotated[
        list[int] | None,
        typer.Option(
            "--size", min=1, help="A number of heads to score.", show_default=", ".join(map(str, DEFAULT_HEAD_COUNTS))
        ),
    ] = None,
    decoder: Decoder = DEFAULT_DECODER,
    orientation: Annotated[
        Literal["original", "visible"],
        typer.Option(help="visible reads only the scores that a causal model's mask lets through."),
    ] = "original",
    seed: Seed = 0,
    strict: Strict = False,
    model: MovedModel = None,
    revision: Revision = None,
    tokenizer: Tokenizer = None,
    base: Base = None,
    allow_pickle: AllowPickle = False,
    device: Device = None,
    output: Format = "markdown",
    as_json: Json = False,
    out: Out = None,
    overwrite: Overwrite = False,
    attach: Attach = None,
) -> None:
    """How few heads are enough: a probe's accuracy by number of heads and by layer, with no refit."""
    from ipbp_core.probe import Probe

    loaded = Probe.load(
        probe, device=device, model=model, revision=revision, tokenizer=tokenizer, base=base, allow_pickle=allow_pickle
    )
    deliver = delivery(
        "sufficient", partial(require_fit_of, loaded), output, out, attach, as_json=as_json, overwrite=overwrite
    )
    study = loaded.study_sufficient(
        treebank,
        limit=limit,
        sizes=sizes or DEFAULT_HEAD_COUNTS,
        decoder=decoder,
        orientation=orientation,
        strict=strict,
        seed=seed,
        progress=True,
    )
    deliver(study)
