"""What every result offers a notebook: tidy records, and a view of itself that has a bounded size."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from itertools import islice
from typing import Any

from ipbp_core.head_ids import Head

Rows = Iterable[Mapping[str, Any]]

_SHOWN_ROWS = 40
_SHOWN_NOTES = 12
_LONGEST_CELL = 80
_LONGEST_NOTE = 500
_LONGEST_VIEW = 2_000_000


class Tabular(ABC):
    """A subclass gives its rows. Jupyter shows its picture or report if it has one, and otherwise its first rows."""

    @abstractmethod
    def _rows(self) -> Rows:
        """One observation each, all with the same names. A CSV export is made from the same rows."""

    def _notes(self) -> Sequence[str]:
        """Sentences to show above the rows."""
        return ()

    def _picture(self) -> str | None:
        """As SVG."""
        return None

    def _report(self) -> str | None:
        """As Markdown."""
        return None

    def to_records(self) -> list[dict[str, Any]]:
        """Flat rows of numbers, text and None, which `pandas.DataFrame` takes as they are."""
        return list(map(_record, self._rows()))

    def _repr_svg_(self) -> str | None:
        return _unless_large(self._picture())

    def _repr_markdown_(self) -> str | None:
        return _unless_large(self._report())

    def _repr_html_(self) -> str | None:
        # Jupyter prefers HTML to both of the others, so there is none where either can be shown.
        if self._repr_svg_() or self._repr_markdown_():
            return None
        rows = iter(self._rows())
        shown = list(map(_record, islice(rows, _SHOWN_ROWS)))
        parts = [f"<p>{_text(note, _LONGEST_NOTE)}</p>" for note in self._notes()[:_SHOWN_NOTES]]
        parts.append(_html_table(shown) if shown else "<p>There are no rows.</p>")
        if more := sum(1 for _ in rows):
            parts.append(f"<p>These are the first {len(shown)} of {len(shown) + more:,} rows of to_records().</p>")
        # These classes keep MathJax from reading the text between two dollar signs as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def split_intervals(row: Mapping[str, Any]) -> dict[str, Any]:
    """An interval takes two columns, so that `uas_interval` becomes `uas_low` and `uas_high`."""
    cells = {}
    for name, value in row.items():
        if name.endswith("interval"):
            stem = name.removesuffix("interval")
            cells[f"{stem}low"], cells[f"{stem}high"] = value or (None, None)
        else:
            cells[name] = value
    return cells


def _record(row: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _flat(value) for name, value in split_intervals(row).items()}


def _flat(value: Any) -> Any:
    """Heads are written as the arguments `heads` and `off` take them. Words have spaces between them."""
    if isinstance(value, Head):
        return str(value)
    if isinstance(value, tuple):
        separator = "," if all(isinstance(each, Head) for each in value) else " "
        return separator.join(map(str, value))
    return value


def _unless_large(view: str | None) -> str | None:
    return view if view and len(view) <= _LONGEST_VIEW else None


def _html_table(records: Sequence[Mapping[str, Any]]) -> str:
    header = "".join(f"<th>{_text(name)}</th>" for name in records[0])
    lines = ["".join(f"<td>{_text(value)}</td>" for value in record.values()) for record in records]
    body = "".join(f"<tr>{line}</tr>" for line in lines)
    return f"<table><thead><tr>{header}</tr></thead><tbody>{body}</tbody></table>"


def _text(value: Any, longest: int = _LONGEST_CELL) -> str:
    if value is None:
        return "–"
    written = f"{value:.4g}" if isinstance(value, float) else str(value)
    return escape(written if len(written) <= longest else f"{written[: longest - 1]}…")
