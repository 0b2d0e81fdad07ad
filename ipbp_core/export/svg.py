"""An SVG document of drawings, in which a user's text stays text."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

INK, MUTED = "#1c2430", "#5d6878"
MARGIN = 16
_SMALL = 11
_LINE = 14
_BELOW_LINES = 10
_NARROWEST_NOTE = 100  # characters
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Drawing:
    """SVG elements, and the size of the box that they fill."""

    body: str
    width: float
    height: float
    legend: str = ""
    """What its marks mean."""


def to_svg(drawings: Sequence[Drawing], caption: str = "", notes: Sequence[str] = ()) -> str:
    """One document with the drawings one under another, then the notes, and then the caption.

    The drawings' legend is the document's description. With no caption it is not drawn, since a page shows it.
    """
    legend = " ".join(dict.fromkeys(drawing.legend for drawing in drawings if drawing.legend))
    notes = [legend, *notes] if caption else notes
    description = f"<desc>{svg_text(legend)}</desc>" if legend else ""
    columns = max(_NARROWEST_NOTE, *(int(drawing.width / text_width("n", _SMALL)) for drawing in drawings))
    drawings = [*drawings, *(_note(note, columns) for note in notes if note.strip())]
    if caption:
        drawings.append(_caption(caption))
    parts = []
    height = 0.0
    for drawing in drawings:
        parts.append(f'<g transform="translate(0 {height:.0f})">{drawing.body}</g>')
        height += drawing.height
    width = max(drawing.width for drawing in drawings)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="0 0 {width:.0f} {height:.0f}" font-family="Helvetica, Arial, sans-serif" text-anchor="middle">'
        f'{description}<rect width="100%" height="100%" fill="#fff"/>{"".join(parts)}</svg>'
    )


def small_text(x: float, y: float, content: str, anchor: str = "middle", colour: str = MUTED) -> str:
    style = f'font-size="{_SMALL}" text-anchor="{anchor}" fill="{colour}"'
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{svg_text(content)}</text>'


def small_width(text: str) -> float:
    return text_width(text, _SMALL)


def _caption(caption: str) -> Drawing:
    return Drawing(small_text(MARGIN, 8, caption, "start"), small_width(caption) + 2 * MARGIN, _LINE + _BELOW_LINES)


def _note(note: str, columns: int) -> Drawing:
    """SVG does not wrap text, so a note is cut into lines. Its title holds it whole, for a screen reader."""
    lines = textwrap.wrap(note, columns, break_on_hyphens=False) or [note]
    body = "".join(small_text(MARGIN, 8 + row * _LINE, line, "start", INK) for row, line in enumerate(lines))
    return Drawing(
        f'<g class="note"><title>{svg_text(note)}</title>{body}</g>',
        max(map(small_width, lines)) + 2 * MARGIN,
        len(lines) * _LINE + _BELOW_LINES,
    )


def svg_text(text: str) -> str:
    return escape(_NOT_XML.sub("\ufffd", text))


def text_width(text: str, size: int) -> float:
    """A generous estimate, since the viewer chooses the font."""

    def ems(character: str) -> float:
        if unicodedata.category(character) in ("Mn", "Me", "Cf"):
            return 0
        if unicodedata.east_asian_width(character) in "WF" or unicodedata.category(character) == "So":
            return 1.25
        if character in "mwMW@%—…" or not (character.isascii() or character.islower()):
            return 1
        return 0.34 if character in "iljtf.,:;'!| " else 0.76 if character.isupper() else 0.6

    return size * sum(map(ems, text))
