"""A sentence as SVG after each of its words: the tree so far above them, and their surprisal below.

Every step has the same size, and a word keeps its place, so that steps can be shown one after another.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, Protocol

from ipbp_core.errors import counted, first_few
from ipbp_core.export.svg import INK, MARGIN, MUTED, Drawing, small_text, svg_text, text_width
from ipbp_core.export.trees import arc_levels
from ipbp_core.names import DOUBTFUL_BELOW

_WORD_SIZE = 16
_LABEL_SIZE = 12
_LEVEL = 24
_TOP = 44
_NARROWEST = 560
_BARS = 56
_LEAST_FULL_BAR = 20  # bits
_LONGEST_NAMED = 30
_KEPT, _REVISED, _BAR = "#2456a6", "#b8480a", "#b9c6dc"
_SURPRISAL = "The bar under a word is its surprisal in bits: one more bit means that the model found it half as likely."
_ARCS = (
    "Thick arcs came with the newest word, and orange ones are those that it overturned. A grey arc from … means that "
    f"the word still waits for its governor. An arc is dashed if its probability is below {DOUBTFUL_BELOW}."
)


class DrawnWord(Protocol):
    @property
    def form(self) -> str: ...
    @property
    def surprisal(self) -> float: ...


class DrawnArc(Protocol):
    @property
    def head(self) -> int | None: ...
    @property
    def deprel(self) -> str: ...
    @property
    def probability(self) -> float: ...
    @property
    def revised(self) -> bool: ...


class _Governed(NamedTuple):
    head: int


def draw_steps(
    words: Sequence[DrawnWord], prefixes: Sequence[Sequence[DrawnArc]], steps: Iterable[int], *, right_to_left: bool
) -> list[Drawing]:
    """A step is the number of words that have been read."""
    return list(map(_Steps(words, prefixes, right_to_left=right_to_left).draw, steps))


class _Steps:
    def __init__(
        self, words: Sequence[DrawnWord], prefixes: Sequence[Sequence[DrawnArc]], *, right_to_left: bool
    ) -> None:
        self._words = words
        self._prefixes = prefixes
        self._backward = right_to_left
        self._levels = [arc_levels(list(map(_Governed, _governors(each)))) for each in prefixes]
        self._top = 1 + max((level for each in self._levels for level in each.values()), default=0)
        self._floor = _TOP + self._top * _LEVEL * bool(prefixes)
        self._full_bar = max(_LEAST_FULL_BAR, *(each.surprisal for each in words))
        halves = [*(max(text_width(each.form, _WORD_SIZE) / 2, 14) for each in words), 14]
        gaps = [MARGIN + 12 + halves[0], *(one + other + 16 for one, other in pairwise(halves))]
        for prefix in prefixes:
            for word, (governor, arc) in enumerate(zip(_governors(prefix), prefix, strict=True), 1):
                if governor and abs(governor - word) == 1:
                    gap = min(governor, word)
                    gaps[gap] = max(gaps[gap], text_width(arc.deprel, _LABEL_SIZE) + 42)
        self._centres = list(accumulate(gaps))
        self._width = max(self._centres[-1] + 2 * MARGIN, _NARROWEST)

    def _x(self, word: int) -> float:
        return round(self._width - self._centres[word - 1] if self._backward else self._centres[word - 1], 1)

    def _named(self, word: int) -> str:
        return f"“{self._words[word - 1].form[:_LONGEST_NAMED]}”"

    def draw(self, step: int) -> Drawing:
        prefix = self._prefixes[step - 1] if step <= len(self._prefixes) else ()
        told = f"Word {step}, {self._named(step)}: {self._words[step - 1].surprisal:.1f} bits."
        if revised := [self._named(word) for word, each in enumerate(prefix, 1) if each.revised]:
            told += f" It overturns {counted(len(revised), 'arc')}: {first_few(revised, 3)}."
        parts = [
            f'<text class="told" x="{MARGIN}" y="22" font-size="13" text-anchor="start" fill="{INK}">'
            f"{svg_text(told)}</text>",
            *self._arcs(prefix),
            *(self._word(word, is_newest=word == step) for word in range(1, step + 1)),
        ]
        if any(each.head is None for each in prefix):
            parts.append(f'<text x="{self._x(step + 1)}" y="{self._floor + 20}" fill="{MUTED}">…</text>')
        width, height = round(self._width), self._floor + _BARS + 56
        body = f'<g class="step" data-width="{width}" data-height="{height}">{"".join(parts)}</g>'
        legend = f"{_SURPRISAL} {_ARCS}" if self._prefixes else _SURPRISAL
        return Drawing(body, width, height, legend)

    def _word(self, word: int, *, is_newest: bool) -> str:
        each, x, top = self._words[word - 1], self._x(word), self._floor + 30
        height = _BARS * each.surprisal / self._full_bar
        return (
            f'<text class="read" x="{x}" y="{self._floor + 20}" font-size="{_WORD_SIZE}" fill="{INK}" '
            f'font-weight="{700 if is_newest else 400}" direction="{"rtl" if self._backward else "ltr"}">'
            f'{svg_text(each.form)}</text><rect class="surprisal" x="{x - 11:.1f}" y="{top}" width="22" '
            f'height="{height:.1f}" fill="{_KEPT if is_newest else _BAR}"/>'
            f"{small_text(x, top + height + 12, f'{each.surprisal:.1f}')}"
        )

    def _arcs(self, prefix: Sequence[DrawnArc]) -> Iterator[str]:
        """The highest come first, so that no line runs over a label."""
        newest, floor = len(prefix), self._floor
        levels = self._levels[newest - 1] if prefix else {}
        left: Counter[tuple[int, int]] = Counter()  # how many higher arcs have left each side of each governor
        arcs = enumerate(zip(_governors(prefix), prefix, strict=True), 1)
        for word, (governor, arc) in sorted(arcs, key=lambda each: -levels.get(each[0], self._top)):
            level = levels.get(word, 1 + max(levels.values(), default=0))
            start = end = self._x(word)
            y = floor - level * _LEVEL
            path = f"M{end} {y}"
            if governor:
                side = 1 if end > self._x(governor) else -1
                start = round(self._x(governor) + side * min(7 + 4.5 * left[governor, side], 22), 1)
                left[governor, side] += 1
                path = f"M{start} {floor}V{y + 8}q0 -8 {8 * side} -8H{end - 8 * side:.1f}q{8 * side} 0 {8 * side} 8"
            kind = "revised" if arc.revised else "new" if newest in (word, governor) else "kept"
            colour = _REVISED if arc.revised else MUTED if arc.head is None else _KEPT
            above = "a later word" if arc.head is None else self._named(governor) if governor else "ROOT"
            title = f"{self._named(word)}: {arc.deprel} of {above}, probability {arc.probability:.2f}"
            dashes = ' stroke-dasharray="5 3"' if arc.probability < DOUBTFUL_BELOW else ""
            middle, half = round((start + end) / 2, 1), text_width(arc.deprel, _LABEL_SIZE) / 2 + 4
            yield (
                f'<g class="{kind}{" waits" * (arc.head is None)}" color="{colour}"><title>{svg_text(title)}</title>'
                f'<path d="{path}V{floor - 5}" fill="none" stroke="currentColor" '
                f'stroke-width="{1.2 if kind == "kept" else 2.6}"{dashes}/>'
                f'<path d="M{end} {floor}l-3.8 -8h7.6z" fill="currentColor"/>'
                f'<rect x="{middle - half:.1f}" y="{y - 9}" width="{2 * half:.1f}" height="18" rx="9" '
                f'fill="{"#fdeee2" if arc.revised else "#fff"}" stroke="{_REVISED if arc.revised else "none"}"/>'
                f'<text x="{middle}" y="{y + 4}" font-size="{_LABEL_SIZE}" fill="currentColor">'
                f"{svg_text(arc.deprel)}</text></g>"
            )


def _governors(prefix: Sequence[DrawnArc]) -> list[int]:
    """A word that waits hangs from the place of the next word."""
    return [len(prefix) + 1 if each.head is None else each.head for each in prefix]
