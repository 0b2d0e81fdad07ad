"""A tree as SVG: arcs over words, short arcs lowest. The page, the command line and notebooks all use this."""

from collections.abc import Collection, Sequence
from typing import Protocol

from ipbp_core.export.svg import INK, MARGIN, MUTED, Drawing, svg_text, text_width
from ipbp_core.names import DOUBTFUL_BELOW

_WORD_SIZE = 16
_LABEL_SIZE = 12
_NUMBER_SIZE = 11
_TOKEN_SIZE = 14
_TAG_SIZE = 10
_TAG_ROW = 15
_BRACKET = 28
_LEVEL = 26
_WORD_GAP = 18
_PORT = 6
_ARC, _DIFFERS = "#2456a6", "#b8480a"
_LONGEST_NAMED = 100  # every dependent's tooltip repeats its governor


class Governed(Protocol):
    @property
    def head(self) -> int: ...


class DrawnWord(Governed, Protocol):
    @property
    def form(self) -> str: ...
    @property
    def deprel(self) -> str: ...
    @property
    def probability(self) -> float | None: ...
    @property
    def label_probability(self) -> float | None: ...
    @property
    def upos(self) -> str | None: ...
    @property
    def subtype(self) -> str | None: ...


class DrawnToken(Protocol):
    """A multiword token."""

    @property
    def first(self) -> int: ...
    @property
    def last(self) -> int: ...
    @property
    def form(self) -> str: ...


def label_of(word: DrawnWord) -> str:
    """With its subtype, as CoNLL-U has it. A probe that was fitted on subtypes has it in `deprel` too."""
    return f"{word.deprel.partition(':')[0]}:{word.subtype}" if word.subtype else word.deprel


def chance_of(word: DrawnWord) -> float | None:
    """That its arc is right: in governor and label or, if a probe gives labels no probability, in its governor."""
    return word.probability if word.label_probability is None else word.label_probability


def is_doubtful(word: DrawnWord) -> bool:
    chance = chance_of(word)
    return chance is not None and chance < DOUBTFUL_BELOW


def about_chances(words: Sequence[DrawnWord]) -> str | None:
    """What `chance_of` gives for these words, as the end of a sentence. It is None if a word has no probability."""
    if None in map(chance_of, words):
        return None
    right = "governor is" if words[0].label_probability is None else "governor and label are both"
    return f"the probability that its {right} right"


def draw_tree(
    words: Sequence[DrawnWord],
    *,
    right_to_left: bool = False,
    marked: Collection[int] = (),
    tokens: Sequence[DrawnToken] = (),
) -> Drawing:
    """Any tags and probabilities stand under the words. Doubtful arcs are dashed, and `marked` words' stand out."""
    spans = _spans(words)
    levels = arc_levels(words)
    ports = _ports(words, levels)
    centres = _centres(words, spans, ports)
    top = max(levels.values(), default=0) + 1
    floor = MARGIN + top * _LEVEL + 8
    width = max(x + _word_width(each) / 2 for x, each in zip(centres, words, strict=True)) + MARGIN + 12

    def place(word: int, arc: int | None = None) -> float:
        x = centres[word - 1] + (0 if arc is None else ports[word, arc])
        return round(width - x if right_to_left else x, 1)

    gauged = about_chances(words)
    tagged = floor + _TAG_ROW * any(each.upos for each in words)
    lines = []
    labels = []
    for word, each in enumerate(words, 1):
        colour = _DIFFERS if word in marked else _ARC
        end = place(word, word)
        y = floor - levels.get(word, top) * _LEVEL
        start = place(each.head, word) if each.head else end
        bend = 8 if end > start else -8
        path = f"M{end} {y}"
        if each.head:
            path = f"M{start} {floor}V{y + 8}Q{start} {y} {start + bend} {y}H{end - bend}Q{end} {y} {end} {y + 8}"
        chance = 1 if (stated := chance_of(each)) is None else stated
        dashes = ' stroke-dasharray="4 3"' if is_doubtful(each) else ""
        label = label_of(each)
        governor = words[each.head - 1].form[:_LONGEST_NAMED] if each.head else "ROOT"
        arc = f"{each.form}: {label} of {governor}{', doubtful' * is_doubtful(each)}"
        title = svg_text(f"{arc}, probability {chance:.2f}" if gauged else arc)
        classes = "arc differs" if word in marked else "arc"
        lines.append(
            f'<g class="line" data-word="{word}" color="{colour}"><title>{title}</title>'
            f'<path d="{path}V{floor}" fill="none" stroke="#fff" stroke-opacity="0" stroke-width="8"/>'
            f'<path class="stroke" d="{path}V{floor - 5}" fill="none" stroke="currentColor" '
            f'stroke-width="{1 + 0.8 * chance:.2f}"{dashes}/>'
            f'<path d="M{end} {floor}l-3.2 -7h6.4z" fill="currentColor"/></g>'
        )
        middle = round((start + end) / 2, 1)
        half = _label_width(label) / 2
        labels.append(
            f'<g class="{classes}" data-word="{word}" color="{colour}"><title>{title}</title>'
            f'<rect x="{middle - half:.1f}" y="{y - 9}" width="{2 * half:.1f}" height="18" rx="9" '
            f'fill="{"#fdeee2" if word in marked else "#fff"}" stroke="{_DIFFERS if word in marked else "none"}"/>'
            f'<text x="{middle}" y="{y + 4}" font-size="{_LABEL_SIZE}" fill="currentColor">'
            f"{svg_text(label)}</text></g>"
            f'<g class="word" data-word="{word}">'
            f'<text class="form" x="{place(word)}" y="{floor + 20}" font-size="{_WORD_SIZE}" fill="{INK}" '
            f'direction="{"rtl" if right_to_left else "ltr"}">{svg_text(each.form)}</text>'
            f"{_tag(place(word), tagged + 20, each.upos) if each.upos else ''}"
            f"{_gauge(place(word), tagged, chance, colour) if gauged else ''}</g>"
        )
    bottom = tagged + (45 if gauged else 18)
    brackets = [_bracket(each.form, place(each.first), place(each.last), bottom + 9) for each in tokens]
    height = bottom + (_BRACKET if tokens else 0) + MARGIN
    legend = f"The number under a word is {gauged}. Below {DOUBTFUL_BELOW} its arc is doubtful, and is dashed."
    # Labels go last, so that no line of a crossing arc runs over one.
    return Drawing("".join(lines + labels + brackets), width, height, legend if gauged else "")


def _bracket(form: str, one: float, other: float, y: int) -> str:
    """Under a multiword token's words, with the token as it was written."""
    left, right = min(one, other) - 14, max(one, other) + 14
    return (
        f'<g class="token"><path d="M{left:.1f} {y}v5H{right:.1f}v-5" fill="none" stroke="{MUTED}"/>'
        f'<text x="{(left + right) / 2:.1f}" y="{y + 20}" font-size="{_TOKEN_SIZE}" fill="{MUTED}" '
        f'direction="{"rtl" if one > other else "ltr"}">{svg_text(form)}</text></g>'
    )


def _tag(x: float, y: int, upos: str) -> str:
    return f'<text class="tag" x="{x}" y="{y}" font-size="{_TAG_SIZE}" fill="{MUTED}">{svg_text(upos)}</text>'


def _gauge(x: float, floor: int, probability: float, colour: str) -> str:
    return (
        f'<rect x="{x - 14:.1f}" y="{floor + 29}" width="28" height="3" fill="#dfe4ec"/>'
        f'<rect x="{x - 14:.1f}" y="{floor + 29}" width="{28 * probability:.1f}" height="3" fill="{colour}"/>'
        f'<text x="{x}" y="{floor + 45}" font-size="{_NUMBER_SIZE}" fill="{MUTED}">{probability:.2f}</text>'
    )


def _word_width(word: DrawnWord) -> float:
    return max(text_width(word.form, _WORD_SIZE), text_width(word.upos or "", _TAG_SIZE))


def _label_width(label: str) -> float:
    return text_width(label, _LABEL_SIZE) + 8


def _spans(words: Sequence[Governed]) -> dict[int, tuple[int, int]]:
    return {word: (min(word, each.head), max(word, each.head)) for word, each in enumerate(words, 1) if each.head != 0}


def arc_levels(words: Sequence[Governed]) -> dict[int, int]:
    """Each arc lies just above the shorter arcs that it overlaps."""
    spans = _spans(words)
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
    edge = float(MARGIN)
    for word, each in enumerate(words, 1):
        half = max(_word_width(each) / 2, 14, *(abs(x) for (at, _), x in ports.items() if at == word))
        room = (
            centres[left - 1] + ports[left, arc] - ports[word, arc] + _label_width(label_of(words[arc - 1])) + 16
            for arc, (left, right) in spans.items()
            if right == word
        )
        centres.append(max([edge + half, *room]))
        edge = centres[-1] + half + _WORD_GAP
    return centres
