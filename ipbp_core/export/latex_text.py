"""A user's text as LaTeX, in which it stays text."""

import re
import unicodedata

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


def visible(text: str) -> str:
    """The text on one line, with accents joined to their letters and no control character."""
    joined = " ".join(unicodedata.normalize("NFC", text).split())
    return "".join(each for each in joined if unicodedata.category(each) not in ("Cc", "Cs"))


def latex_text(text: str, *, for_pdflatex: bool) -> str:
    """A Unicode engine has the Greek letters and mathematical signs in its font, and pdfLaTeX needs formulas."""

    def written(character: str) -> str:
        if for_pdflatex and character in _FORMULAS:
            return f"\\ensuremath{{{_FORMULAS[character]}}}"
        return _ESCAPES.get(character, character)

    # Arabic letters join only under their script. Set for all words, it would also turn every ≥ into ≤.
    script = r"\addfontfeature{Script=Arabic}" if "AL" in map(unicodedata.bidirectional, text) else ""
    return script + _LIGATURE.sub(r"\g<0>\\kern0pt ", "".join(map(written, visible(text))))
