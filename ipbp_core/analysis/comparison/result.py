"""What a comparison found, with its tables, its report and its figure."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from pydantic import computed_field

from ipbp_core.analysis.comparison.differences import HeadComparison
from ipbp_core.analysis.heads import RankedHead
from ipbp_core.analysis.use import Table
from ipbp_core.export.charts import draw_heatmap
from ipbp_core.export.svg import INK, MARGIN, Drawing, small_text, small_width, to_svg
from ipbp_core.export.tables import csv_table, figure, markdown_table, markdown_text
from ipbp_core.frozen import Frozen
from ipbp_core.model_record import ModelRecord
from ipbp_core.names import (
    CellDirection,
    ComparedMeasure,
    MapOrientation,
    OrientationName,
    PoolingName,
)
from ipbp_core.options import ComparedTable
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
