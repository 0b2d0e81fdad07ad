"""`ipbp study`: experiments on a model."""

import typer

from ipbp_cli.studies.baselines import baselines
from ipbp_cli.studies.controls import controls
from ipbp_cli.studies.pairs import pairs
from ipbp_cli.studies.sufficient import sufficient
from ipbp_cli.studies.use import use

app = typer.Typer(help="Run an experiment on any model and treebank.", no_args_is_help=True)
for command in (baselines, controls, use, pairs, sufficient):
    app.command()(command)
