"""Two or more probes side by side, of any architectures."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import Any, Self

import numpy as np
from pydantic import computed_field

from ipbp_core.analysis.differences import UNLIKE, HeadComparison, compare_heads, kinship
from ipbp_core.analysis.head_profile import caveats
from ipbp_core.analysis.heads import MutualInformation, RankedHead, mutual_information
from ipbp_core.analysis.use import Table
from ipbp_core.errors import InputError, counted, listed
from ipbp_core.estimation.estimates import ProbeData
from ipbp_core.export.charts import draw_heatmap
from ipbp_core.export.svg import INK, MARGIN, Drawing, small_text, small_width, to_svg
from ipbp_core.export.tables import csv_table, figure, markdown_table, markdown_text
from ipbp_core.frozen import Frozen
from ipbp_core.model_record import ModelRecord
from ipbp_core.names import (
    DEFAULT_DECODER,
    LOOKING,
    RARE_BELOW,
    CellDirection,
    ComparedMeasure,
    MapOrientation,
    OrientationName,
    PoolingName,
)
from ipbp_core.options import ComparedTable, CompareOptions
from ipbp_core.pooling.method import Method
from ipbp_core.record import Accuracy, HeldOut, ProbeRecord, Slice
from ipbp_core.tabular import Rows, Tabular

_ARROWS = {"original": "▲", "transposed": "▼", None: ""}
_TITLE_HEIGHT = 14


class ComparedAccuracy(Frozen):
    """Percent of words with the right governor, and with the right label too. The intervals are 95%."""

    uas: float
    uas_interval: tuple[float, float] | None
    las: float | None
    las_interval: tuple[float, float] | None
    sentences: int


class ComparedProbe(Frozen):
    id: str
    name: str
    """Its id, with a number after it if an earlier probe has the same."""
    model: ModelRecord
    values: Table
    """Its map, as `[label][layer][head]`."""
    errors: Table | None
    directions: list[list[list[CellDirection]]] | None
    """Which way each cell's head looks. Null unless the map's orientation is `either`."""
    best: list[list[RankedHead]]
    """For each label, the ten heads with the most information, the best first."""
    ties: tuple[int, ...] | None
    """For each label, how many other heads the best one does not lead beyond their paired 95% error."""
    accuracy: ComparedAccuracy | None
    control: ComparedAccuracy | None
    """The accuracy of a probe of the same model with random weights."""
    reasons: dict[str, str]
    """Why `errors`, `accuracy` or `control` is null, and why it has no `differences` from any earlier probe."""


class DepthProfile(Frozen):
    depths: tuple[float, ...]
    """Each attending layer's middle, as a share of the model's depth."""
    best: list[list[float]]
    """`[label][layer]`: the layer's best head."""


class LabelAccuracy(Frozen):
    """Percent for each probe in turn, as its fit scored it. `label` is null for all words together."""

    label: str | None
    words: tuple[int, ...]
    uas: tuple[float, ...]
    las: tuple[float | None, ...]


class Comparison(Frozen, Tabular):
    """`orientations`, `accuracy_orientations` and `depth` have an entry for each of the `probes`."""

    findings: tuple[str, ...]
    """The answer, in a few sentences."""
    probes: tuple[ComparedProbe, ...]
    measure: ComparedMeasure
    unit: str
    orientations: tuple[MapOrientation, ...]
    """Of each probe's map."""
    pooling: PoolingName
    accuracy_orientations: tuple[OrientationName, ...]
    """Of each probe's accuracy."""
    labels: tuple[str, ...]
    """Those that every probe has, rare ones apart."""
    common_labels: tuple[str, ...]
    """Those of them that are common in every probe, or all if none is. The findings, the report and the figure use
    only these."""
    differences: tuple[HeadComparison, ...]
    """Each probe against the earliest one whose model shares an origin with its own, if there is one."""
    depth: tuple[DepthProfile, ...]
    accuracy: tuple[LabelAccuracy, ...]
    """Empty unless every probe has scores."""
    notes: tuple[str, ...]
    """What else differs between the probes, and why anything is missing."""
    table: ComparedTable
    """The one that `to_csv` and `to_records` give."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def first(self) -> str:
        """The first probe's id."""
        return self.probes[0].id

    @computed_field  # type: ignore[prop-decorator]
    @property
    def second(self) -> str:
        """The second probe's id."""
        return self.probes[1].id

    @computed_field  # type: ignore[prop-decorator]
    @property
    def heads(self) -> HeadComparison | None:
        """The second probe against the first. Null unless their models share an origin."""
        return next((each for each in self.differences if each.probes == (0, 1)), None)

    def as_change(self) -> Self:
        """Its table is what changed: by head if the models share an origin, and otherwise by depth."""
        return self.model_copy(update={"table": "differences" if self.differences else "depth"})

    def to_svg(self) -> str:
        """Every probe's map on one scale, each under its accuracy, and then any differences by head."""
        rows = list(map(self.labels.index, self.common_labels))
        maps = [[probe.values[row] for row in rows] for probe in self.probes]
        high = max(float(np.max(each)) for each in maps)
        unit = self.unit.capitalize()
        titles = [f"{x.name} (orientation {read})" for x, read in zip(self.probes, self.orientations, strict=True)]
        drawings = []
        for probe, title, values in zip(self.probes, titles, maps, strict=True):
            control = f"untrained {_score(probe.control, 'las')}" if probe.control else "no untrained control"
            scores = f"LAS {_score(probe.accuracy, 'las')}, {control}"
            ways = [probe.directions[row] for row in rows] if probe.directions else None
            drawing = draw_heatmap(
                values, self.common_labels, unit, high=high, layer_numbers=probe.model.layer_numbers, directions=ways
            )
            drawings.append(_titled(drawing, f"{title}: {scores}"))
        for each in self.differences:
            first, second = each.probes
            drawing = draw_heatmap(
                each.difference,
                self.labels,
                f"Difference in {self.unit}",
                layer_numbers=self.probes[first].model.layer_numbers,
                difference=True,
            )
            drawings.append(_titled(drawing, f"{titles[second]} less {titles[first]}"))
        return to_svg(drawings, f"IPBP, measure {self.measure}, pooling {self.pooling}", self.notes)

    def to_csv(self) -> str:
        return csv_table(self._rows())

    def to_markdown(self) -> str:
        header, *rows = self.side_by_side()
        before, after = (list(map(markdown_text, each)) for each in (self.findings, (self.legend(), *self.notes)))
        return "\n\n".join([*before, markdown_table(header, rows), *after]) + "\n"

    def side_by_side(self) -> list[list[str]]:
        """The table as text, with a column for each probe. The first row is its header, and `legend` explains it."""
        probes = self.probes
        rows = [
            ["", *(x.name for x in probes)],
            ["Model", *(x.model.name for x in probes)],
            ["Layers × heads", *(f"{x.model.layers} × {x.model.heads}" for x in probes)],
            ["Orientation", *self.orientations],
        ]
        for metric in ("uas", "las"):
            rows.append([metric.upper(), *(_score(x.accuracy, metric) for x in probes)])
            rows.append([f"{metric.upper()}, untrained", *(_score(x.control, metric) for x in probes)])
        return rows + [[label, *(_best(x, self.labels.index(label)) for x in probes)] for label in self.common_labels]

    def legend(self) -> str:
        said = [
            f"Accuracy is in percent, under the pooling {self.pooling}.",
            f"A label's row has its best head as layer.head, and that head's {self.measure} information ({self.unit}).",
            "Brackets hold 95% intervals.",
        ]
        if any(x.best[0][0].direction for x in self.probes):
            said.append("A head with ▲ looks from the dependent to its governor, and one with ▼ the other way.")
        if any(any(x.ties or ()) for x in self.probes):
            said.append("Tied heads are within the error of the best one.")
        return " ".join(said)

    def _rows(self) -> Rows:
        tables = {"summary": self._summary, "maps": self._maps, "depth": self._depth, "differences": self._differences}
        return (row | {"measure": self.measure, "unit": self.unit} for row in tables[self.table]())

    def _summary(self) -> Iterator[dict[str, Any]]:
        for probe, read, scored in zip(self.probes, self.orientations, self.accuracy_orientations, strict=True):
            scores = {
                f"{prefix}{name}": getattr(score, name, None)
                for prefix, score in (("", probe.accuracy), ("untrained_", probe.control))
                for name in ComparedAccuracy.model_fields
            }
            for row, label in enumerate(self.labels):
                best = probe.best[row][0]
                yield (
                    {"probe": probe.name, "model": probe.model.name, "label": label}
                    | {name: getattr(best, name) for name in ("layer", "head", "direction", "value", "interval")}
                    | {"ties": probe.ties[row] if probe.ties else None, "orientation": read}
                    | scores
                    | {"pooling": self.pooling, "accuracy_orientation": scored}
                )

    def _maps(self) -> Iterator[dict[str, Any]]:
        for probe, read in zip(self.probes, self.orientations, strict=True):
            tables = {"value": probe.values, "standard_error": probe.errors, "direction": probe.directions}
            yield from ({"probe": probe.name} | cell | {"orientation": read} for cell in self._cells(probe, tables))

    def _differences(self) -> Iterator[dict[str, Any]]:
        for each in self.differences:
            first, second = each.probes
            tables = {name: getattr(each, name) for name in ("first", "second", "difference", "standard_error")}
            settings = {
                "first_probe": self.probes[first].name,
                "second_probe": self.probes[second].name,
                "first_orientation": self.orientations[first],
                "second_orientation": self.orientations[second],
            }
            cells = self._cells(self.probes[first], tables | {"direction": each.directions})
            yield from (cell | settings for cell in cells)

    def _cells(self, probe: ComparedProbe, tables: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        for row, layer, head in np.ndindex(np.shape(probe.values)):
            place = {"label": self.labels[row], "layer": probe.model.layer_numbers[layer], "head": head}
            yield place | {name: table and table[row][layer][head] for name, table in tables.items()}

    def _depth(self) -> Iterator[dict[str, Any]]:
        return (
            {"probe": probe.name, "label": label, "layer": layer, "depth": depth, "best": best, "orientation": read}
            for probe, profile, read in zip(self.probes, self.depth, self.orientations, strict=True)
            for label, row in zip(self.labels, profile.best, strict=True)
            for layer, depth, best in zip(probe.model.layer_numbers, profile.depths, row, strict=True)
        )

    def _notes(self) -> tuple[str, ...]:
        return (*self.findings, *self.notes)

    def _picture(self) -> str:
        return self.to_svg()


def _score(score: ComparedAccuracy | None, metric: str) -> str:
    return figure(getattr(score, metric, None), getattr(score, f"{metric}_interval", None))


def _best(probe: ComparedProbe, row: int) -> str:
    best = probe.best[row][0]
    ties = f", {probe.ties[row]} tied" if probe.ties and probe.ties[row] else ""
    return f"{best.layer}.{best.head}{_ARROWS[best.direction]} {figure(best.value, best.interval, 2)}{ties}"


def _titled(drawing: Drawing, title: str) -> Drawing:
    heading = f'<g font-weight="bold">{small_text(MARGIN, MARGIN + 4, title, "start", INK)}</g>'
    return Drawing(
        f'{heading}<g transform="translate(0 {_TITLE_HEIGHT})">{drawing.body}</g>',
        max(drawing.width, small_width(title) + 2 * MARGIN),
        drawing.height + _TITLE_HEIGHT,
    )


def compare(given: Sequence[tuple[str, ProbeData]], options: CompareOptions) -> Comparison:
    """Each probe comes with its id. It is read under its own default orientation, unless one is named for all."""
    if len(given) < 2:
        raise InputError(f"A comparison needs two or more probes, and this has {len(given)}. Name another.")
    probes: dict[str, ProbeData] = {}
    for probe_id, data in given:
        names = (f"{probe_id} ({number})" if number > 1 else probe_id for number in count(1))
        probes[next(name for name in names if name not in probes)] = data
    records = {name: data.record for name, data in probes.items()}
    maps = {name: _map_of(name, data, options) for name, data in probes.items()}
    labels = _shared_labels(records, maps.values())
    uncommon = {label for record in records.values() for label in caveats(record)}
    common = [label for label in labels if label not in uncommon] or labels

    differences, withheld = _by_head(probes, maps, labels, options.measure)
    if options.table == "differences" and not differences:
        raise InputError(
            f"There is no table of differences. {' '.join(dict.fromkeys(withheld.values()))} Choose the table summary."
        )
    scored = {name: _scored_under(record, options) for name, record in records.items()}
    held_out = {name: None if x == "transposed" else records[name].under(x).held_out for name, x in scored.items()}
    compared = [
        _compared(probe_id, name, data, maps[name], labels, held_out[name], options.pooling, withheld.get(name))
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
        pooling=options.pooling,
        accuracy_orientations=tuple(scored.values()),
        labels=tuple(labels),
        common_labels=tuple(common),
        differences=tuple(differences),
        depth=tuple(map(_profile, compared)),
        accuracy=_by_label([x.find(options.pooling, DEFAULT_DECODER) if x else None for x in held_out.values()]),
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


def _scored_under(record: ProbeRecord, options: CompareOptions) -> OrientationName:
    """A fit scores nothing under `transposed`, and `either` is no way to read a tree."""
    chosen = options.orientation
    return chosen if chosen and chosen != "either" else Method(options.pooling).orientation_for(record)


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
