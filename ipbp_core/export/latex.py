"""A tree for LaTeX's tikz-dependency package."""

from collections.abc import Sequence

from ipbp_core.export.trees import UNSURE_BELOW, DrawnToken, DrawnWord, arc_levels

# The package makes \& the column separator, and some languages' babel makes punctuation active.
_ESCAPES = {character: f"\\{character}" for character in "#$%_{}"} | {
    "&": r"\symbol{38}",
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "-": "-{}",
}


def latex_tree(words: Sequence[DrawnWord], *, right_to_left: bool = False, tokens: Sequence[DrawnToken] = ()) -> str:
    """Arcs are stacked and dashed as in the SVG. A multiword token's words share a box."""

    def column(word: int) -> int:
        return len(words) + 1 - word if right_to_left else word

    levels = arc_levels(words)
    forms = [f"{{{_text(each.form)}}}" for each in words]
    lines = [r"\begin{deptext}[column sep=1em]", "  " + r" \& ".join(forms[:: -1 if right_to_left else 1]) + r" \\"]
    lines.append(r"\end{deptext}")
    for word, each in enumerate(words, 1):
        style = f"edge height={3 * levels.get(word, max(levels.values(), default=0) + 1.5):g}ex"
        if each.probability is not None and each.probability < UNSURE_BELOW:
            style += ", edge style={dashed}"
        ends = f"{{{column(each.head)}}}{{{column(word)}}}" if each.head else f"{{{column(word)}}}"
        lines.append(f"\\{'depedge' if each.head else 'deproot'}[{style}]{ends}{{{_text(each.deprel)}}}")
    for token in tokens:
        left, right = sorted(map(column, (token.first, token.last)))
        lines.append(f"\\wordgroup{{1}}{{{left}}}{{{right}}}{{token{token.first}}}")
    return "\n".join([r"\begin{dependency}", *(f"  {line}" for line in lines), r"\end{dependency}"])


def to_latex(trees: Sequence[str], caption: str = "") -> str:
    comments = [" ".join(caption.split()), r"Needs \usepackage{tikz-dependency}. Most non-Latin scripts need XeLaTeX."]
    return "".join(f"% {line}\n" for line in comments if line) + "\n\n".join(trees) + "\n"


def _text(text: str) -> str:
    return "".join(_ESCAPES.get(each, each) for each in " ".join(text.split()) if each >= " " and each != "\x7f")
