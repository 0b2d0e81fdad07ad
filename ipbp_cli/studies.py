"""`ipbp study`: a command for each study in the table, and where its result goes."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer.core import TyperCommand, TyperGroup

from ipbp_cli.flags import Given, Json, with_flags
from ipbp_core.errors import InputError
from ipbp_core.names import DEFAULT_PROBE
from ipbp_core.options import DeviceOptions, LoadOptions, MovedModelOptions
from ipbp_core.settings import Settings
from ipbp_core.store.catalog import locate_own
from ipbp_core.studies.table import STUDIES, Study

if TYPE_CHECKING:
    from ipbp_core.studies.result import StudyResult

FormatName = Literal["markdown", "csv", "json"]
_SUFFIXES: dict[FormatName, str] = {"markdown": "md", "csv": "csv", "json": "json"}


class _Studies(TyperGroup):
    """A study's flags need its module, and so torch. Only the study that is named is imported."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(STUDIES)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        return TyperCommand(cmd_name, help=f"{STUDIES[cmd_name].title}.") if cmd_name in STUDIES else None

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, _, rest = super().resolve_command(ctx, args)
        return name, study_command(STUDIES[str(name)]), rest


app = typer.Typer(cls=_Studies, help="Run an experiment on any model and treebank.", no_args_is_help=True)


def study_command(study: Study) -> Any:
    @with_flags(study.options, MovedModelOptions, DeviceOptions)
    def command(
        given: Given,
        probe: Annotated[
            str | None, typer.Option(help="The probe to study.", show_default="that of --attach, or the default")
        ] = None,
        output: Annotated[FormatName, typer.Option("--format", help="What to print.")] = "markdown",
        as_json: Json = False,
        out: Annotated[Path | None, typer.Option(help="Also write all three formats into this folder.")] = None,
        overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace this study's files in --out.")] = False,
        attach: Annotated[str | None, typer.Option(help="Also store the study in this probe.")] = None,
        replace: Annotated[
            bool, typer.Option("--replace", help="Attach it even in place of a study of more sentences.")
        ] = False,
    ) -> None:
        from ipbp_core.studies.stored import attach_in_place

        # Every destination is checked now, so that no mistake shows only after a long run.
        files = _files_in(out, study.name, overwrite=overwrite) if out else {}
        settings = Settings.read()
        target = locate_own(attach, settings.home) if attach else None
        result = _run(study, given, probe, target, settings)
        texts = {"markdown": result.to_markdown(), "csv": result.to_csv(), "json": result.model_dump_json() + "\n"}
        print(texts["json" if as_json else output], end="", flush=True)
        for kind, path in files.items():
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(texts[kind], encoding="utf-8")
            except OSError as error:
                raise InputError(f"Cannot write {path}: {error.strerror}. The study is printed above.") from None
        if target:
            attach_in_place(result, target, settings, replace=replace)
            print(f"Stored the study in {target}.", file=sys.stderr)

    alone = typer.Typer(add_completion=False)
    alone.command(study.name, help=study.summary)(command)
    return typer.main.get_command(alone)


def _run(study: Study, given: Given, probe: str | None, target: Path | None, settings: Settings) -> "StudyResult":
    from ipbp_core import Probe, study_model
    from ipbp_core.studies.result import OneProbeResult
    from ipbp_core.studies.stored import require_attachable

    options = study.options.among(given | {"progress": True})
    if not study.options.checked(**options).is_whole and target:
        raise InputError("These options ask for only a part of the study, so the result cannot be attached. Use --out.")
    if "model" in given and not (probe or target or study.needs_probe):
        return study_model(study.name, **LoadOptions.among(given) | options)
    studied = Probe.load(probe or target or DEFAULT_PROBE, **LoadOptions.among(given))
    if target:
        require_attachable(target, settings, model=studied.record.model)
        if issubclass(study.result, OneProbeResult) and Probe.load(target).fit_id != studied.fit_id:
            raise InputError("This study holds for one probe alone. Attach it to the probe that it studies.")
    return studied.study(study.name, **options)


def _files_in(out: Path, name: str, *, overwrite: bool) -> dict[FormatName, Path]:
    files = {kind: out.expanduser() / f"{name}.{suffix}" for kind, suffix in _SUFFIXES.items()}
    for path in files.values():
        if os.path.lexists(path) and not overwrite:
            raise InputError(f"{path} exists. Choose another folder for --out, or add --overwrite.")
        nearest = next(each for each in path.absolute().parents if os.path.exists(each))
        if not os.path.isdir(nearest) or not os.access(nearest, os.W_OK):
            raise InputError(f"{nearest} is not a folder that can be written to. Choose another for --out.")
    return files
