"""Tables as Markdown and CSV, in which a user's text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

from ipbp_core.tabular import Rows, split_intervals

_MARKUP = re.compile(r"[\\`*_\[\]<>|&#~$]")


def figure(
    value: float | None, interval: Sequence[float] | None = None, digits: int = 1, *, signed: bool = False
) -> str:
    def written(number: float) -> str:
        return f"{number:{'+' if signed else ''}z.{digits}f}".replace("-", "−")

    if value is None:
        return "–"
    return written(value) + (f" ({written(interval[0])} to {written(interval[1])})" if interval else "")


def p_value(p: float | None) -> str:
    return "p < 0.001" if p is not None and p < 0.001 else f"p = {figure(p, digits=3)}"


def markdown_text(text: object) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(str(text).split()))


def markdown_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(markdown_text, row))} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def csv_table(rows: Rows) -> str:
    """An interval takes two columns. Text that a spreadsheet would run as a formula gets an apostrophe."""
    flat = [{name: _cell(value) for name, value in split_intervals(row).items()} for row in rows]
    stream = io.StringIO()
    writer = csv.DictWriter(stream, list(flat[0]) if flat else [], lineterminator="\n")
    writer.writeheader()
    writer.writerows(flat)
    return stream.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, tuple):  # in brackets, so that a spreadsheet does not read the lone head 0.10 as 0.1
        return f"[{' '.join(map(str, value))}]"
    if isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value):
        return f"'{value}"
    return value
