"""From the checkpoints' measurements to one result, in training order."""

from collections import Counter
from collections.abc import Mapping, Sequence

from ipbp_core.analysis.criteria import (
    common_labels,
)
from ipbp_core.errors import listed
from ipbp_core.export.tables import figure
from ipbp_core.names import DEFAULT_DECODER
from ipbp_core.record import Accuracy, Fitted, ProbeRecord, package_version
from ipbp_core.sweeps.folder import Listed
from ipbp_core.sweeps.measurement import Measurement, Peak
from ipbp_core.sweeps.result import ControlledAccuracy, LabelCourse, StepAccuracy, Sweep, SweepRow

_UNNUMBERED = (
    "Not every checkpoint has a step of its own in one series, so they are numbered from 1: revisions in the order "
    "that was given, and folders in that of their names. To name a revision's step, write it as in main=143000."
)
_CHOSEN_BY_EACH_FIT = ("pieces", "scores", "precision")


def assemble(
    sweep_id: str,
    subject: str,
    planned: Sequence[Listed],
    measurements: Mapping[str, Measurement],
    failures: Mapping[str, str],
    input_notes: Sequence[str],
) -> Sweep:
    """There must be at least one measurement."""
    own_steps = _own_steps(planned)
    steps = own_steps or {each.name: place for place, each in enumerate(planned, 1)}
    ordered = [each for each in sorted(planned, key=lambda each: steps[each.name]) if each.name in measurements]
    unlike = _unlike_the_rest({each.name: measurements[each.name].record for each in ordered})
    kept = [each for each in ordered if each.name not in unlike]
    found = [measurements[each.name] for each in kept]
    rows = [_row(each, steps[each.name], measurements[each.name]) for each in kept]
    notes = [] if own_steps else [_UNNUMBERED]
    notes += [*input_notes, *_repeated({each.name: measurements[each.name] for each in kept})]
    notes += [*_mixed_settings(rows), *(note for each in found for note in each.notes)]
    notes += [
        f"The row of {each.name} is an earlier one, because it could not be measured again: {failures[each.name]}"
        for each in kept
        if each.name in failures
    ]
    record = found[0].record
    assert record.held_out
    notes += record.held_out.notes
    causes = {name: cause for name, cause in failures.items() if name not in measurements} | unlike
    return Sweep(
        package_version=package_version(),
        id=sweep_id,
        subject=subject,
        steps="training steps" if own_steps else "places in the list",
        train=record.treebank,
        held_out=record.held_out.treebank,
        from_training=record.held_out.from_training,
        seen=record.held_out.seen,
        licence=record.licence,
        credit=record.credit,
        labels=record.labels,
        common_labels=common_labels(record),
        rows=tuple(rows),
        courses=tuple(_course(peaks, rows) for peaks in zip(*(each.peaks for each in found), strict=True)),
        failures={each.name: causes[each.name] for each in planned if each.name in causes},
        summary=_summary(rows),
        notes=tuple(notes),
    )


def _own_steps(planned: Sequence[Listed]) -> dict[str, int] | None:
    steps = {each.name: each.step for each in planned if each.step is not None}
    stages = {each.stage for each in planned if each.stage}
    return steps if len(set(steps.values())) == len(planned) and len(stages) <= 1 else None


def _unlike_the_rest(records: Mapping[str, ProbeRecord]) -> dict[str, str]:
    """A row belongs in the table only if it has the heads and the sentences that most others have."""
    shapes = {name: _shape(record) for name, record in records.items()}
    usual_shape = Counter(shapes.values()).most_common(1)[0][0]
    causes = {
        name: f"It is {shape}, and the other checkpoints are {usual_shape}."
        for name, shape in shapes.items()
        if shape != usual_shape
    }
    sentences = {name: _sentences(record) for name, record in records.items() if name not in causes}
    usual_sentences = Counter(sentences.values()).most_common(1)[0][0]
    return causes | {
        name: "Its tokenizer or its length limit lets other sentences through than those of the other checkpoints."
        for name, checksums in sentences.items()
        if checksums != usual_sentences
    }


def _shape(record: ProbeRecord) -> str:
    model = record.model
    kind = "causal" if model.causal else "not causal"
    if model.layers < model.total_layers:
        kind += f", attending in layers {', '.join(map(str, model.layer_numbers))}"
    return f"{model.architecture} with {model.layers} layers of {model.heads} heads ({kind})"


def _sentences(record: ProbeRecord) -> tuple[str, str]:
    assert record.held_out
    return record.treebank.checksum, record.held_out.treebank.checksum


def _row(planned: Listed, step: int, measurement: Measurement) -> SweepRow:
    record = measurement.record
    return SweepRow(
        **dict(_scores(record.under("original"))),
        model=planned.model,
        checkpoint=planned.name,
        step=step,
        loaded=record.model,
        settings=record.settings,
        visible=_scores(record.visible) if record.visible else None,
        pairs=measurement.pairs,
    )


def _scores(fitted: Fitted) -> ControlledAccuracy:
    held_out = fitted.held_out
    assert held_out
    names = dict.fromkeys(score.control for score in held_out.scores)
    found = {name: _accuracy(held_out.find("joint", DEFAULT_DECODER, name)) for name in names}
    return ControlledAccuracy(**dict(found[None]), controls={name: found[name] for name in names if name})


def _accuracy(accuracy: Accuracy | None) -> StepAccuracy:
    return StepAccuracy.model_validate(accuracy, from_attributes=True)


def _mixed_settings(rows: Sequence[SweepRow]) -> list[str]:
    """Under `auto`, each fit makes its own choice, and a jump in a curve could be nothing but that."""
    notes = []
    for setting in _CHOSEN_BY_EACH_FIT:
        first = getattr(rows[0].settings, setting)
        if others := [row.checkpoint for row in rows if getattr(row.settings, setting) != first]:
            notes.append(
                f"The setting `{setting}` came out as {first} for {rows[0].checkpoint}, but not for "
                f"{', '.join(others)}. Name one value for all, in a new sweep, before you compare them."
            )
    return notes


def _repeated(measurements: Mapping[str, Measurement]) -> list[str]:
    """Only equal figures count, since neighbouring steps late in a run can be very close."""
    alike: dict[object, list[str]] = {}
    for name, each in measurements.items():
        alike.setdefault((each.record.model.fingerprint, each.peaks), []).append(name)
    return [
        f"{listed(names)} give exactly the same attention scores, so they seem to have the "
        "same weights. Check whether one was saved or published in place of another."
        for names in alike.values()
        if len(names) > 1
    ]


def _course(peaks: Sequence[Peak], rows: Sequence[SweepRow]) -> LabelCourse:
    last = peaks[-1]
    half_step = None
    if last.bits > (last.noise_floor or 0):
        half_step = next(row.step for row, peak in zip(rows, peaks, strict=True) if peak.bits >= last.bits / 2)
    return LabelCourse(
        label=last.label,
        measure=last.measure,
        orientation=last.orientation,
        bits=tuple(peak.bits for peak in peaks),
        errors=tuple(peak.error for peak in peaks if peak.error is not None) or None,
        heads=tuple(peak.head for peak in peaks),
        directions=tuple(peak.direction for peak in peaks if peak.direction) or None,
        coverage=last.coverage,
        noise_floor=tuple(peak.noise_floor for peak in peaks),
        half_step=half_step,
    )


def _summary(rows: Sequence[SweepRow]) -> str:
    visible = {row.checkpoint: row.visible for row in rows if row.visible}
    original = _course_of_uas({row.checkpoint: row for row in rows})
    if not visible:
        return original
    return f"From visible scores, {_course_of_uas(visible)} With hidden scores too, as in the paper, {original}"


def _course_of_uas(scores: Mapping[str, StepAccuracy]) -> str:
    names = list(scores)
    first = scores[names[0]]
    last = scores[names[-1]]
    if len(names) == 1:
        return f"UAS is {figure(first.uas)} at {names[0]}, the only checkpoint that has been measured."
    told = f"UAS is {figure(first.uas)} at {names[0]} and {figure(last.uas)} at {names[-1]}"
    if first.uas_interval and last.uas_interval:
        apart = first.uas_interval[1] < last.uas_interval[0] or last.uas_interval[1] < first.uas_interval[0]
        told += f", and their 95% intervals {'do not overlap' if apart else 'overlap'}"
    best = max(names, key=lambda name: scores[name].uas)
    if scores[best].uas > max(first.uas, last.uas):
        return f"{told}. It is highest at {best}, with {figure(scores[best].uas)}."
    return f"{told}."
