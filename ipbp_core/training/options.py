"""The options of a fit, and those that studies share with it. They are also stored, as part of a job."""

from typing import Literal, Self

from pydantic import model_validator

from ipbp_core.frozen import Count, Natural, Options
from ipbp_core.options import PiecesName, PrecisionName, ScoresName


class SampleOptions(Options):
    limit: Count | None = None
    """Use a random sample of this many sentences."""
    seed: Natural = 0
    strict: bool = False
    """Stop at a faulty sentence, which is otherwise skipped with a warning."""


class TrainingOptions(SampleOptions):
    pieces: Literal[PiecesName, "auto"] = "auto"
    """How a word's pieces are pooled. `auto` is `mean` for encoders and `last` for causal models."""
    scores: Literal[ScoresName, "auto"] = "auto"
    """`centred` removes each row's mean. `auto` does so only for a model whose rows drift."""
    subtypes: bool = False
    """Keep `nmod:poss` apart from `nmod`."""


class FitOptions(TrainingOptions):
    controls: bool | None = None
    """Add the random-weights and shuffled-label controls, which about double the time."""
    control_limit: Count | None = None
    """Fit the random-weights control on a sample of this many sentences."""
    words_each: Count | None = None
    """Take random sentences of each treebank until they have this many words, so that none outweighs the others."""
    precision: PrecisionName | None = None
    """`auto` is bfloat16 if the device has it and the model's scores survive it. By default, `IPBP_PRECISION`."""
    language: str | None = None
    licence: str | None = None
    credit: str | None = None

    @model_validator(mode="after")
    def _limit_needs_controls(self) -> Self:
        if self.control_limit and self.controls is False:
            raise ValueError("A control limit was given without the controls. Ask for the controls too")
        return self
