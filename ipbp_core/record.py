"""A probe's record: where it came from and how well it does. It is stored as `probe.json` and served as it is."""

from importlib.metadata import version
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt, computed_field

from ipbp_core.errors import InputError, counted, require_choice
from ipbp_core.frozen import Frozen
from ipbp_core.head_ids import Head
from ipbp_core.languages import LanguageCode
from ipbp_core.model_record import FromModel, ModelRecord
from ipbp_core.names import (
    DEFAULT_DECODER,
    MAP_ORIENTATIONS,
    MOST_REFINED_LABELS,
    ORIENTATIONS,
    DecoderName,
    MapOrientation,
    OrientationName,
    PiecesName,
    PoolingName,
    ScoresName,
)
from ipbp_core.tabular import Rows, Tabular

FORMAT_VERSION = 4

NOT_CAUSAL = "is not causal: no mask hides any of its scores, so there is no orientation `visible`. Choose `original`."
UNCALIBRATED = "This probe's treebank was too small to set a temperature, so there are no probabilities."

ControlName = Literal["next-word", "position", "random-weights"]
_Cell = Annotated[str, Field(pattern=r"^[^\t\r\n]+$")]


def package_version() -> str:
    return version("ipbp")


def absent(part: str) -> str:
    """The one message for a part of a probe that only the model can give."""
    return f"This probe was fitted without {part}, and needs a refit for that. Fit it again with `ipbp fit`."


def hidden_scores_notes(orientation: MapOrientation, *, causal: bool) -> tuple[str, ...]:
    """The note that every result carries if it reads what a causal mask hides. Any other result gets none."""
    if not causal or orientation == "visible":
        return ()
    return (f"The orientation {orientation} reads scores that the causal mask hides, which the model never uses.",)


class Origin(FromModel):
    """The probe and the settings that a result was read with."""

    probe: str
    budget: int | None
    """Null under `refined` and `joint`."""
    alpha: float | None
    """Null except under `ipbp-mixed`."""
    orientation: OrientationName
    heads: tuple[Head, ...] | None = None
    """The only heads that were read; null for all. The others are left out of the probe, not switched off."""
    precision: str = "float32"
    """That the model ran in."""

    @property
    def origin(self) -> str:
        names = ("probe", "pooling", "decoder", "budget", "alpha", "orientation", "precision")
        parts = [f"{name} {value}" for name in names if (value := getattr(self, name, None)) is not None]
        if self.heads:
            parts.append(f"heads {' '.join(map(str, self.heads))}")
        if self.applied_to:
            parts.insert(1, f"applied to another checkpoint: {self.applied_to}")
        return ", ".join(parts)


class TreebankRecord(Frozen):
    name: str
    checksum: str
    """SHA-256 of the words and trees that were read."""
    sentences: int
    """Those used."""
    words: int
    skipped: int
    """Sentences left out as faulty or too long."""


class TrainedTreebank(Frozen):
    """One of several treebanks that a probe was fitted on."""

    name: str
    language: LanguageCode | None
    sentences: int
    words: int
    counts: dict[str, int]
    """Its words by label."""


class FitSettings(Frozen):
    pieces: PiecesName
    scores: ScoresName
    subtypes: bool
    precision: str
    limit: int | None
    seed: int
    budget: int = Field(ge=0, lt=2**32)
    """(Class, head) pairs above the threshold in the paper's pooling, unless a parse names another number."""
    words_each: int | None = None
    """About how many words were taken from each treebank, if that was limited."""
    spaces_in_words: bool = False
    """Whether a bare space of SentencePiece counts as a piece of the next word. A new fit leaves it out."""
    ignores_mask: bool = False
    """Whether scores beyond a sliding window, and under `mean` those for a word's own later pieces, are read although
    the model's mask hides them. A new fit leaves them out."""


class LabelRecord(Frozen):
    name: _Cell
    count: PositiveInt
    rare: bool
    """Under 20 examples: its densities and mutual information are unreliable."""
    height: float
    """Its dependents' mean longest path down to a leaf, in arcs."""


class Temperature(Frozen):
    pooling: PoolingName
    decoder: DecoderName
    value: float = Field(ge=1e-3)
    label: float | None = Field(default=None, ge=1e-3)
    """That of the choice between an arc's two best labels. A probe without it gives labels no probability."""


class Tagset(Frozen):
    """What a probe can tell of a word beside its arc."""

    upos: tuple[_Cell, ...]
    subtyped: tuple[_Cell, ...]
    """Labels with their subtypes, and the plain forms of those."""

    @property
    def size(self) -> int:
        return len(self.upos) + len(self.subtyped)

    def names(self, upos: int, subtyped: int) -> tuple[str | None, str | None]:
        """A word's tag and its subtype, from their places. A place of −1 stands for none."""
        subtype = self.subtyped[subtyped].partition(":")[2] if subtyped >= 0 else None
        return self.upos[upos] if upos >= 0 else None, subtype or None


class Slice(Frozen):
    """Accuracy on the words with one gold label or arc length."""

    name: str
    words: int
    uas: float
    las: float | None
    label_accuracy: float | None
    """The share of right labels when the gold governor is given."""


class ReliabilityBin(Frozen):
    words: int
    probability: float
    """Mean stated probability."""
    accuracy: float
    """Share of right governors, from 0 to 1."""


class Accuracy(Frozen):
    """Attachment scores in percent, on gold words with punctuation. Labels are compared without subtypes."""

    pooling: PoolingName | None
    decoder: DecoderName | None
    control: ControlName | None = None
    """Null for the probe itself."""
    uas: float
    las: float | None
    uas_interval: tuple[float, float] | None
    """95%, by bootstrap over sentences."""
    las_interval: tuple[float, float] | None
    uas_no_punct: float | None
    las_no_punct: float | None
    words: int
    sentences: int
    calibration_error: float | None = None
    """Expected calibration error of `probability` against correct attachment, over 10 equal bins."""
    labelled_calibration_error: float | None = None
    """The same for `label_probability`, against a right governor with the right label."""
    doubtful: float | None = None
    """The share of words whose arc is marked as doubtful."""
    errors_doubted: float | None = None
    """The share of wrong governors and labels that are so marked."""
    upos: float | None = None
    """The share of right UPOS tags."""
    subtypes: float | None = None
    """Of the words with the right label, the share that have the right subtype or rightly have none."""
    reliability: tuple[ReliabilityBin, ...] = ()
    by_label: tuple[Slice, ...]
    by_length: tuple[Slice, ...]
    confusion: dict[str, dict[str, int]] = Field(default_factory=dict)
    """Words by gold label, then by predicted label, whatever their governor. Empty for a control."""
    reasons: dict[str, str] = Field(default_factory=dict)
    """Why each null figure is undefined."""


def accuracy_row(accuracy: Accuracy) -> dict[str, Any]:
    """Its figures over all words, without the tables by label and length."""
    tables = ("reliability", "by_label", "by_length", "confusion", "reasons")
    return {name: getattr(accuracy, name) for name in Accuracy.model_fields if name not in tables}


class ScoredTreebank(Frozen):
    """The scores on one of several held-out treebanks."""

    name: str
    language: LanguageCode | None
    scores: tuple[Accuracy, ...]
    """Only those of the default pooling and decoder, and their controls, have the tables by label and by length."""


class HeldOut(Frozen):
    treebank: TreebankRecord
    from_training: bool
    """No file was named, so these are the held-back training sentences, scored before they joined the probe.
    They also set the temperature, which makes the calibration error optimistic."""
    seen: bool = False
    """Whether these sentences are training text, by their content. Their scores must then not be called held out."""
    seen_sentences: int | None = None
    """How many of them the probe was fitted on; null if that is not known. Any two parts of a treebank share a few."""
    notes: tuple[str, ...] = ()
    """What a reader must know beside the scores, such as that they are seen, or that a control is missing."""
    scores: tuple[Accuracy, ...]
    treebanks: tuple[ScoredTreebank, ...] = ()
    """Empty unless the held-out sentences come from several."""

    @property
    def kind(self) -> str:
        """What to call these sentences and their scores."""
        return "seen" if self.seen else "held-out"

    def find(
        self, pooling: PoolingName | None, decoder: DecoderName | None, control: ControlName | None = None
    ) -> Accuracy | None:
        """The score that fits: a control that needs no pooling or decoder fits any."""
        fitting = (
            score
            for score in self.scores
            if score.control == control and score.pooling in (pooling, None) and score.decoder in (decoder, None)
        )
        return next(fitting, None)

    def default(self, control: ControlName | None = None) -> Accuracy | None:
        """The score under the probe's default pooling and decoder."""
        return self.find("refined" if self.find("refined", DEFAULT_DECODER) else "joint", DEFAULT_DECODER, control)


class ControlsRecord(Frozen):
    """The two costly controls, random weights and shuffled labels."""

    random_weights_sentences: int
    """How many training sentences the random-weights probe was fitted on."""


class Fitted(Frozen):
    """The temperatures and held-out scores under one orientation."""

    temperatures: tuple[Temperature, ...]
    held_out: HeldOut | None

    def temperature(self, pooling: PoolingName, decoder: DecoderName) -> Temperature | None:
        return next((t for t in self.temperatures if (t.pooling, t.decoder) == (pooling, decoder)), None)


class ProbeRecord(Frozen, Tabular):
    format_version: int = FORMAT_VERSION
    """Of the files that it was read from. A probe is always saved in today's."""
    package_version: str
    model: ModelRecord
    treebank: TreebankRecord
    treebanks: tuple[TrainedTreebank, ...] = ()
    """Empty unless the probe was fitted on several."""
    language: str | None
    """As the user gave it."""
    languages: tuple[LanguageCode, ...] = ()
    """The ISO 639 codes of the training files' languages. Empty if they are not known."""
    script: str | None
    """The one that most of the treebank's letters are in, such as `Latin`."""
    licence: str | None
    """The treebank's, which the probe carries."""
    credit: str | None
    settings: FitSettings
    labels: tuple[LabelRecord, ...]
    temperatures: tuple[Temperature, ...]
    """Under the orientation `original`. Empty if too few sentences could be held back to calibrate probabilities."""
    held_out: HeldOut | None
    """Under the orientation `original`. Null for a probe fitted on one sentence with no other file to score."""
    controls: ControlsRecord | None
    """Null if the probe has no random-weights control."""
    visible: Fitted | None = None
    """The same two under `visible`, which is then the default. Only a fit of a causal model gathers these."""
    in_runs: tuple[str, ...] = ()
    """The treebanks that mark too few documents, so that the maps' errors rest on runs of neighbouring sentences."""
    untagged: tuple[str, ...] = ()
    """The treebanks with no UPOS tags, whose pairs `matched` matches on their offset alone."""
    pooling: Literal["refined", "joint"] = "joint"
    """The default, which is `refined` if the probe has it."""
    tagset: Tagset | None = None
    """Null if the probe gives no UPOS tags and no subtypes."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def orientation(self) -> OrientationName:
        """The default for trees: `visible` if the probe has it, since a causal model uses no other score."""
        return "visible" if self.visible else "original"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def map_orientation(self) -> MapOrientation:
        """The default for maps of single heads: `either` for an encoder, whose heads may look either way."""
        return self.orientation if self.model.causal else "either"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def treatment(self) -> tuple[str, ...]:
        """What the fit did to the model, in sentences: which layers attend, ROOT's token, centring and precision."""
        return self.model.treatment(centred=self.settings.scores == "centred", precision=self.settings.precision)

    def table_orientation(self, chosen: MapOrientation | None) -> MapOrientation:
        """That of tables of single heads, such as mutual information. `Method.orientation_for` gives a pooling's."""
        if chosen is not None:
            require_choice("orientation", chosen, MAP_ORIENTATIONS)
        if chosen != "either":
            self.require_orientation(chosen)
        elif self.model.causal:
            raise InputError(
                f"{self.model.name} is causal: only the later word of a pair can look at the other, so there is no "
                "orientation `either`. Choose `visible`."
            )
        return chosen or self.map_orientation

    def under(self, orientation: OrientationName | None = None) -> Fitted:
        """Transposed scores have no temperatures or held-out scores of their own, and get those of `original`."""
        self.require_orientation(orientation)
        if self.visible and (orientation or self.orientation) == "visible":
            return self.visible
        return Fitted(temperatures=self.temperatures, held_out=self.held_out)

    def scored(self) -> dict[OrientationName, HeldOut]:
        """The scores of each orientation that has any. The default comes first."""
        orientations: tuple[OrientationName, ...] = ("visible", "original") if self.visible else ("original",)
        return {each: held_out for each in orientations if (held_out := self.under(each).held_out)}

    def notes_on(self, orientation: MapOrientation) -> tuple[str, ...]:
        """What a result that was read under this orientation must say of it."""
        notes = hidden_scores_notes(orientation, causal=self.model.causal)
        return notes if self.visible else tuple(f"{note} {absent('visible scores')}" for note in notes)

    def require_pooling(self, pooling: PoolingName) -> None:
        if pooling == "refined" and self.pooling != "refined":
            if len(self.labels) > MOST_REFINED_LABELS:
                raise InputError(
                    f"The pooling refined takes at most {MOST_REFINED_LABELS} labels, and this probe has "
                    f"{len(self.labels)}. Choose joint, or fit it again without --subtypes."
                )
            raise InputError(f"{absent('the pooling refined')} Or choose the pooling joint.")

    def require_orientation(self, orientation: OrientationName | None) -> None:
        if orientation is not None:
            require_choice("orientation", orientation, ORIENTATIONS)
        if orientation == "visible" and not self.visible:
            raise InputError(absent("visible scores") if self.model.causal else f"{self.model.name} {NOT_CAUSAL}")

    @property
    def label_names(self) -> tuple[str, ...]:
        return tuple(label.name for label in self.labels)

    def _rows(self) -> Rows:
        """The scores, with the controls."""
        for orientation, held_out in self.scored().items():
            parts = [(held_out.treebank.name, held_out.scores), *((x.name, x.scores) for x in held_out.treebanks)]
            for name, scores in parts:
                origin = {"orientation": orientation, "held_out": name, "seen": held_out.seen}
                yield from (accuracy_row(each) | origin for each in scores)

    def _notes(self) -> list[str]:
        held_out = self.under().held_out
        return [
            f"A probe of {self.model.name}, fitted on {counted(self.treebank.sentences, 'sentence')} of "
            f"{counted(len(self.treebanks), 'treebank') if self.treebanks else self.treebank.name}."
            + (f" Its scores on {held_out.kind} sentences are in percent." if held_out else ""),
            *self.treatment,
            *(held_out.notes if held_out else ()),
            *self.notes_on("original"),
        ]
