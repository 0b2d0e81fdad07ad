"""`ipbp treebank`: the treebanks that the dashboard and REST can use."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ipbp_cli.flags import Json
from ipbp_core.names import DEFAULT_UD_RELEASE
from ipbp_core.settings import Settings

app = typer.Typer(help="Fetch, check and keep treebanks.", no_args_is_help=True)

File = Annotated[Path, typer.Argument(help="A CoNLL-U file, or a treebank's folder or archive.")]
_LICENCE_LINES = 12


@app.command()
def get(
    name: Annotated[str, typer.Argument(help="Such as UD_English-EWT.")],
    release: Annotated[str, typer.Option(help="A release of Universal Dependencies.")] = DEFAULT_UD_RELEASE,
) -> None:
    """Download a Universal Dependencies treebank from its official repository, and show its licence."""
    from ipbp_cli.reports import print_treebanks, printable
    from ipbp_core.store.releases import download_release
    from ipbp_core.store.shelves import TreebankStore

    print(f"Downloading {name} {release}.", file=sys.stderr)
    settings = Settings.read()
    store = TreebankStore(settings)
    found = download_release(name, release, settings)
    notice = (found.licence_text or "").strip().splitlines()
    lines = [found.credit, f"From {found.address}", f"Licence: {found.licence or 'not named in its README'}", ""]
    lines += notice[:_LICENCE_LINES]
    if len(notice) > _LICENCE_LINES:
        lines.append("[…]")
    print("\n".join(map(printable, lines)))
    print_treebanks(found.keep(store), store)


@app.command()
def check(file: File, as_json: Json = False) -> None:
    """Count a file's sentences and labels, and name its faults by line."""
    from ipbp_cli.reports import print_report
    from ipbp_core.corpus.report import check_treebank

    report = check_treebank(file)
    if as_json:
        print(report.model_dump_json(indent=2))
    else:
        print_report(report)


@app.command()
def add(file: File) -> None:
    """Keep a copy of a file, as uploading it does. Each split of a folder or an archive is kept apart."""
    from ipbp_cli.reports import print_report
    from ipbp_core.corpus.bundles import open_path
    from ipbp_core.store.shelves import TreebankStore

    settings = Settings.read()
    with open_path(file, settings.max_file_bytes) as opened:
        kept = TreebankStore(settings).add_all(opened)
    for stored in kept:
        print_report(stored)
        print(f"Kept as {stored.id}.")


@app.command("list")
def list_treebanks(as_json: Json = False) -> None:
    """List the treebanks that are kept."""
    from ipbp_cli.reports import print_treebanks
    from ipbp_core.store.shelves import TreebankStore

    store = TreebankStore(Settings.read())
    listing = store.listing()
    for problem in listing.unreadable.values():
        print(f"Warning: {problem}", file=sys.stderr)
    if as_json:
        print(listing.model_dump_json(indent=2))
    else:
        print_treebanks(listing.treebanks, store)


@app.command()
def delete(treebank: Annotated[str, typer.Argument(help="Its id.")]) -> None:
    """Delete a kept treebank. Probes fitted on it stay."""
    from ipbp_core.store.shelves import TreebankStore

    TreebankStore(Settings.read()).delete(treebank)
