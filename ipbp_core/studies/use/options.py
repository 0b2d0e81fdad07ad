"""The use study's options."""

from typing import Annotated

from pydantic import Field

from ipbp_core.frozen import Natural, Options
from ipbp_core.options import DEFAULT_CHECKS, DEFAULT_DRAWS
from ipbp_core.training.options import SampleOptions


class Cell(Options):
    label: Annotated[str, Field(min_length=1, max_length=1000)]
    layer: Natural
    head: Natural


class UseOptions(SampleOptions):
    subtypes: bool = False
    """Keep `nmod:poss` apart from `nmod`."""
    draws: Annotated[int, Field(ge=1, le=100)] = DEFAULT_DRAWS
    """How many sets of words are drawn from the model's predictions. Each takes one backward pass."""
    checks: Annotated[int, Field(ge=0, le=1000)] = DEFAULT_CHECKS
    """How many cells, spread over the ranks, are really cut."""
    cells: Annotated[tuple[Cell, ...], Field(max_length=1000)] = ()
    """Really cut these cells in place of that sample, and study only their labels."""
