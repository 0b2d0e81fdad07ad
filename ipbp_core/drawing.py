"""A tree as SVG: arcs over words, short arcs lowest. The page, the command line and notebooks all use this."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from html import escape
from typing import Protocol

_WORD_SIZE, _LABEL_SIZE, _NUMBER_SIZE = 16, 12, 11
_LEVEL, _MARGIN, _WORD_GAP, _PORT = 26, 16, 18, 6
_CAPTION = 24
_INK, _MUTED, _ARC, _DIFFERS = "#1c2430", "#5d6878", "#2456a6", "#b8480a"
_UNSURE_BELOW = 0.5
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class DrawnWord(Protocol):
    @property
    def form(self) -> str: ...
    @property
    def head(self) -> int: ...
    @property
    def deprel(self) -> str: ...
    @property
    def probability(self) -> float: ...


@dataclass(frozen=True)
class Drawing:
    """SVG elements, and the size of the box that they fill."""

    body: str
    width: float
    height: float


def draw_tree(words: Sequence[DrawnWord], *, right_to_left: bool = False, marked: Collection[int] = ()) -> Drawing:
    """Each word has its arc's probability beneath it. Unsure arcs are dashed, and those of `marked` words stand out."""
    spans = {word: (min(word, each.head), max(word, each.head)) for word, each in enumerate(words, 1) if each.head != 0}
    levels = _levels(spans)
    ports = _ports(words, levels)
    centres = _centres(words, spans, ports)
    top = max(levels.values(), default=0) + 1
    floor = _MARGIN + top * _LEVEL + 8
    width = max(x + _width(each.form, _WORD_SIZE) / 2 for x, each in zip(centres, words, strict=True)) + _MARGIN + 12

    def place(word: int, arc: int | None = None) -> float:
        x = centres[word - 1] + (0 if arc is None else ports[word, arc])
        return round(width - x if right_to_left else x, 1)

    lines, labels = [], []
    for word, each in enumerate(words, 1):
        colour = _DIFFERS if word in marked else _ARC
        end = place(word, word)
        y = floor - levels.get(word, top) * _LEVEL
        start = place(each.head, word) if each.head else end
        bend = 8 if end > start else -8
        path = f"M{end} {y}"
        if each.head:
            path = f"M{start} {floor}V{y + 8}Q{start} {y} {start + bend} {y}H{end - bend}Q{end} {y} {end} {y + 8}"
        dashes = ' stroke-dasharray="4 3"' if each.probability < _UNSURE_BELOW else ""
        governor = words[each.head - 1].form if each.head else "ROOT"
        title = _text(f"{each.form}: {each.deprel} of {governor}, probability {each.probability:.2f}")
        lines.append(
            f'<g class="line" data-word="{word}" color="{colour}"><title>{title}</title>'
            f'<path d="{path}V{floor}" fill="none" stroke="#fff" stroke-opacity="0" stroke-width="8"/>'
            f'<path class="stroke" d="{path}V{floor - 5}" fill="none" stroke="currentColor" '
            f'stroke-width="{1 + 0.8 * each.probability:.2f}"{dashes}/>'
            f'<path d="M{end} {floor}l-3.2 -7h6.4z" fill="currentColor"/></g>'
        )
        middle, half = round((start + end) / 2, 1), _label_width(each.deprel) / 2
        labels.append(
            f'<g class="arc{" differs" * (word in marked)}" data-word="{word}" color="{colour}"><title>{title}</title>'
            f'<rect x="{middle - half:.1f}" y="{y - 9}" width="{2 * half:.1f}" height="18" rx="9" '
            f'fill="{"#fdeee2" if word in marked else "#fff"}" stroke="{_DIFFERS if word in marked else "none"}"/>'
            f'<text x="{middle}" y="{y + 4}" font-size="{_LABEL_SIZE}" fill="currentColor">'
            f"{_text(each.deprel)}</text></g>"
            f'<g class="word" data-word="{word}">'
            f'<text class="form" x="{place(word)}" y="{floor + 20}" font-size="{_WORD_SIZE}" fill="{_INK}" '
            f'direction="{"rtl" if right_to_left else "ltr"}">{_text(each.form)}</text>'
            f'<rect x="{place(word) - 14:.1f}" y="{floor + 29}" width="28" height="3" fill="#dfe4ec"/>'
            f'<rect x="{place(word) - 14:.1f}" y="{floor + 29}" width="{28 * each.probability:.1f}" height="3" '
            f'fill="{colour}"/>'
            f'<text x="{place(word)}" y="{floor + 45}" font-size="{_NUMBER_SIZE}" fill="{_MUTED}">'
            f"{each.probability:.2f}</text></g>"
        )
    # Labels go last, so that no line of a crossing arc runs over one.
    return Drawing("".join(lines + labels), width, floor + 45 + _MARGIN)


def to_svg(drawings: Sequence[Drawing], caption: str = "") -> str:
    """One document with the drawings one under another."""
    parts, height = [], 0.0
    for drawing in drawings:
        parts.append(f'<g transform="translate(0 {height:.0f})">{drawing.body}</g>')
        height += drawing.height
    width = max(_width(caption, _NUMBER_SIZE) + 2 * _MARGIN, *(drawing.width for drawing in drawings))
    if caption:
        parts.append(
            f'<text x="{_MARGIN}" y="{height + 8:.0f}" text-anchor="start" font-size="{_NUMBER_SIZE}" '
            f'fill="{_MUTED}">{_text(caption)}</text>'
        )
        height += _CAPTION
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="0 0 {width:.0f} {height:.0f}" font-family="Helvetica, Arial, sans-serif" text-anchor="middle">'
        f'<rect width="100%" height="100%" fill="#fff"/>{"".join(parts)}</svg>'
    )


def _text(text: str) -> str:
    return escape(_NOT_XML.sub("\ufffd", text))


def _width(text: str, size: int) -> float:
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


def _label_width(label: str) -> float:
    return _width(label, _LABEL_SIZE) + 8


def _levels(spans: dict[int, tuple[int, int]]) -> dict[int, int]:
    """Each arc lies just above the shorter arcs that it overlaps."""
    levels: dict[int, int] = {}
    for word in sorted(spans, key=lambda word: spans[word][1] - spans[word][0]):
        left, right = spans[word]
        below = (level for other, level in levels.items() if spans[other][0] < right and left < spans[other][1])
        levels[word] = max(below, default=0) + 1
    return levels


def _ports(words: Sequence[DrawnWord], levels: dict[int, int]) -> dict[tuple[int, int], float]:
    """Where each arc meets each of its words, from the word's centre. Higher arcs meet it nearer the middle."""
    meeting: dict[int, list[tuple[float, int]]] = {word: [] for word in range(1, len(words) + 1)}
    for arc, each in enumerate(words, 1):
        if each.head:
            side = 1 if each.head > arc else -1
            meeting[arc].append((side / levels[arc], arc))
            meeting[each.head].append((-side / levels[arc], arc))
        else:
            meeting[arc].append((0, arc))
    return {
        (word, arc): (order - (len(arcs) - 1) / 2) * _PORT
        for word, arcs in meeting.items()
        for order, (_, arc) in enumerate(sorted(arcs))
    }


def _centres(
    words: Sequence[DrawnWord], spans: dict[int, tuple[int, int]], ports: dict[tuple[int, int], float]
) -> list[float]:
    """Words as close as their own widths and the labels between them allow."""
    centres: list[float] = []
    edge = float(_MARGIN)
    for word, each in enumerate(words, 1):
        half = max(_width(each.form, _WORD_SIZE) / 2, 14, *(abs(x) for (at, _), x in ports.items() if at == word))
        room = (
            centres[left - 1] + ports[left, arc] - ports[word, arc] + _label_width(words[arc - 1].deprel) + 16
            for arc, (left, right) in spans.items()
            if right == word
        )
        centres.append(max([edge + half, *room]))
        edge = centres[-1] + half + _WORD_GAP
    return centres
