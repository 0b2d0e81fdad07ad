"""`ipbp pairs`: making minimal pairs from a treebank, and a model's report card on them."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import ipbp_core
from ipbp_cli.flags import Given, Json, with_flags
from ipbp_cli.studies import study_command
from ipbp_core.options import MakePairsOptions
from ipbp_core.studies.table import STUDIES


class _Pairs(TyperGroup):
    """`score` is a study, whose flags need torch. They are made only when it is named."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        return name, study_command(STUDIES["score"]) if name == "score" else command, rest


app = typer.Typer(
    cls=_Pairs, help="Make minimal pairs from a treebank, and score a model on them.", no_args_is_help=True
)


@app.command()
@with_flags(MakePairsOptions)
def make(
    given: Given,
    out: Annotated[Path | None, typer.Option(help="The .jsonl file to write.", show_default="standard output")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a file that is already at --out.")] = False,
    as_json: Json = False,
) -> None:
    """Make minimal pairs from a treebank, by giving one word of each match another value of a feature."""
    from ipbp_cli.reports import printable

    made = ipbp_core.make_pairs(**given)
    if out:
        made.save(out, overwrite=overwrite)
    if as_json:
        print(made.model_dump_json(indent=2))
    elif not out:
        print(made.to_jsonl(), end="")
    dropped = (f"  {count:,} gave none because {reason}." for reason, count in made.dropped.items())
    print(*map(printable, (made.summary, *dropped, *made.notes)), sep="\n", file=sys.stderr)


@app.command()
def score() -> None:
    """Give a model's report card on files of minimal pairs."""
