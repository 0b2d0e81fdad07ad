"""Trees for LaTeX's tikz-dependency package, under a comment that gives the preamble which they need."""

import re
import unicodedata
from collections.abc import Sequence
from functools import partial
from typing import Protocol

from ipbp_core.export.comments import one_line
from ipbp_core.export.svg import text_width
from ipbp_core.export.trees import DrawnToken, DrawnWord, about_chances, arc_levels, is_doubtful, label_of
from ipbp_core.names import DOUBTFUL_BELOW

# tikz-dependency makes \& the column separator, and some languages' babel makes punctuation active.
_ESCAPES = {character: f"\\{character}" for character in "#$%_{}"} | {
    "&": r"\symbol{38}",
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "`": r"\textasciigrave{}",
    "-": "-{}",
}
_LIGATURE = re.compile(r"(['’‘,])(?=\1)|[!?](?=‘)")  # TeX would set each of these pairs as one other sign

# LaTeX has commands for these only in formulas. It has none for the Greek capitals that look like Latin ones.
_COMMANDS = (
    "αalpha βbeta γgamma δdelta εvarepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi πpi ρrho ςvarsigma "
    "σsigma τtau υupsilon φvarphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΥUpsilon ΦPhi ΨPsi "
    "ΩOmega ≤leq ≥geq ≠neq ≈approx ≡equiv ∼sim ∞infty ∈in ∅emptyset ∀forall ∃exists ∧wedge ∨vee ∩cap ∪cup ⊂subset "
    "⊆subseteq ⇒Rightarrow ⇔Leftrightarrow ↔leftrightarrow ∗ast √surd ∂partial"
)
_FORMULAS = {each[0]: f"\\{each[1:]}" for each in _COMMANDS.split()} | {"−": "-"}

_LATIN = {*map(chr, range(0x20, 0x17F))} - {*"ĦħĸĿŀŉŦŧ"}
PDFLATEX_CHARACTERS = frozenset({*_LATIN, *"ȘșȚț–—‘’‚“”„†‡•…‰‹›€™←→", *_FORMULAS})
"""What pdfLaTeX can set in the T1 encoding, with no further package."""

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


def latex_text(text: str, *, for_pdflatex: bool) -> str:
    """A Unicode engine has the Greek letters and mathematical signs in its font, and pdfLaTeX needs formulas."""

    def written(character: str) -> str:
        if for_pdflatex and character in _FORMULAS:
            return f"\\ensuremath{{{_FORMULAS[character]}}}"
        return _ESCAPES.get(character, character)

    # Arabic letters join only under their script. Set for all words, it would also turn every ≥ into ≤.
    script = r"\addfontfeature{Script=Arabic}" if "AL" in map(unicodedata.bidirectional, text) else ""
    return script + _LIGATURE.sub(r"\g<0>\\kern0pt ", "".join(map(written, one_line(text))))


class DrawnSentence(Protocol):
    @property
    def words(self) -> Sequence[DrawnWord]: ...
    @property
    def multiword_tokens(self) -> Sequence[DrawnToken]: ...
    @property
    def right_to_left(self) -> bool: ...


def to_latex(sentences: Sequence[DrawnSentence], caption: str = "", notes: Sequence[str] = ()) -> str:
    """It is for pdfLaTeX unless a word or label has a character outside `PDFLATEX_CHARACTERS`, and then for XeLaTeX.

    A tree is never broken over lines. TeX sets nothing wider than 5.7 m, which 300 long words exceed.
    """
    texts = (text for each in sentences for word in each.words for text in (word.form, label_of(word), word.upos or ""))
    for_pdflatex = all(PDFLATEX_CHARACTERS.issuperset(one_line(text)) for text in texts)
    preamble = (*(_FOR_PDFLATEX if for_pdflatex else _FOR_XELATEX), r"\usepackage{tikz-dependency}")
    chances = dict.fromkeys(filter(None, (about_chances(sentence.words) for sentence in sentences)))
    legend = (f"A word's arc is doubtful, and is dashed, if {each} is below {DOUBTFUL_BELOW}." for each in chances)
    comments = map(one_line, [caption, *legend, *(f"Note: {note}" for note in notes), *preamble])
    trees = (_tree(sentence, for_pdflatex=for_pdflatex) for sentence in sentences)
    return "".join(f"% {line}\n" for line in comments if line) + "\n\n".join(trees) + "\n"


def _tree(sentence: DrawnSentence, *, for_pdflatex: bool) -> str:
    """Arcs are stacked and dashed as in the SVG. Tags have a second row, and a multiword token's words share a box."""
    words = sentence.words
    text = partial(latex_text, for_pdflatex=for_pdflatex)

    def column(word: int) -> int:
        return len(words) + 1 - word if sentence.right_to_left else word

    levels = arc_levels(words)
    step = -1 if sentence.right_to_left else 1
    first, *others = [f"{{{text(each.form)}}}" for each in words][::step]
    separators = [f"\\&[{extra:.1f}em]" if extra else r"\&" for extra in _extra_gaps(words)][::step]
    row = "".join([first, *(f" {separator} {form}" for separator, form in zip(separators, others, strict=True))])
    tags = r" \& ".join([f"{{\\scriptsize {text(each.upos or '')}}}" for each in words][::step])
    rows = [row, tags] if any(each.upos for each in words) else [row]
    lines = [f"\\begin{{deptext}}[column sep={_COLUMN_GAP}em]", *(f"  {each} \\\\" for each in rows), r"\end{deptext}"]
    for word, each in enumerate(words, 1):
        style = f"edge height={3 * levels.get(word, max(levels.values(), default=0) + 1.5):g}ex"
        if is_doubtful(each):
            style += ", edge style={dashed}"
        ends = f"{{{column(each.head)}}}{{{column(word)}}}" if each.head else f"{{{column(word)}}}"
        lines.append(f"\\{'depedge' if each.head else 'deproot'}[{style}]{ends}{{{text(label_of(each))}}}")
    for token in sentence.multiword_tokens:
        left, right = sorted(map(column, (token.first, token.last)))
        lines.append(f"\\wordgroup{{1}}{{{left}}}{{{right}}}{{token{token.first}}}")
    return "\n".join([r"\begin{dependency}", *(f"  {line}" for line in lines), r"\end{dependency}"])


def _extra_gaps(words: Sequence[DrawnWord]) -> list[float]:
    """What each gap between two words needs beyond the usual, so that every label fits between its arc's ends."""
    arcs = [(min(at, x.head), max(at, x.head), label_of(x)) for at, x in enumerate(words, 1) if x.head]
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
