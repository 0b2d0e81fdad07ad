"""From the probes to one comparison, with its findings and its notes in words."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np

from ipbp_core.analysis.comparison.differences import UNLIKE, HeadComparison, compare_heads, kinship
from ipbp_core.analysis.comparison.result import (
    ComparedAccuracy,
    ComparedProbe,
    Comparison,
    DepthProfile,
    LabelAccuracy,
)
from ipbp_core.analysis.criteria import caveats
from ipbp_core.analysis.heads import MutualInformation, mutual_information
from ipbp_core.errors import InputError, counted, listed
from ipbp_core.export.tables import figure
from ipbp_core.names import (
    DEFAULT_DECODER,
    LOOKING,
    RARE_BELOW,
    ComparedMeasure,
    MapOrientation,
    OrientationName,
    PoolingName,
)
from ipbp_core.options import CompareOptions
from ipbp_core.pooling.method import Method
from ipbp_core.record import Accuracy, HeldOut, ProbeRecord, Slice
from ipbp_core.tables.probe_data import ProbeData


def compare(given: Sequence[tuple[str, ProbeData]], options: CompareOptions) -> Comparison:
    """Each probe comes with its id. It is read under its own default orientation, unless one is named for all."""
    if len(given) < 2:
        raise InputError(f"A comparison needs two or more probes, and this has {len(given)}. Name another.")
    probes: dict[str, ProbeData] = {}
    for probe_id, data in given:
        names = (f"{probe_id} ({number})" if number > 1 else probe_id for number in count(1))
        probes[next(name for name in names if name not in probes)] = data
    records = {name: data.record for name, data in probes.items()}
    pooling = options.pooling or ("refined" if all(x.pooling == "refined" for x in records.values()) else "joint")
    maps = {name: _map_of(name, data, options) for name, data in probes.items()}
    labels = _shared_labels(records, maps.values())
    uncommon = {label for record in records.values() for label in caveats(record)}
    common = [label for label in labels if label not in uncommon] or labels

    differences, withheld = _by_head(probes, maps, labels, options.measure)
    if options.table == "differences" and not differences:
        raise InputError(
            f"There is no table of differences. {' '.join(dict.fromkeys(withheld.values()))} Choose the table summary."
        )
    scored = {name: _scored_under(record, pooling, options.orientation) for name, record in records.items()}
    held_out = {name: None if x == "transposed" else records[name].under(x).held_out for name, x in scored.items()}
    compared = [
        _compared(probe_id, name, data, maps[name], labels, held_out[name], pooling, withheld.get(name))
        for (probe_id, data), name in zip(given, probes, strict=True)
    ]
    first = next(iter(maps.values()))
    return Comparison(
        findings=(
            *_on_accuracy(compared, list(held_out.values())),
            _on_best_heads(compared, [labels.index(label) for label in common]),
            *(_on_change(each, compared) for each in differences),
        ),
        probes=tuple(compared),
        measure=options.measure,
        unit=first.unit,
        orientations=tuple(each.orientation for each in maps.values()),
        pooling=pooling,
        accuracy_orientations=tuple(scored.values()),
        labels=tuple(labels),
        common_labels=tuple(common),
        differences=tuple(differences),
        depth=tuple(map(_profile, compared)),
        accuracy=_by_label([x.find(pooling, DEFAULT_DECODER) if x else None for x in held_out.values()]),
        notes=(
            *_on_fits(probes, maps, held_out, compared),
            *_on_each(records, maps, scored, held_out, compared, common),
            *dict.fromkeys(withheld.values()),
        ),
        table=options.table or "summary",
    )


def _map_of(name: str, data: ProbeData, options: CompareOptions) -> MutualInformation:
    try:
        return mutual_information(name, data, options.measure, options.orientation, normalized=True)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _shared_labels(records: Mapping[str, ProbeRecord], maps: Iterable[MutualInformation]) -> list[str]:
    usable = [
        set(record.label_names) - {*found.rare, *found.reasons}
        for record, found in zip(records.values(), maps, strict=True)
    ]
    labels = [label for label in next(iter(records.values())).label_names if all(label in own for own in usable)]
    if not labels:
        raise InputError(
            f"{listed(records)} share no label that has {RARE_BELOW} examples in each, so nothing compares. "
            "Fit them on the same treebank, or on more sentences."
        )
    return labels


def _by_head(
    probes: Mapping[str, ProbeData], maps: Mapping[str, MutualInformation], labels: list[str], measure: ComparedMeasure
) -> tuple[list[HeadComparison], dict[str, str]]:
    """The differences, and for each later probe that has none, why not."""
    names = list(probes)
    differences, withheld = [], {}
    for second, name in enumerate(names[1:], 1):
        refused: dict[str, list[str]] = {}
        for first, earlier in enumerate(names[:second]):
            shared, reason = kinship(probes[earlier], probes[name], labels)
            if shared:
                both = {each: probes[each] for each in (earlier, name)}
                read = [maps[each].orientation for each in both]
                differences.append(compare_heads((first, second), both, read, measure, labels, reason))
                break
            refused.setdefault(reason, []).append(earlier)
        else:
            said = (
                f"The heads of {name} are not paired with those of {listed(others, 'or')}, because {reason}."
                for reason, others in refused.items()
                if reason != UNLIKE
            )
            withheld[name] = " ".join(said) or f"There are no differences by head where {UNLIKE}."
    return differences, withheld


def _scored_under(record: ProbeRecord, pooling: PoolingName, chosen: MapOrientation | None) -> OrientationName:
    """A fit scores nothing under `transposed`, and `either` is no way to read a tree."""
    return chosen if chosen and chosen != "either" else Method(pooling).orientation_for(record)


def _compared(
    probe_id: str,
    name: str,
    data: ProbeData,
    found: MutualInformation,
    labels: list[str],
    held_out: HeldOut | None,
    pooling: PoolingName,
    withheld: str | None,
) -> ComparedProbe:
    rows = list(map(found.labels.index, labels))
    accuracy = held_out.find(pooling, DEFAULT_DECODER) if held_out else None
    control = held_out.find(pooling, DEFAULT_DECODER, "random-weights") if held_out else None
    reasons = {
        "errors": found.reasons.get("errors"),
        "accuracy": None if accuracy else "There are no held-out scores in this orientation.",
        "control": None if control else "There are no scores of an untrained control for this pooling and orientation.",
        "differences": withheld,
    }

    def table(values: Sequence[Any]) -> Any:
        return np.round([values[row] for row in rows], 6).tolist()

    def attachment(score: Accuracy | None) -> ComparedAccuracy | None:
        return (
            ComparedAccuracy(**{each: getattr(score, each) for each in ComparedAccuracy.model_fields})
            if score
            else None
        )

    return ComparedProbe(
        id=probe_id,
        name=name,
        model=data.record.model,
        values=table(found.values),
        errors=table(found.errors) if found.errors else None,
        directions=[found.directions[row] for row in rows]
        if found.directions and found.orientation == "either"
        else None,
        best=[found.best[row] for row in rows],
        ties=tuple(found.ties[row] or 0 for row in rows) if found.ties else None,
        accuracy=attachment(accuracy),
        control=attachment(control),
        reasons={part: reason for part, reason in reasons.items() if reason},
    )


def _profile(probe: ComparedProbe) -> DepthProfile:
    depths = tuple(round((layer + 0.5) / probe.model.total_layers, 4) for layer in probe.model.layer_numbers)
    return DepthProfile(depths=depths, best=np.max(probe.values, 2).tolist())


def _by_label(found: Sequence[Accuracy | None]) -> tuple[LabelAccuracy, ...]:
    scores = [each for each in found if each]
    if len(scores) < len(found):
        return ()
    slices = [{row.name: row for row in each.by_label} for each in scores]
    shared: dict[str | None, Sequence[Accuracy | Slice]] = {None: scores}
    shared |= {label: [own[label] for own in slices] for label in slices[0] if all(label in own for own in slices)}
    return tuple(
        LabelAccuracy(label=label, **{name: tuple(getattr(x, name) for x in rows) for name in ("words", "uas", "las")})
        for label, rows in shared.items()
    )


def _on_accuracy(probes: Sequence[ComparedProbe], held_out: Sequence[HeldOut | None]) -> list[str]:
    """Only the largest set of probes that were scored on the same unseen sentences is ranked."""
    scores = {x.name: x.accuracy for x in probes if x.accuracy}
    if not scores:
        return []
    by_sentences: dict[str, list[str]] = {}
    for probe, scored in zip(probes, held_out, strict=True):
        if probe.accuracy and scored and not scored.seen:
            by_sentences.setdefault(scored.treebank.checksum, []).append(probe.name)
    largest: list[str] = max(by_sentences.values(), key=len, default=[])
    ranked = sorted(largest, key=lambda name: -(scores[name].las or 0))
    shares = listed(
        f"{figure(x.accuracy.las)}% for {x.name}" + (f" ({figure(x.control.las)}% untrained)" if x.control else "")
        for x in probes
        if x.accuracy
    )
    said = f"The share of words that get the right governor and label is {shares}."
    if len(ranked) < 2:
        return [f"These probes cannot be ranked, since they were not scored on the same unseen sentences. {said}"]
    intervals = [scores[name].las_interval or (0, 100) for name in ranked]
    leaders = [name for name, (_, high) in zip(ranked, intervals, strict=True) if high >= intervals[0][0]]
    how = "best" if len(leaders) == 1 else "best, and about equally well,"
    verdict = f"Trees are read {'about equally well' if leaders == ranked else how} from {listed(leaders)}."
    if apart := [x.name for x in probes if x.name not in ranked]:
        verdict += f" This leaves out {listed(apart)}, with no scores on the same unseen sentences."
    return [verdict, said]


def _on_best_heads(probes: Sequence[ComparedProbe], rows: Sequence[int]) -> str:
    means = [float(np.mean([np.max(probe.values[row]) for row in rows])) for probe in probes]
    ranked = sorted(zip(means, probes, strict=True), key=lambda each: -each[0])
    shares = listed(f"{mean:.0%} in {probe.name}" for mean, probe in ranked)
    return (
        "A label's best single head removes this much of the uncertainty about it, as the mean over "
        f"{counted(len(rows), 'label')}: {shares}."
    )


def _on_change(heads: HeadComparison, probes: Sequence[ComparedProbe]) -> str:
    first, second = (probes[each].name for each in heads.probes)
    said = f"The heads of {second} are paired with those of {first}, because {heads.origin}."
    most = next((each for each in heads.moved if each.beyond_noise), heads.moved[0])
    cells = f"{np.size(heads.difference):,} values"
    if not most.difference:
        return f"{said} None of them moved."
    if heads.beyond_noise == 0:
        return f"{said} None of their {cells} moved beyond noise."
    change = f"in head {most.layer}.{most.head} for {most.label}, from {most.first:.3f} to {most.second:.3f}"
    if heads.beyond_noise is None:
        return f"{said} The largest change is {change}, but without errors it cannot be told from noise."
    example = f", most of all {change}" if most.beyond_noise else ""
    return f"{said} Of their {cells}, {heads.beyond_noise:,} moved beyond noise{example}."


def _on_fits(
    probes: Mapping[str, ProbeData],
    maps: Mapping[str, MutualInformation],
    held_out: Mapping[str, HeldOut | None],
    compared: Sequence[ComparedProbe],
) -> list[str]:
    """What differs between the probes, apart from their models."""
    records = [data.record for data in probes.values()]
    fits = {(data.record.model, data.checksum, maps[name].orientation) for name, data in probes.items()}
    settings = {
        "pieces": "how they pool pieces",
        "scores": "centring",
        "subtypes": "subtypes",
        "precision": "precision",
    }
    differing = [said for name, said in settings.items() if len({getattr(x.settings, name) for x in records}) > 1]
    read: dict[MapOrientation, list[str]] = {}
    for name, found in maps.items():
        read.setdefault(found.orientation, []).append(name)
    orientations = "; ".join(f"in {listed(names)}, {LOOKING[orientation]}" for orientation, names in read.items())
    notes = {
        "This compares a probe with itself, or with a copy of itself, so every difference between the two is zero.": (
            len(fits) < len(probes)
        ),
        "The probes were fitted on different sentences, so a difference need not come from the models.": (
            len({x.treebank.checksum for x in records}) > 1
        ),
        "Accuracy was scored on different sentences.": len({x.treebank.checksum for x in held_out.values() if x}) > 1,
        f"The fits differ in {listed(differing or [''])}.": differing,
        f"The maps read heads in different ways: {orientations}.": len(read) > 1,
        "Only the maps that have errors are corrected for bias, so the others run a little higher.": (
            len({x.errors is None for x in compared}) > 1
        ),
    }
    return [note for note, applies in notes.items() if applies]


def _on_each(
    records: Mapping[str, ProbeRecord],
    maps: Mapping[str, MutualInformation],
    scored: Mapping[str, OrientationName],
    held_out: Mapping[str, HeldOut | None],
    compared: Sequence[ComparedProbe],
    common: Sequence[str],
) -> list[str]:
    """A note that holds for several probes is given once, after their names."""
    whose: dict[str, list[str]] = {}
    for probe in compared:
        record, found, scores = records[probe.name], maps[probe.name], held_out[probe.name]
        notes = [*found.notes, probe.reasons.get("errors"), probe.reasons.get("accuracy", probe.reasons.get("control"))]
        notes += [caution for about, caution in found.cautions.items() if about in ("errors", *common)]
        if scored[probe.name] != found.orientation:
            notes += [f"{note} This holds for accuracy." for note in record.notes_on(scored[probe.name])]
        if scores and scores.seen:
            notes.append("Its accuracy is on sentences seen in its fit, so it is too high.")
        if probe.control and record.controls and record.controls.random_weights_sentences < record.treebank.sentences:
            sentences = counted(record.controls.random_weights_sentences, "sentence")
            notes.append(f"The untrained control was fitted on only {sentences}, so it errs low.")
        for note in filter(None, notes):
            whose.setdefault(note, []).append(probe.name)
    return [f"{listed(names)}: {note}" for note, names in whose.items()]
