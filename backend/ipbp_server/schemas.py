"""Request bodies, and the responses that are the server's own. Other responses are the core's result types."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from ipbp_core.declaration import IDS, TEXT, Options, Text, hints_of, option
from ipbp_core.head_ids import Head
from ipbp_core.names import (
    DEFAULT_CAUSAL_PROBE,
    DEFAULT_PROBE,
)
from ipbp_core.options import ModelOptions, PoolingOptions, TextOptions, TraceOptions, TreeOptions
from ipbp_core.record import ProbeRecord
from ipbp_core.results.parses import Arc, MultiwordToken
from ipbp_server.guards.access import Writes

_WORDS = ["Owls", "hunt", "mice", "."]


class ModelState(BaseModel):
    state: Literal["loading", "ready", "failed"]
    message: str | None = Field(default=None, description="Why loading failed.")


class Health(BaseModel):
    status: Literal["ok"]
    version: str = Field(examples=["0.2.0"])
    writes: Writes = Field(
        description="Whether uploads, jobs and deletions are open to all, need the token, or are off."
    )
    models: dict[str, ModelState] = Field(
        description="By probe id, for each model that is loading, loaded or has failed.",
        examples=[{DEFAULT_PROBE: {"state": "ready", "message": None}}],
    )


class ProbeDetail(ProbeRecord):
    id: str


class Body(Options):
    """The core's options as a request may give them: it names things by id or by name, and sets nothing local."""

    @field_validator("*")
    @classmethod
    def _as_requested(cls, value: object, info: ValidationInfo) -> object:
        field = cls.model_fields[str(info.field_name)]
        if "only" in hints_of(field):
            raise ValueError("A request cannot set this")
        if value is None and field.default is None:
            return None
        if hints_of(field).get("names") in ("treebank", "pairs"):
            return _checked(IDS, value, "Give an id, or a list of ids")
        return _checked(TEXT, value, "Give a name or a folder") if _is_any(field.annotation) else value


def _is_any(annotation: object) -> bool:
    return annotation is Any or any(map(_is_any, get_args(annotation)))


def _checked(kind: TypeAdapter[Any], value: object, remedy: str) -> object:
    try:
        return kind.validate_python(value)
    except ValidationError:
        raise ValueError(remedy) from None


class ModelChoice(Body, ModelOptions):
    pass


class ProbeRequest(Body):
    probe: Text = option(DEFAULT_PROBE, names="probe")
    """A probe's id."""
    apply_to: ModelChoice | None = None
    """Another checkpoint of the probe's architecture, to run in place of the model that it was fitted on. It makes
    the server load a model, so it needs the same access as a job."""


class _TextRequest(ProbeRequest, TextOptions):
    text: str | None = Field(None, description="Any number of sentences, which the server splits into words.")
    words: list[str] | None = Field(None, description="One sentence, already split.")
    sentences: list[list[str]] | None = Field(None, description="Many sentences, each already split.")

    @model_validator(mode="after")
    def _one_input(self) -> Self:
        if sum(each is not None for each in (self.text, self.words, self.sentences)) != 1:
            raise ValueError("Give either `text` or `words`, and not both; or else give only `sentences`")
        if self.sentences == []:
            raise ValueError("`sentences` is empty. Give at least one list of words")
        return self

    @property
    def given(self) -> str | list[str] | list[list[str]]:
        return next(each for each in (self.text, self.words, self.sentences) if each is not None)


class ParseRequest(_TextRequest, TreeOptions):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"text": "Owls hunt mice."}, {"words": [*_WORDS], "pooling": "ipbp"}]}
    )


class ReadRequest(_TextRequest):
    model_config = ConfigDict(json_schema_extra={"examples": [{"text": "The old man the boats."}]})

    probe: Text = option(DEFAULT_CAUSAL_PROBE, names="probe")
    """The id of a probe of a causal model."""


class ScoresRequest(ProbeRequest):
    words: list[str] = Field(examples=[_WORDS])
    layer: int = Field(ge=0, examples=[7])
    head: int = Field(ge=0, examples=[9])
    weights: bool = Field(False, description="Give the attention weights, after the softmax, in place of scores.")


class ExplainRequest(ProbeRequest, PoolingOptions):
    words: list[str] = Field(examples=[_WORDS])
    dependent: int = Field(ge=1, description="A word's id.", examples=[3])
    governor: int = Field(ge=0, description="A word's id, or 0 for ROOT.", examples=[2])


class MaskRequest(ProbeRequest):
    words: list[str] = Field(examples=[_WORDS])
    word: int = Field(ge=1, description="The id of the word to mask.", examples=[2])


class _SwitchingRequest(ProbeRequest):
    off: list[Head] = Field(default_factory=list, description="Heads to switch off.", examples=[[[7, 9]]])


class InterveneRequest(_SwitchingRequest):
    words: list[str] = Field(examples=[_WORDS])
    cut: list[tuple[int, int]] = Field(
        default_factory=list,
        description="`[dependent, governor]` pairs whose words may not attend to each other.",
        examples=[[[1, 2]]],
    )
    heads: list[Head] | None = Field(None, description="The heads in which the pairs are cut; by default all.")


class _PairRequest(ProbeRequest):
    good: str | list[str] = Field(description="A text, scored as written, or its words.", examples=["Owls hunt mice."])
    bad: str | list[str] = Field(examples=["Owls hunts mice."])


class AttributeRequest(_PairRequest, _SwitchingRequest):
    pass


class TraceRequest(TraceOptions, _PairRequest):
    pass


class DrawnSentence(Body):
    words: list[Arc] = Field(
        min_length=1,
        description="One sentence's words, as `/parse` returns them. A gold tree has no `probability`.",
        examples=[
            [
                {"form": "Snow", "head": 2, "deprel": "nsubj", "probability": 0.9},
                {"form": "falls", "head": 0, "deprel": "root", "probability": 0.9},
            ]
        ],
    )
    multiword_tokens: list[MultiwordToken] = Field(default_factory=list, description="As `/parse` returns them.")
    no_space_after: set[int] = Field(default_factory=set, description="As `/parse` returns them.")
    marked: set[int] = Field(default_factory=set, description="Ids of words whose arcs stand out.", examples=[[1]])


class DrawRequest(DrawnSentence):
    caption: str = Field("", max_length=1000, description="Where the tree came from.")
    origin: str = Field("", max_length=20_000, description="The `origin` of the parse that gave these trees.")
    notes: list[Annotated[str, Field(max_length=2000)]] = Field(
        default_factory=list, max_length=20, description="That parse's `notes`."
    )
    sent_id: int = Field(1, ge=1, le=2**31, description="The sentence's number in CoNLL-U.")
    following: list[DrawnSentence] = Field(
        default_factory=list, description="Further sentences for the same file, which are numbered on from `sent_id`."
    )
