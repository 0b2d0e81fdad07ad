"""`ipbp sweep`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ipbp_cli.options import (
    AllowPickle,
    Base,
    ControlLimit,
    Controls,
    Credit,
    Device,
    HeldOutFiles,
    HeldOutShare,
    Json,
    Language,
    Licence,
    Limit,
    Pieces,
    Precision,
    Scores,
    Seed,
    Strict,
    Subtypes,
    Tokenizer,
    Treebanks,
    WordsEach,
)
from ipbp_cli.splits import fitting_parts


def sweep(
    treebanks: Treebanks,
    out: Annotated[Path, typer.Option(help="The sweep's folder. Give it again to resume, or to add checkpoints.")],
    run: Annotated[Path | None, typer.Option(help="A folder that holds a run's checkpoint-N folders.")] = None,
    model: Annotated[str | None, typer.Option(help="Or a Hugging Face model's name, with --revisions.")] = None,
    revisions: Annotated[
        list[str] | None, typer.Option(help="As in step0,step1000,main=143000, where = gives a revision its step.")
    ] = None,
    tokenizer: Tokenizer = None,
    base: Base = None,
    allow_pickle: AllowPickle = False,
    held_out: HeldOutFiles = None,
    split: HeldOutShare = None,
    limit: Limit = None,
    pairs: Annotated[list[Path] | None, typer.Option(help="A file of minimal pairs to score each one on.")] = None,
    pairs_limit: Annotated[int | None, typer.Option(min=2, help="Score this many random pairs of each file.")] = None,
    keep_probes: Annotated[bool, typer.Option("--keep-probes", help="Also keep whole probes, in OUT/probes.")] = False,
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
    device: Device = None,
    precision: Precision = None,
    scheduler: Annotated[str | None, typer.Option(help="A Dask scheduler, whose workers take checkpoints.")] = None,
    as_json: Json = False,
) -> None:
    """Fit a probe on every checkpoint of a training run, to see when syntax appears."""
    import ipbp_core
    from ipbp_core.settings import Settings
    from ipbp_core.sweeps.folder import user_sweeps

    train, tested = fitting_parts(treebanks, held_out, split, seed=seed, strict=strict)
    result = ipbp_core.sweep(
        train,
        out,
        run=run,
        model=model,
        revisions=",".join(revisions) if revisions else None,
        tokenizer=tokenizer,
        base=base,
        allow_pickle=allow_pickle,
        held_out=tested,
        pairs=pairs or (),
        pairs_limit=pairs_limit,
        keep_probes=keep_probes,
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
    print(result.model_dump_json(indent=2) if as_json else result.to_markdown().rstrip())
    shown = user_sweeps(Settings.read().home)
    if out.expanduser().resolve().parent == shown.resolve():
        print("The dashboard's Training page shows this sweep.", file=sys.stderr)
    else:
        print(f"To see it on the dashboard's Training page, copy or link {out} into {shown}.", file=sys.stderr)
