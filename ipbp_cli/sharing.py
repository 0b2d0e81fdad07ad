"""The command that writes a probe's report."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from ipbp_core.errors import InputError
from ipbp_core.staging import staged


def report(
    probe: Annotated[str, typer.Argument(help="A probe's id, folder or .zip file.")],
    out: Annotated[Path | None, typer.Option(help="The .html file to write.", show_default="standard output")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a file that is already at --out.")] = False,
) -> None:
    """Write a probe's maps, accuracy, verdicts and provenance as one HTML file that needs no server."""
    if out is not None:
        out = out.expanduser()
        _check_target(out, overwrite=overwrite)
    from ipbp_core.probe import Probe
    from ipbp_core.report.document import html_report

    page = html_report(Probe.load(probe, device="cpu"))
    if out is None:
        print(page, end="")
        return
    try:
        with staged(out, replace=overwrite) as new:
            new.write_bytes(page.encode())
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}. Choose another file for --out.") from None
    print(f"Wrote {out}. It opens in any browser, with no server.", file=sys.stderr)


def _check_target(out: Path, *, overwrite: bool) -> None:
    if os.path.isdir(out):
        raise InputError(f"{out} is a folder. Give --out a file's name, such as {out / 'report.html'}.")
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report is an HTML file. Give --out a name that ends in .html, and not {out.name}.")
    if os.path.lexists(out) and not overwrite:
        raise InputError(f"{out} exists. Choose another file for --out, or add --overwrite.")
