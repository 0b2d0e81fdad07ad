"""A parse's origin and notes travel with each of its exports, as text."""

from xml.etree import ElementTree

import conllu
import pytest

from ipbp_core import Probe
from ipbp_core.results.parses import Arc, GivenTrees
from ipbp_core.settings import Settings
from tests import grammar
from tests.validator import complaints

FRENCH = "Le vieux renard a vu sa poule près de la rivière. Ensuite, il est rentré chez lui sans rien dire."
AWKWARD = "</title><script>&amp; 100%\n\\input{x}\r1\tword\u2028\x00 e\u0301 \ud800"


@pytest.fixture(scope="module")
def parse(tiny_bert, tmp_path_factory):
    """French, read by an English probe whose treebank is too small for a temperature."""
    (treebank := tmp_path_factory.mktemp("small") / "small.conllu").write_text(grammar.conllu(grammar.sentences(12)))
    return Probe.fit(treebank, tiny_bert, language="English").parse(FRENCH, pooling="ipbp", decoder="mst")


def shown(svg):
    return " ".join(text.text for text in ElementTree.fromstring(svg).iterfind(".//{*}text"))


def comments(latex):
    return latex.split("\\begin{dependency}")[0].splitlines()


def own_comments(text):
    return [
        {name: value for name, value in sentence.metadata.items() if name.startswith("ipbp_")}
        for sentence in conllu.parse(text)
    ]


def given(**more):
    class Sentence:
        words = (Arc(form="Go", head=0, deprel="root"),)
        multiword_tokens = no_space_after = marked = ()

    return GivenTrees.of([Sentence, Sentence], 1, "Figure 2", Settings.read(), **more)


def test_every_format_has_the_probe_the_pooling_and_the_notes(parse):
    language, small = parse.notes
    assert ("read as French" in language, "too small" in small) == (True, True)
    assert parse.origin.startswith("probe unsaved, pooling ipbp, decoder mst, budget ")
    assert "orientation original" in parse.origin
    for trees in (parse, given(origin=parse.model_dump()["origin"], notes=parse.notes)):
        expected = {"ipbp_origin": parse.origin, "ipbp_note_1": language, "ipbp_note_2": small}
        assert own_comments(trees.to_conllu()) == [expected, {}]
        for text in (shown(trees.to_svg()), "\n".join(comments(trees.to_latex()))):
            assert [each for each in expected.values() if each not in text] == []


def test_a_long_note_is_wrapped_to_the_picture(parse):
    def width(trees):
        return int(ElementTree.fromstring(trees.to_svg()).get("width"))

    assert width(parse.model_copy(update={"notes": (parse.notes[0] * 10,)})) < 1.1 * width(parse)


def test_parsing_a_parsed_file_replaces_our_comments_and_keeps_the_users(parse, probe, tmp_path):
    mine = "# origin = my own fieldwork\n"
    (path := tmp_path / "parsed.conllu").write_text((mine + parse.to_conllu()) * 2)
    again = probe.parse_file(path)
    written = again.to_conllu()
    assert written.count(mine) == 2
    assert "too small" not in written
    assert [each.get("ipbp_origin") for each in own_comments(written)] == [again.origin, None, None, None]
    path.write_text(written)
    assert probe.parse_file(path).to_conllu() == written


def test_an_awkward_note_or_origin_stays_text(parse, tmp_path):
    for trees in (
        parse.model_copy(update={"notes": (AWKWARD,), "probe": AWKWARD}),
        given().model_copy(update={"notes": (AWKWARD, " "), "origin": AWKWARD}),
    ):
        (path := tmp_path / "out.conllu").write_bytes(trees.to_conllu().encode())
        assert complaints(path, level=1) == []
        assert own_comments(path.read_text())[0]["ipbp_note_1"] == "</title><script>&amp; 100% \\input{x} 1 word é"
        assert all(line.startswith("% ") for line in comments(trees.to_latex()))
        assert shown(trees.to_svg()).count("</title><script>&amp; 100%") == 2
