"""The options of every operation but the studies, which add their own to these. It is free of torch."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from ipbp_core.declaration import Inputs, Options, Place, Text, one_or_more, option
from ipbp_core.errors import InputError, quoted
from ipbp_core.frozen import Count, Natural
from ipbp_core.head_ids import Head, HeadSet, read_heads, read_layers
from ipbp_core.models.source import REVISION, ModelSource, given_source
from ipbp_core.names import (
    DEFAULT_DECODER,
    AgreementName,
    ComparedMeasure,
    DecoderName,
    MapOrientation,
    MeasureName,
    OrientationName,
    PiecesName,
    PoolingName,
    PrecisionName,
    ScoresName,
    SplitName,
)
from ipbp_core.pooling.method import Method
from ipbp_core.record import ProbeRecord
from ipbp_core.settings import Settings

if TYPE_CHECKING:
    from ipbp_core.corpus.minimal_pairs import Paradigm
    from ipbp_core.corpus.pair_layouts import Sides
    from ipbp_core.corpus.treebank import Files

Heads = Annotated[tuple[Head, ...], BeforeValidator(read_heads, str | list[Head | str])]
Layers = Annotated[tuple[int, ...], BeforeValidator(read_layers, str | list[int | str])]
Revision = Annotated[str, Field(max_length=250, pattern=f"^{REVISION}$")]
ComparedTable = Literal["summary", "maps", "depth", "differences"]
_Side = Annotated[Text, BeforeValidator(str)]
PatternText = Annotated[str, Field(max_length=10_000)]
PatternNames = Annotated[
    Text, BeforeValidator(lambda x: ",".join(map(str, x)) if isinstance(x, list | tuple) else x, str | list[str])
]
_HeadName = Annotated[str, BeforeValidator(lambda given: str(Head.read(given)), str | Head)]
PairCount = Annotated[int, Field(ge=2, lt=2**32)]


class DeviceOptions(Options):
    device: SkipJsonSchema[Any] = option(None, only="local", blank="IPBP_DEVICE")
    """Where to compute: `auto`, `cpu`, `cuda` or `mps`."""
    settings: SkipJsonSchema[Settings | None] = option(None, only="python")
    """In place of the `IPBP_*` variables of the environment."""


class PrecisionOptions(Options):
    precision: PrecisionName | None = option(None, blank="IPBP_PRECISION, or auto")
    """`auto` is bfloat16 if the device is quick at it and the model's scores survive it. It is the default for fits,
    jobs and files, and a typed text has `float32`."""


class ProgressOptions(Options):
    progress: SkipJsonSchema[bool] = option(False, only="python")
    """Show a bar during long passes."""


class PartsOptions(Options):
    """What says more about a model than its name does."""

    tokenizer: Place | None = option(None, blank="the model's own")
    """A name, `name@revision` or a folder. By default the model's own is taken, then its parent folder's, then an
    adapter's base's.

    In Python, a model that is already loaded needs its loaded tokenizer."""
    base: Place | None = option(None, "Adapter's base", blank="the one that it names")
    """An adapter's base model, if that is not where the adapter says."""
    allow_pickle: SkipJsonSchema[bool] = option(False, only="local")
    """Read weights that are only in `.bin` files, if you trust them. No stored probe can grant this."""
    as_built_in: bool = option(False, "As the built-in model")
    """Probe a model that has code of its own, or hooks, as the architecture that is built into transformers. Its own
    code and hooks are never run."""


class ModelOptions(PartsOptions):
    model: Place = option(example="distilbert/distilgpt2", names="model", main=True)
    """A Hugging Face model's name or a folder, either of which may be a PEFT adapter.

    Python also takes a model that is already loaded, and copies it."""
    revision: Revision | None = option(None, blank="the cached or the newest")
    """The model's commit, branch or tag on Hugging Face."""

    def source(self) -> ModelSource:
        return given_source(self.model, revision=self.revision, **PartsOptions.among(self))


class MovedModelOptions(ModelOptions):
    model: Place | None = option(None, example="distilbert/distilgpt2", names="model", main=True, blank="the probe's")
    """A model's name or folder. With a probe, it says where the probe's own model is, if that has moved."""


class LoadOptions(PrecisionOptions, DeviceOptions, MovedModelOptions):
    pass


class OrientationOptions(Options):
    orientation: OrientationName | None = option(None, blank="the probe's")
    """Which word of a pair is the query. `original` takes the dependent and `transposed` the governor. `visible`
    takes the later word, and so reads only the scores that a causal model's mask lets through. The default is
    `visible` for a causal model, except under the paper's poolings, and otherwise `original`."""


class MapOptions(Options):
    orientation: MapOrientation | None = option(None, blank="the probe's")
    """Which way a head looks. `original` is from the dependent to its governor, and `transposed` is the other way.
    `either` takes whichever of the two tells more, and is an encoder's default. `visible` is from the later word to
    the earlier, and is a causal model's default."""


class HeadOptions(MapOptions):
    treebank: str | None = None
    """One of the probe's treebanks, or its language. With `every`, a head gets its lowest value in any of them."""


class OverviewOptions(HeadOptions):
    measure: MeasureName = "binary"
    """What a label's arcs are told from. Under `binary` that is all other pairs of words, and under `matched` it is
    pairs with the same two word classes at the same distance."""


class InformationOptions(OverviewOptions):
    normalized: bool = True
    """Divide by the label's entropy, in place of giving bits."""


class PoolingChoice(Options):
    pooling: PoolingName | None = option(None, main=True, blank="the probe's")
    """How heads are combined. `ipbp` and `ipbp-mixed` are the paper's ways. The default is `refined`, or `joint` for a
    probe without it and where only some heads are read."""


class CompareOptions(MapOptions, PoolingChoice):
    measure: ComparedMeasure = "binary"
    """What a label's arcs are told from: all other pairs of words (`binary`), pairs with the same two word classes at
    the same distance (`matched`), or the arcs of other labels (`positive`)."""
    table: ComparedTable | None = option(None, blank="summary")
    """Which table a CSV holds. `summary` has each probe's best heads and accuracy, `maps` every value, `depth` each
    layer's best head, and `differences` the changes between models that share an origin."""


class VotingOptions(Options):
    budget: Natural | None = option(None, blank="281 for 144 heads")
    """Under the paper's poolings, how many (class, head) pairs vote, besides each class's best five heads."""
    alpha: Annotated[float, Field(ge=0, le=1)] | None = option(None, "α", blank="0.5")
    """Under `ipbp-mixed`, the weight of `binary` information against `positive`."""


class PoolingOptions(OrientationOptions, VotingOptions, PoolingChoice):
    heads: Heads | None = option(None, example="7.9,8.10", blank="all")
    """Read only these heads, and those of `layers`. The rest are left out of the probe, but still run in the model."""
    layers: Layers | None = option(None, example="0-5", blank="all")
    """Read only the heads of these layers, and `heads`."""

    @model_validator(mode="after")
    def _fits_pooling(self) -> Self:
        Method(self.pooling or "refined", self.budget, self.alpha, self.orientation)
        return self

    def method(self, record: ProbeRecord) -> Method:
        model = record.model
        subset = None if self.heads is None and self.layers is None else HeadSet.read(model, self.heads, self.layers)
        pooling = self.pooling or ("joint" if subset else record.pooling)
        return Method(pooling, self.budget, self.alpha, self.orientation, subset).for_probe(record)


class DecoderOptions(Options):
    decoder: DecoderName = DEFAULT_DECODER
    """How the best tree is found. `mst` allows crossing arcs, and `eisner` does not."""


class TreeOptions(DecoderOptions, PoolingOptions):
    pass


class TextOptions(Options):
    split: SplitName = option("auto", "Sentences and words", main=True)
    """`auto` finds sentences and words by the language's conventions. With `lines`, each line is a sentence. With
    `spaces` it is too, and only white space parts words."""
    language: str | None = option(None, main=True, blank="told from the text")
    """The text's language, such as `French` or `fr`."""


class ParseOptions(ProgressOptions, TreeOptions, TextOptions):
    pass


class ReadOptions(ProgressOptions, TextOptions):
    pass


class ReadFileOptions(ReadOptions):
    column: Text | None = option(None, main=True, blank="sentence, text or stimulus")
    """In a table of stimuli, the name of the column that holds the texts."""


class FlowId(Options):
    """One head, at the word `query`, reads the word `key`. Words count from 1, and 0 is ROOT."""

    layer: Natural
    head: Natural
    query: Natural
    key: Natural

    def __str__(self) -> str:
        return f"{self.layer}.{self.head}:{self.query}:{self.key}"

    @model_validator(mode="before")
    @classmethod
    def _as_written(cls, given: Any) -> Any:
        """It is also written `8.5:5:2` or `(8, 5, 5, 2)`, and a trace's own flow stands for it."""
        if isinstance(given, dict | BaseModel):
            return {name: value for name, value in dict(given).items() if name != "value"}
        written = re.fullmatch(r"(\d{1,9})\.(\d{1,9}):(\d{1,9}):(\d{1,9})", str(given).strip())
        numbers = written.groups() if written else given
        if not isinstance(numbers, list | tuple) or len(numbers) != len(cls.model_fields):
            raise InputError(f"{quoted(str(given))} is not a flow. If head 8.5 at word 5 reads word 2, write 8.5:5:2.")
        return dict(zip(cls.model_fields, numbers, strict=True))


def _listed_flows(given: Any) -> Any:
    if isinstance(given, str | BaseModel):
        given = [given]
    if not isinstance(given, list | tuple):
        return given or ()
    return [part for each in given for part in (each.replace(",", " ").split() if isinstance(each, str) else [each])]


class TraceOptions(Options):
    off: Annotated[tuple[FlowId, ...], BeforeValidator(_listed_flows, list[FlowId | str]), Field(max_length=20_000)] = (
        option((), main=True)
    )
    """Flows to switch off for real, which gives `margin_off`. `8.5:5:2` is head 8.5 at word 5, reading word 2."""
    limit: Annotated[int, Field(ge=1, le=200_000)] = 20_000
    """The most flows to give. Those closest to 0 are left out first."""


class TreebankOptions(ProgressOptions):
    treebank: Inputs = option(names="treebank", flag="TREEBANK", main=True)
    """The gold trees.

    Give CoNLL-U files, or treebanks' folders or archives. Python also takes sentences in memory."""
    strict: bool = False
    """Stop at a faulty sentence, which is otherwise skipped with a warning."""


class ConstructionOptions(Options):
    pattern: PatternText | None = option(None, example="pattern { V -[obj]-> O; O << V }", blank="none")
    """Also give the accuracy of the construction that this pattern finds in the gold trees."""
    scored: PatternNames | None = option(None, example="O", blank="its arcs' dependents")
    """The pattern's names for the words whose arcs are scored."""

    @model_validator(mode="after")
    def _names_need_pattern(self) -> Self:
        if self.scored and not self.pattern:
            raise InputError("`scored` names words of a pattern, and none was given. Give `pattern` too.")
        return self


class EvaluateOptions(ConstructionOptions, TreeOptions, TreebankOptions):
    pass


class SeedOptions(Options):
    seed: Natural = 0
    """For everything that is random."""


class SampleOptions(SeedOptions, TreebankOptions):
    limit: Count | None = option(None, "Sentences", main=True, blank="all")
    """Use a random sample of this many sentences."""


class AskOptions(SampleOptions):
    treebank: Inputs | None = option(None, names="treebank", flag="TREEBANK", main=True)
    """The gold trees to search.

    Give CoNLL-U files, or treebanks' folders or archives. Python also takes sentences in memory."""
    pattern: PatternText | None = option(None, example="pattern { V -[obj]-> O }", main=True, blank="none")
    """What to look for in the trees, in the syntax of Grew-match."""
    pair: PatternNames | None = option(None, example="O,V", main=True, blank="its first two")
    """The two words of the pattern that are asked about."""
    against: PatternText | None = option(None, blank="look-alikes")
    """A second pattern with the same two names, whose pairs the first one's are told from."""
    marked: Place | None = option(None, "Or marked sentences", names="text", blank="none")
    """In place of a treebank and a pattern, a file of sentences that each have two words in square brackets.

    Python also takes a list of such sentences."""
    orientation: MapOrientation | None = option(None, blank="either, or visible if causal")
    """Which way a head looks. `original` is from the pair's first word to its second, `transposed` is the other way,
    and `either` takes whichever tells more. A causal model has only `visible`, from the later word to the earlier."""
    head: _HeadName | None = option(None, example="7.9", blank="the best")
    """The head whose densities and highest and lowest pairs are given."""

    @model_validator(mode="after")
    def _one_way_to_ask(self) -> Self:
        if self.marked is None and (self.treebank is None or self.pattern is None):
            raise InputError("Give a treebank and a `pattern`, or else a file of `marked` sentences.")
        others = (self.treebank, self.pattern, self.pair, self.against, self.limit)
        if self.marked is not None and any(each is not None for each in others):
            raise InputError(
                "`marked` sentences take no treebank, `pattern`, `pair`, `against` or `limit`. To compare two sets of "
                "them, give the file a second column."
            )
        return self


class HeldOutOptions(SampleOptions):
    held_out: Inputs | None = option(
        None, "Held out, to score on", names="treebank", flag="--eval", main=True, blank="sentences held back"
    )
    """Gold trees to score on. Without them, a fit takes a folder's dev file, or the sentences that it held back."""
    split: Annotated[float, Field(gt=0, lt=1)] | None = option(None, "Or a share to hold out", main=True, blank="none")
    """Score on this share of the treebank, such as 0.1. Whole documents are held out."""

    @model_validator(mode="after")
    def _one_held_out(self) -> Self:
        if self.held_out is not None and self.split:
            raise InputError("Give a treebank to score on (`held_out`, --eval) or a share (`split`), and not both.")
        return self

    def parts(self, settings: Settings) -> tuple["Files", "Files | None"]:
        """The sentences to learn from, and those to score on if any were named."""
        if not self.split:
            return self.treebank, self.held_out
        from ipbp_core.corpus.held_out import split_treebank
        from ipbp_core.corpus.treebank import read_treebank

        whole = read_treebank(self.treebank, settings, strict=self.strict)
        return split_treebank(whole, self.split, seed=self.seed, strict=self.strict)


class TrainingOptions(HeldOutOptions):
    pieces: Literal[PiecesName, "auto"] = "auto"
    """How a word's pieces are pooled. `auto` is `mean` for encoders and `last` for causal models."""
    scores: Literal[ScoresName, "auto"] = "auto"
    """`centred` removes each row's mean. `auto` does so only for a model whose rows drift."""
    subtypes: bool = False
    """Keep `nmod:poss` apart from `nmod`."""


class NeedsHeldOut(HeldOutOptions):
    """For a study that learns on one part of its sentences and scores on another."""

    treebank: Inputs = option(names="treebank", flag="--train", main=True)
    """Gold trees to learn from."""
    held_out: Inputs | None = option(None, "Held out, to score on", names="treebank", flag="--eval", main=True)
    """Gold trees to score on."""

    @model_validator(mode="after")
    def _has_held_out(self) -> Self:
        if self.held_out is None and not self.split:
            raise InputError("This study needs a treebank to score on (`held_out`, --eval) or a share (`split`).")
        return self


class FitOptions(DeviceOptions, PrecisionOptions, TrainingOptions):
    controls: bool | None = option(
        None,
        "Untrained control",
        main=True,
        blank="a small one",
        titles={"null": "A small one", "true": "On all sentences", "false": "None"},
    )
    """By default a fit has the noise floor, and a small control on the untrained model. Turned on, that control is
    fitted and scored on all sentences, which about doubles the time. Turned off, both are left out."""
    control_limit: Count | None = option(None, "Sentences for the control")
    """Fit the untrained control on a sample of this many sentences."""
    words_each: Count | None = option(None, "Words from each treebank", blank="all")
    """Take about this many words from each treebank, so that none outweighs the others."""
    language: Text | None = option(None, blank="the treebank's")
    """The treebank's language, for the record."""
    licence: Text | None = option(None, blank="the treebank's")
    """The treebank's licence, for the record."""
    credit: Text | None = option(None, blank="the treebank's")
    """Who made the treebank, for the record."""
    scheduler: SkipJsonSchema[str | None] = option(None, only="local")
    """The address of a Dask scheduler, whose workers then run the model."""

    @model_validator(mode="after")
    def _limit_needs_controls(self) -> Self:
        if self.control_limit and self.controls is False:
            raise InputError("A control limit was given, but the controls are turned off. Leave one of the two out.")
        return self

    def without_inputs(self) -> Self:
        """For a cluster's workers, which are sent their sentences and model apart, and have settings of their own."""
        held = {"treebank", "held_out", "model", "tokenizer", "pairs", "settings"} & type(self).model_fields.keys()
        return self.model_copy(update=dict.fromkeys(held))


class ModelFitOptions(FitOptions, ModelOptions):
    pass


class PairSideOptions(Options):
    """For files of minimal pairs. A server takes these with the upload, and so its jobs do not."""

    good: SkipJsonSchema[_Side | None] = option(None, only="local", blank="as the file says")
    """Where the good sentences of minimal pairs are: a column's name, or its number from 1. With one sentence on each
    line, it is the judgement that stands beside them, or else `odd` or `even`."""
    bad: SkipJsonSchema[_Side | None] = option(None, only="local", blank="as the file says")
    """Where the bad sentences are, in the same way as `good`."""

    @model_validator(mode="after")
    def _names_both_sides(self) -> Self:
        if (self.good is None) != (self.bad is None):
            raise InputError("Give both `good` and `bad`, or neither.")
        if self.good is not None and str(self.good).strip().lower() == str(self.bad).strip().lower():
            raise InputError(f"`good` and `bad` are both {self.good}. Name two different columns.")
        return self

    def sides(self) -> "Sides | None":
        from ipbp_core.corpus.pair_layouts import Sides

        return None if self.good is None else Sides(str(self.good).strip(), str(self.bad).strip())


class PairFileOptions(PairSideOptions, SeedOptions, ProgressOptions):
    pairs: Inputs = option(title="Minimal pairs", names="pairs", flag="FILE", main=True)
    """BLiMP's JSON Lines, or CSV or TSV with the columns good and bad. Each file is scored by itself.

    A folder or an archive stands for the files in it, in the order of their names."""
    strict: bool = False
    """Stop at a pair that cannot be scored, which is otherwise skipped with a warning."""

    def paradigms(self, settings: Settings) -> list["Paradigm"]:
        from ipbp_core.corpus.minimal_pairs import read_paradigms

        if not (paradigms := read_paradigms(self.pairs, settings, self.sides())):
            raise InputError("No file of pairs was given. Name at least one.")
        return paradigms


class MakePairsOptions(SeedOptions, TreebankOptions):
    agreement: AgreementName | None = option(None, main=True, blank="none")
    """A ready kind of agreement, in place of `pattern` and `change`."""
    pattern: PatternText | None = option(None, main=True, blank="none")
    """A pattern whose matches are changed."""
    change: Text | None = option(None, main=True, blank="none")
    """The pattern's name for the word to change. For a subject's predicate, the clause's finite verb is changed."""
    agrees_with: Text | None = option(None, blank="told from the matches")
    """The pattern's name for the word that it agrees with."""
    feature: Text = option("Number", main=True)
    """The feature that gets another value, such as `Gender` or `Person`."""
    max_words: Count | None = option(None, blank="any")
    """Take only sentences of up to this many words. An encoder's time for a pair grows with the square of that."""
    limit: Count | None = option(None, blank="all")
    """Keep a random sample of this many pairs."""
    settings: SkipJsonSchema[Settings | None] = option(None, only="python")
    """In place of the `IPBP_*` variables of the environment."""

    @model_validator(mode="after")
    def _names_one_word(self) -> Self:
        own = self.pattern and self.change
        if (self.pattern or self.change or self.agrees_with) if self.agreement else not own:
            raise InputError(
                "Give either a ready `agreement`, such as subject-verb, or a `pattern` and the word of it to `change`."
            )
        return self


class SweepOptions(PairSideOptions, FitOptions, PartsOptions):
    run: Place | None = option(None, "Run's folder", "/data/my-run", main=True, blank="none")
    """A folder that holds folders with a step in their names, such as `checkpoint-500`."""
    model: Text | None = option(None, "Or a model", "EleutherAI/pythia-160m", names="model", main=True, blank="none")
    """Or a Hugging Face model's name, with `revisions`."""
    revisions: Annotated[tuple[Text, ...], one_or_more, Field(min_length=1, max_length=500)] | None = option(
        None, main=True, blank="none"
    )
    """Commits, branches or tags, as in `step0,step1000`. One with no step in its name is given one, as in
    `main=143000`."""
    pairs: Inputs | None = option(None, "Minimal pairs", names="pairs", main=True, blank="none")
    """Files of minimal pairs, on which each checkpoint's own predictions are scored.

    A folder or an archive stands for the files in it."""
    pairs_limit: PairCount | None = option(None, "Pairs from each file", blank="all")
    """Score a random sample of this many minimal pairs from each file."""
    keep_probes: bool = False
    """Also keep each checkpoint's whole probe, which takes tens of megabytes."""

    @model_validator(mode="after")
    def _names_checkpoints(self) -> Self:
        given = (self.run is not None, self.model is not None, self.revisions is not None)
        if given not in ((True, False, False), (False, True, True)):
            raise InputError("Give either a run's folder (`run`), or a `model` together with its `revisions`.")
        if self.pairs_limit and not self.pairs:
            raise InputError("A limit on minimal pairs was given without a file of them. Give `pairs` too.")
        if self.good is not None and not self.pairs:
            raise InputError("`good` and `bad` were given without a file of minimal pairs. Give `pairs` too.")
        return self


class SweepIntoOptions(SweepOptions):
    out: Path
    """The sweep's folder. If it holds an earlier part of the same sweep, only what is new is measured."""
