"""A probe's scores beside their controls, as the report shows them."""

from dataclasses import dataclass
from statistics import fmean

from ipbp_core.errors import counted
from ipbp_core.export.scores import tags_and_doubts
from ipbp_core.languages import language_name
from ipbp_core.names import DEFAULT_DECODER, OrientationName, PoolingName
from ipbp_core.record import Accuracy, ControlName, HeldOut, ProbeRecord, ScoredTreebank, hidden_scores_notes

_ROWS: dict[tuple[PoolingName | None, ControlName | None], str] = {
    ("refined", None): "Refined pooling",
    ("refined", "random-weights"): "Refined pooling, on random weights",
    ("joint", None): "Joint pooling",
    ("joint", "random-weights"): "Joint pooling, on random weights",
    ("ipbp", None): "The paper’s pooling",
    ("ipbp", "random-weights"): "The paper’s pooling, on random weights",
    (None, "position"): "Position only",
    (None, "next-word"): "Always the next word",
}
_ENOUGH_FOR_CONTROL = 0.9  # of the probe's sentences


@dataclass(frozen=True)
class OneTreebank:
    name: str
    own: Accuracy
    untrained: Accuracy | None
    position: Accuracy | None


@dataclass(frozen=True)
class Scores:
    """Those of one orientation, under the default decoder."""

    title: str
    orientation: OrientationName
    source: str
    own: Accuracy
    untrained: Accuracy | None
    position: Accuracy | None
    rows: dict[str, Accuracy]
    treebanks: list[OneTreebank]
    cautions: list[str]
    findings: list[str]

    @property
    def mean_uas(self) -> float:
        return fmean(each.own.uas for each in self.treebanks)


def tables_of(record: ProbeRecord) -> list[Scores]:
    """A causal model's visible scores come first. The list is empty if nothing was held out."""
    return [
        _scores(orientation, held_out, own, record)
        for orientation, held_out in record.scored().items()
        if (own := held_out.default())
    ]


def _scores(orientation: OrientationName, held_out: HeldOut, own: Accuracy, record: ProbeRecord) -> Scores:
    name = counted(len(held_out.treebanks), "treebank") if held_out.treebanks else held_out.treebank.name
    sentences = counted(held_out.treebank.sentences, "sentence")
    parts = {_title(each): held_out.model_copy(update={"scores": each.scores}) for each in held_out.treebanks}
    read = ", from visible scores" if orientation == "visible" else ", with hidden scores too"
    return Scores(
        title=f"On {held_out.kind} sentences{read if record.model.causal else ''}",
        orientation=orientation,
        source=f"{sentences} {'held back from' if held_out.from_training else 'of'} {name}",
        own=own,
        untrained=held_out.default("random-weights"),
        position=held_out.default("position"),
        rows={
            row: score
            for (pooling, control), row in _ROWS.items()
            if (score := held_out.find(pooling, DEFAULT_DECODER, control))
        },
        treebanks=[
            OneTreebank(treebank, score, part.default("random-weights"), part.default("position"))
            for treebank, part in sorted(parts.items())
            if (score := part.default())
        ],
        cautions=_cautions(orientation, held_out, record),
        findings=[*_gains(held_out), *tags_and_doubts(own)],
    )


def _title(treebank: ScoredTreebank) -> str:
    return f"{language_name(treebank.language)} ({treebank.name})" if treebank.language else treebank.name


def _gains(held_out: HeldOut) -> list[str]:
    """What refining adds says something of the model only as far as random weights do not get it too."""

    def gain(control: ControlName | None) -> str | None:
        refined, joint = (held_out.find(pooling, DEFAULT_DECODER, control) for pooling in ("refined", "joint"))
        return f"{refined.uas - joint.uas:+z.1f}".replace("-", "−") if refined and joint else None

    if not (own := gain(None)):
        return []
    untrained = f", and by {control} on random weights" if (control := gain("random-weights")) else ""
    return [f"From joint to refined pooling, UAS changes by {own} points{untrained}."]


def _cautions(orientation: OrientationName, held_out: HeldOut, record: ProbeRecord) -> list[str]:
    said = list(hidden_scores_notes(orientation, causal=record.model.causal))
    if held_out.from_training:
        said.append("These sentences were scored before they joined the probe, and come from its own treebank.")
    total = record.treebank.sentences
    if not record.controls or not held_out.default("random-weights"):
        said.append("The random-weights control was not run, so what an untrained model gives is not known.")
    elif (fitted := record.controls.random_weights_sentences) < _ENOUGH_FOR_CONTROL * total:
        said.append(f"Random weights were fitted on {fitted:,} of the probe’s {total:,} sentences, so they may be low.")
    return said
