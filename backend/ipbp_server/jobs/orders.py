"""What a job is asked to do. These fields are stored, so a later release must still read them."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, model_validator

from ipbp_core.options import (
    DEFAULT_ALPHA,
    DEFAULT_DECODER,
    DEFAULT_POOLING,
    DEFAULT_RELATIONS,
    DecoderName,
    DirectionName,
    FormsName,
    PiecesName,
    PoolingName,
    PrecisionName,
    ScoresName,
)

Text = Annotated[str, Field(min_length=1, max_length=1000)]
Count = Annotated[int, Field(ge=1, lt=2**32)]


class _Order(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)

    treebank: Text | Annotated[list[Text], Field(min_length=1, max_length=50)]
    """A treebank's id, or several."""
    strict: bool = False

    @property
    def own_treebanks(self) -> list[str]:
        return [self.treebank] if isinstance(self.treebank, str) else self.treebank

    @property
    def treebanks(self) -> list[str]:
        """Every one that the job reads."""
        others = (getattr(self, name, None) for name in ("held_out", "coreference"))
        return [*self.own_treebanks, *filter(None, others)]


class _Learning(_Order):
    held_out: Text | None = None
    """The id of a treebank to score on."""
    split: Annotated[float, Field(gt=0, lt=1)] | None = None
    """Or the share of `treebank` to hold out."""
    limit: Count | None = None
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0

    @model_validator(mode="after")
    def _one_held_out(self) -> Self:
        if self.held_out and self.split:
            raise ValueError("Give `held_out` or `split`, and not both")
        if self.held_out in self.own_treebanks:
            raise ValueError("A treebank cannot be held out from itself. Hold out a share of it, or another treebank")
        return self


class _Scores(BaseModel):
    pieces: PiecesName | Literal["auto"] = "auto"
    scores: ScoresName | Literal["auto"] = "auto"
    subtypes: bool = False


class FitOrder(_Learning, _Scores):
    """As `Probe.fit`. With `held_out` or `split`, the held-out sentences can then be browsed."""

    kind: Literal["fit"]
    model: Text
    """A Hugging Face model's name, or a folder on the server."""
    name: Text | None = None
    """The new probe's id; by default made from the model's and the treebank's."""
    controls: bool = False
    control_limit: Count | None = None
    precision: PrecisionName | None = None
    language: Text | None = None
    licence: Text | None = None
    credit: Text | None = None


class EvaluateOrder(_Order):
    """As `Probe.inspect`."""

    kind: Literal["evaluate"]
    probe: Text
    pooling: PoolingName = DEFAULT_POOLING
    decoder: DecoderName = DEFAULT_DECODER


class _StudyOrder(_Learning):
    probe: Text | None = None
    """The probe whose model is studied. Unless it is a bundled one, the study is attached to it."""
    model: Text | None = None
    """Or a model's name or folder."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.probe is None) == (self.model is None):
            raise ValueError("Give either `probe` or `model`, and not both")
        if not self.held_out and not self.split:
            raise ValueError("A study needs `held_out` or `split`")
        return self


class BaselinesOrder(_StudyOrder, _Scores):
    """As `study_baselines`."""

    kind: Literal["baselines"]
    budget: Annotated[int, Field(ge=0, lt=2**32)] | None = None
    alpha: Annotated[float, Field(ge=0, le=1)] = DEFAULT_ALPHA
    decoder: DecoderName = DEFAULT_DECODER
    random_weights: bool = True


class ControlsOrder(_StudyOrder):
    """As `study_controls`."""

    kind: Literal["controls"]
    relations: Annotated[tuple[Text, ...], Field(min_length=1, max_length=200)] = DEFAULT_RELATIONS
    coreference: Text | None = None
    """The id of a treebank to split by document, for `coref`."""
    weight: Annotated[float, Field(ge=0, le=100)] = 1.0
    direction: DirectionName = "to-governor"
    forms: FormsName = "auto"
    treebank_samples: bool = True


Order = Annotated[FitOrder | EvaluateOrder | BaselinesOrder | ControlsOrder, Field(discriminator="kind")]
ORDERS: TypeAdapter[Order] = TypeAdapter(Order)
