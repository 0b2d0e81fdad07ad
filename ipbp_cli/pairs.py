"""`ipbp pairs`: making minimal pairs from a treebank, and a model's report card on them."""

from typing import Any

import typer
from typer.core import TyperGroup

from ipbp_cli.studies import study_command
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
def score() -> None:
    """Give a model's report card on files of minimal pairs."""
