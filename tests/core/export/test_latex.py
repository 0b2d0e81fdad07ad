"""Exported trees, compiled by TeX itself under the very preamble that their comment gives."""

import re
import shutil
import subprocess
from types import SimpleNamespace

import pytest

from ipbp_core.export.latex import PDFLATEX_CHARACTERS, to_latex
from ipbp_core.results.parses import Arc, MultiwordToken

# For each arc, TeX logs where its label and its level part begin and end.
MEASURE = r"""
\foreach \arc in {%d,...,%d} {
  \path let \p1=(dependency-\arc.west), \p2=(dependency-\arc.east), \p3=(dependency-\arc-edge-first-corner),
    \p4=(dependency-\arc-edge-second-corner) in \pgfextra{\typeout{ARC \x1 \space\x2 \space\x3 \space\x4}};
}
"""


def sentence(*words, tokens=(), right_to_left=False, **more):
    arcs = [Arc(form=form, head=head, deprel=label, **more) for form, head, label in words]
    return SimpleNamespace(words=arcs, multiword_tokens=tokens, right_to_left=right_to_left)


def chain(forms, label="dep", **options):
    return sentence(*((form, head, label) for head, form in enumerate(forms)), **options)


SHORT_ARCS = [
    sentence(("I", 2, "nsubj:outer"), ("'m", 0, "root"), ("a", 4, "compound:prt"), (",", 2, "reparandum")),
    sentence(("i", 3, "a:very:long:label:over:two:gaps"), ("l", 3, "x"), (".", 0, "root")),
    sentence(("a", 0, "root"), ("will", 1, "WWWMMM"), ("fit", 2, "obl:unmarked"), ("it", 3, "x"), right_to_left=True),
]


def compiled(latex, folder):
    """The engine that the comment names, and its log. An error or a missing character fails the test."""
    engine = re.search(r"(?m)^% Compile with (\w+)", latex)[1]
    if not shutil.which(engine):
        pytest.skip(f"{engine} is not installed. On Debian, install texlive-xetex.")
    preamble = re.findall(r"(?m)^% (\\.*)", latex)
    document = [r"\documentclass{article}", *preamble, r"\begin{document}", latex, r"\end{document}"]
    (folder / "trees.tex").write_text("\n".join(document))
    command = [engine, "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "trees.tex"]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout[-2000:]
    log = (folder / "trees.log").read_text(errors="replace")
    assert "Missing character" not in log
    assert (folder / "trees.pdf").stat().st_size
    return engine, log


def test_latex_has_every_arc_and_no_users_command():
    words = [Arc(form=r"\input{x}&%", head=2, deprel="a_b", probability=0.2)]
    words.append(Arc(form="~$#^", head=0, deprel="root", probability=1))
    tree = SimpleNamespace(words=words, multiword_tokens=(), right_to_left=False)
    lines = [line.strip() for line in to_latex([tree], "a\n\\input{x}").split("\n")]
    assert lines[0] == r"% a \input{x}"
    assert lines[7] == r"{\textbackslash{}input\{x\}\symbol{38}\%} \& {\textasciitilde{}\$\#\textasciicircum{}} \\"
    assert lines[9:11] == [
        r"\depedge[edge height=3ex, edge style={dashed}]{2}{1}{a\_b}",
        r"\deproot[edge height=7.5ex]{2}{root}",
    ]
    tree.right_to_left = True
    assert r"{1}{2}{a\_b}" in to_latex([tree])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("engine", "forms"),
    [
        ("pdflatex", ['"', "α", "≥", "naïve", "e\u0301te\u0301", "Łódź", "''", "[1]", r"\undefined{&%", "^^5c"]),
        ("xelatex", ['"', "α", "≥", "Καλημέρα", "người", "привет", "שלום", "سلام", "''", r"\undefined{&%", "^^5c"]),
    ],
)
def test_trees_compile_as_their_comment_says_and_no_label_covers_its_arcs_ends(tmp_path, engine, forms):
    everything = "".join(sorted(PDFLATEX_CHARACTERS))
    trees = [
        *SHORT_ARCS,
        chain(["I", "a", "."], label="nsubj", subtype="pass", upos="S&C_%", probability=0.1),
        chain(forms, label='"β"_≤', tokens=[MultiwordToken(first=1, last=2, form="x")]),
        chain(re.findall(r".{1,30}", everything)),
    ]
    *drawn, end = to_latex(trees, 'IPBP, probe "α" ^^M\\undefined').split(r"\end{dependency}")
    arcs = 0
    for at, tree in enumerate(trees):
        drawn[at] += MEASURE % (arcs + 1, arcs := arcs + len(tree.words) - 1)
    used, log = compiled(r"\end{dependency}".join([*drawn, end]), tmp_path)
    assert used == engine
    places = [list(map(float, re.findall(r"(-?[\d.]+)pt", line))) for line in re.findall(r"(?m)^ARC .*", log)]
    assert len(places) == arcs
    for west, east, *corners in places:
        assert min(corners) + 2 < west < east < max(corners) - 2


def test_only_arabic_words_are_set_in_that_script():
    assert re.findall(r"Script=Arabic}(\w*)", to_latex([chain(["≥", "سلام", "a"])])) == ["سلام"]


def test_a_letter_that_the_named_font_lacks_is_reported_and_is_not_dropped(tmp_path):
    with pytest.raises(AssertionError):
        compiled(to_latex([chain(["猫"])]), tmp_path)
    assert "Missing character: There is no 猫" in (tmp_path / "trees.log").read_text()
