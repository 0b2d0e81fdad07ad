"""`ipbp study pairs`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ipbp_cli.options import AllowPickle, Base, Device, Json, MovedModel, ProbeOption, Revision, Seed, Strict, Tokenizer
from ipbp_cli.studies.delivery import Attach, Format, Out, Overwrite, delivery, require_model_of
from ipbp_core.options import DEFAULT_PAIRS_LABEL, DEFAULT_PROBE, DEFAULT_SIZES, OrientationName


def pairs(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="BLiMP's JSON Lines, or CSV or TSV with the columns good and bad."),
    ],
    probe: ProbeOption = DEFAULT_PROBE,
    labels: Annotated[
        list[str] | None,
        typer.Option(
            "--label",
            help="The label whose information and use rank the heads. Give one, or one for each file.",
            show_default=DEFAULT_PAIRS_LABEL,
        ),
    ] = None,
    limit: Annotated[int | None, typer.Option(min=2, help="Use this many random pairs of each file.")] = None,
    sizes: Annotated[
        list[int] | None,
        typer.Option(
            "--size", min=1, help="How many heads to switch off.", show_default=", ".join(map(str, DEFAULT_SIZES))
        ),
    ] = None,
    orientation: Annotated[
        OrientationName | None, typer.Option(help="Of the information.", show_default="visible if the probe has it")
    ] = None,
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
    """Accuracy on minimal pairs as heads are switched off in the order of attribution, information and use."""
    from ipbp_core.probe import Probe

    loaded = Probe.load(
        probe, device=device, model=model, revision=revision, tokenizer=tokenizer, base=base, allow_pickle=allow_pickle
    )
    deliver = delivery(
        "pairs", partial(require_model_of, loaded), output, out, attach, as_json=as_json, overwrite=overwrite
    )
    study = loaded.study_pairs(
        files,
        label=labels or DEFAULT_PAIRS_LABEL,
        limit=limit,
        sizes=sizes or DEFAULT_SIZES,
        orientation=orientation,
        strict=strict,
        seed=seed,
        progress=True,
    )
    deliver(study)
