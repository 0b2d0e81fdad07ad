"""Tables as Markdown and CSV, in which a user's text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

_MARKUP = re.compile(r"[\\`*_\[\]<>|&#~$]")


def figure(
    value: float | None, interval: Sequence[float] | None = None, digits: int = 1, *, signed: bool = False
) -> str:
    def written(number: float) -> str:
        return f"{number:{'+' if signed else ''}z.{digits}f}".replace("-", "−")

    if value is None:
        return "–"
    return written(value) + (f" ({written(interval[0])} to {written(interval[1])})" if interval else "")


def markdown_text(text: object) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(str(text).split()))


def markdown_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(markdown_text, row))} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def csv_table(rows: Iterable[Mapping[str, Any]]) -> str:
    """An interval takes two columns. Text that a spreadsheet would run as a formula gets an apostrophe."""
    flat = [dict(cell for name, value in row.items() for cell in _cells(name, value)) for row in rows]
    stream = io.StringIO()
    writer = csv.DictWriter(stream, list(flat[0]) if flat else [], lineterminator="\n")
    writer.writeheader()
    writer.writerows(flat)
    return stream.getvalue()


def _cells(name: str, value: Any) -> list[tuple[str, Any]]:
    if name.endswith("interval"):
        stem = name.removesuffix("interval")
        return list(zip((f"{stem}low", f"{stem}high"), value or (None, None), strict=True))
    if isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value):
        value = f"'{value}"
    return [(name, value)]
