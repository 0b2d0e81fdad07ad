"""Trees for LaTeX's tikz-dependency package, under a comment that gives the preamble which they need."""

from collections.abc import Sequence
from functools import partial
from typing import Protocol

from ipbp_core.export.latex_text import PDFLATEX_CHARACTERS, latex_text, visible
from ipbp_core.export.svg import text_width
from ipbp_core.export.trees import UNSURE_BELOW, DrawnToken, DrawnWord, arc_levels

_FOR_PDFLATEX = ("Compile with pdflatex and this preamble:", r"\usepackage[T1]{fontenc}")
_FOR_XELATEX = (
    "Compile with xelatex and this preamble. If it reports a missing character, name a font that has it.",
    r"\usepackage{fontspec}",
    r"\setmainfont{DejaVu Sans}",
    r"\tracinglostchars=3",
)
# These lengths are in ems. The document chooses the font, so words are taken to be narrow and labels wide.
_COLUMN_GAP = 1
_WORD_PADDING = 0.4
_NARROWEST = 0.65
_LABEL_SCALE = 0.75
_BESIDE_LABEL = 2  # its frame, the slant of its arc, and a piece of line on each side


class DrawnSentence(Protocol):
    @property
    def words(self) -> Sequence[DrawnWord]: ...
    @property
    def multiword_tokens(self) -> Sequence[DrawnToken]: ...
    @property
    def right_to_left(self) -> bool: ...


def to_latex(sentences: Sequence[DrawnSentence], caption: str = "") -> str:
    """It is for pdfLaTeX unless a character needs a Unicode engine."""
    texts = (text for sentence in sentences for word in sentence.words for text in (word.form, word.deprel))
    for_pdflatex = all(PDFLATEX_CHARACTERS.issuperset(visible(text)) for text in texts)
    comments = [visible(caption), *(_FOR_PDFLATEX if for_pdflatex else _FOR_XELATEX), r"\usepackage{tikz-dependency}"]
    trees = (_tree(sentence, for_pdflatex=for_pdflatex) for sentence in sentences)
    return "".join(f"% {line}\n" for line in comments if line) + "\n\n".join(trees) + "\n"


def _tree(sentence: DrawnSentence, *, for_pdflatex: bool) -> str:
    """Arcs are stacked and dashed as in the SVG. A multiword token's words share a box."""
    words = sentence.words
    text = partial(latex_text, for_pdflatex=for_pdflatex)

    def column(word: int) -> int:
        return len(words) + 1 - word if sentence.right_to_left else word

    levels = arc_levels(words)
    step = -1 if sentence.right_to_left else 1
    first, *others = [f"{{{text(each.form)}}}" for each in words][::step]
    separators = [f"\\&[{extra:.1f}em]" if extra else r"\&" for extra in _extra_gaps(words)][::step]
    row = "".join([first, *(f" {separator} {form}" for separator, form in zip(separators, others, strict=True))])
    lines = [f"\\begin{{deptext}}[column sep={_COLUMN_GAP}em]", f"  {row} \\\\", r"\end{deptext}"]
    for word, each in enumerate(words, 1):
        style = f"edge height={3 * levels.get(word, max(levels.values(), default=0) + 1.5):g}ex"
        if each.probability is not None and each.probability < UNSURE_BELOW:
            style += ", edge style={dashed}"
        ends = f"{{{column(each.head)}}}{{{column(word)}}}" if each.head else f"{{{column(word)}}}"
        lines.append(f"\\{'depedge' if each.head else 'deproot'}[{style}]{ends}{{{text(each.deprel)}}}")
    for token in sentence.multiword_tokens:
        left, right = sorted(map(column, (token.first, token.last)))
        lines.append(f"\\wordgroup{{1}}{{{left}}}{{{right}}}{{token{token.first}}}")
    return "\n".join([r"\begin{dependency}", *(f"  {line}" for line in lines), r"\end{dependency}"])


def _extra_gaps(words: Sequence[DrawnWord]) -> list[float]:
    """What each gap between two words needs beyond the usual, so that every label fits between its arc's ends."""
    arcs = [(min(at, x.head), max(at, x.head), x.deprel) for at, x in enumerate(words, 1) if x.head]
    halves = [(_NARROWEST * text_width(each.form, 1) + _WORD_PADDING) / 2 for each in words]
    centres = [0.0]
    extras = []
    for word in range(2, len(words) + 1):
        usual = centres[-1] + halves[word - 2] + _COLUMN_GAP + halves[word - 1]
        needed = (
            centres[left - 1] + _LABEL_SCALE * text_width(label, 1) + _BESIDE_LABEL
            for left, right, label in arcs
            if right == word
        )
        extras.append(round(max([usual, *needed]) - usual, 1))
        centres.append(usual + extras[-1])
    return extras
