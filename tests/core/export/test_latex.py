from ipbp_core.export.latex import latex_tree
from ipbp_core.inference.parses import Arc


def test_latex_has_every_arc_and_no_users_command():
    words = [Arc(form=r"\input{x}&%", head=2, deprel="a_b", probability=0.2), Arc(form="~$#^", head=0, deprel="root")]
    lines = [line.strip() for line in latex_tree(words).split("\n")]
    assert lines[2] == r"{\textbackslash{}input\{x\}\symbol{38}\%} \& {\textasciitilde{}\$\#\textasciicircum{}} \\"
    assert lines[4:6] == [
        r"\depedge[edge height=3ex, edge style={dashed}]{2}{1}{a\_b}",
        r"\deproot[edge height=7.5ex]{2}{root}",
    ]
    assert r"{1}{2}{a\_b}" in latex_tree(words, right_to_left=True)
