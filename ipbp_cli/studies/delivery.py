"""The options that every study's command has, and where its result goes."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ipbp_cli.options import ModelOptions
from ipbp_core.errors import InputError

if TYPE_CHECKING:
    from ipbp_core.probe import Probe
    from ipbp_core.studies.result import StudyResult

FormatName = Literal["markdown", "csv", "json"]
_SUFFIXES: dict[FormatName, str] = {"markdown": "md", "csv": "csv", "json": "json"}

Train = Annotated[list[Path], typer.Option(help="A CoNLL-U file to learn from.")]
HeldOut = Annotated[list[Path], typer.Option("--eval", help="A CoNLL-U file to score on.")]
Format = Annotated[FormatName, typer.Option("--format", help="What to print.")]
Out = Annotated[Path | None, typer.Option(help="Also write all three formats into this folder.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace this study's files in --out.")]
Attach = Annotated[str | None, typer.Option(help="Also store the study in this probe, for the dashboard and REST.")]


def require_model(model: str, parts: ModelOptions, target: Path) -> None:
    """The model is loaded as the study will load it, with no part taken from the target's record."""
    from ipbp_core.attention.opening import given_source
    from ipbp_core.probe import Probe, require_own_model

    require_own_model(Probe.load(target), given_source(model, **parts))


def require_model_of(studied: "Probe", target: Path) -> None:
    from ipbp_core.probe import Probe

    own = studied.record.model
    if not (other := Probe.load(target).record.model).same_as(own):
        raise InputError(f"The study is of {own}, and the model of {target}, {other}, gives other scores.")


def require_fit_of(studied: "Probe", target: Path) -> None:
    """For a study that holds for one probe alone."""
    from ipbp_core.probe import Probe, require_same_fit

    require_same_fit(studied, Probe.load(target))


def delivery(
    name: str,
    require_suitable: Callable[[Path], None],
    printed: FormatName,
    out: Path | None,
    attach: str | None,
    *,
    as_json: bool,
    overwrite: bool,
) -> Callable[["StudyResult"], None]:
    """Check every destination now, so that no mistake shows only after a long run.

    `require_suitable` refuses the folder of a probe that the study could not be attached to.
    """
    files = {kind: out.expanduser() / f"{name}.{suffix}" for kind, suffix in _SUFFIXES.items()} if out else {}
    for path in files.values():
        if os.path.lexists(path) and not overwrite:
            raise InputError(f"{path} exists. Choose another folder for --out, or add --overwrite.")
        nearest = next(each for each in path.absolute().parents if os.path.exists(each))
        if not os.path.isdir(nearest) or not os.access(nearest, os.W_OK):
            raise InputError(f"{nearest} is not a folder that can be written to. Choose another for --out.")
    from ipbp_core.settings import Settings
    from ipbp_core.store.catalog import locate_own
    from ipbp_core.store.codec import check_target
    from ipbp_core.studies.stored import attach_in_place

    settings = Settings.read()
    if folder := locate_own(attach, settings.home) if attach else None:
        check_target(folder, overwrite=True)
        require_suitable(folder)

    def deliver(study: "StudyResult") -> None:
        texts = {"markdown": study.to_markdown(), "csv": study.to_csv(), "json": study.model_dump_json() + "\n"}
        print(texts["json" if as_json else printed], end="", flush=True)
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
