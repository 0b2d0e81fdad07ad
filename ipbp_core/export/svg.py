"""An SVG document of drawings, in which a user's text stays text."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

INK, MUTED = "#1c2430", "#5d6878"
_MARGIN = 16
_CAPTION = 24
_CAPTION_SIZE = 11
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Drawing:
    """SVG elements, and the size of the box that they fill."""

    body: str
    width: float
    height: float


def to_svg(drawings: Sequence[Drawing], caption: str = "") -> str:
    """One document with the drawings one under another."""
    parts = []
    height = 0.0
    for drawing in drawings:
        parts.append(f'<g transform="translate(0 {height:.0f})">{drawing.body}</g>')
        height += drawing.height
    width = max(text_width(caption, _CAPTION_SIZE) + 2 * _MARGIN, *(drawing.width for drawing in drawings))
    if caption:
        parts.append(
            f'<text x="{_MARGIN}" y="{height + 8:.0f}" text-anchor="start" font-size="{_CAPTION_SIZE}" '
            f'fill="{MUTED}">{svg_text(caption)}</text>'
        )
        height += _CAPTION
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="0 0 {width:.0f} {height:.0f}" font-family="Helvetica, Arial, sans-serif" text-anchor="middle">'
        f'<rect width="100%" height="100%" fill="#fff"/>{"".join(parts)}</svg>'
    )


def draw_note(note: str) -> Drawing:
    style = f'text-anchor="start" font-size="{_CAPTION_SIZE}" fill="{INK}"'
    body = f'<text x="{_MARGIN}" y="8" {style}>{svg_text(note)}</text>'
    return Drawing(body, text_width(note, _CAPTION_SIZE) + 2 * _MARGIN, _CAPTION)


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
