"""What a user may choose for the study `use`."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from ipbp_core.corpus.pattern import Pattern
from ipbp_core.declaration import Inputs, Options, option
from ipbp_core.errors import InputError, quoted
from ipbp_core.frozen import Natural
from ipbp_core.head_ids import Head
from ipbp_core.options import Heads, PatternNames, PatternText, SampleOptions


class Cell(Options):
    label: Annotated[str, Field(min_length=1, max_length=1000)]
    layer: Natural
    head: Natural

    @model_validator(mode="before")
    @classmethod
    def _as_written(cls, given: Any) -> Any:
        """A cell is also written `nsubj:4.3`, or `("nsubj", "4.3")`."""
        if isinstance(given, str):
            label, _, head = given.rpartition(":")
            if not label:
                raise InputError(f"{quoted(given)} is not a cell. Give a label and a head, as in nsubj:4.3.")
            given = (label, head)
        if isinstance(given, tuple) and len(given) == 2:
            return {"label": given[0], **Head.read(given[1])._asdict()}
        return given


class UseOptions(SampleOptions):
    """How far a language model's predictions move when a label's arcs are cut in one head."""

    treebank: Inputs = option(names="treebank", flag="--train", main=True)
    """Gold trees whose arcs are cut."""
    subtypes: bool | None = option(None, blank="as the probe")
    """Keep `nmod:poss` apart from `nmod`."""
    draws: Annotated[int, Field(ge=1, le=100)] = 4
    """How many sets of words are drawn from the model's predictions. Each takes one backward pass."""
    checks: Annotated[int, Field(ge=0, le=1000)] = 24
    """How many cells, spread over the ranks, are really cut to check the estimates."""
    cells: Annotated[tuple[Cell, ...], Field(max_length=1000)] = option((), flag="--cell")
    """Really cut these cells, such as `nsubj:4.3`, in place of that sample. Only their labels are studied, so the
    result cannot be attached to a probe."""
    pattern: PatternText | None = option(None, example="pattern { V -[obj]-> O; O << V }", blank="none")
    """Cut the pairs of words that this pattern finds, in place of each label's arcs. Only sentences with a match are
    sampled, and the result cannot be attached to a probe."""
    pair: PatternNames | None = option(None, example="O,V", blank="its first two")
    """The two words of the pattern that are cut apart."""
    heads: Heads | None = option(None, example="7.9,8.10", blank="the five most used")
    """Really cut the pattern's pairs in each of these heads, one at a time."""

    @model_validator(mode="after")
    def _one_way_to_choose(self) -> Self:
        if self.pattern and self.cells:
            raise InputError("A `pattern` chooses the pairs to cut, so give `heads` in place of `cells`.")
        if not self.pattern and (self.pair or self.heads):
            raise InputError("`pair` and `heads` go with a `pattern`. To cut a label's arcs in a head, give `cells`.")
        if self.pattern:
            self.read_pattern()  # a job must not wait its turn only to find a slip in it
        return self

    def read_pattern(self) -> tuple[Pattern, tuple[str, str]]:
        pattern = Pattern.read(str(self.pattern))
        return pattern, pattern.pair(self.pair or pattern.names[:2])

    @property
    def is_whole(self) -> bool:
        return not self.cells and not self.pattern
