"""Text in other languages, through Python, the command, REST and the Parse page."""

import json
import re
import shutil

import pytest
from playwright.sync_api import expect

from ipbp_core import InputError, Probe
from ipbp_core.store.catalog import probe_fitted_on
from tests.dashboard.actions import choose, reload_at, saved, type_text
from tests.french import FRENCH, treebank
from tests.servers import client, post, problem, serving

# No bundled probe was fitted on Catalan, so the one that is suggested for it is always this test's.
CATALAN = ["El gat del=de+el veí dorm~ .", "La porta del=de+el jardí és oberta~ ."]
TEXT = "El gos del veí no menja mai amb nosaltres."
WORDS = ["El", "gos", "de", "el", "veí", "no", "menja", "mai", "amb", "nosaltres", "."]


@pytest.fixture(scope="module")
def folder(probe, home, tiny_bert, tmp_path_factory):
    """A home with the English probe `tiny`, and `romance`, which was fitted on French and Catalan."""
    folder = tmp_path_factory.mktemp("languages")
    shutil.copytree(home / "probes" / "tiny", folder / "probes" / "tiny")
    files = [treebank(folder / f"{code}_toy-ud-train.conllu", own) for code, own in (("fr", FRENCH), ("ca", CATALAN))]
    Probe.fit(files, tiny_bert).save(folder / "probes" / "romance")
    return folder


@pytest.fixture(scope="module")
def site(folder):
    with serving(folder, preload=False) as server:
        yield server.address


@pytest.fixture
def at_home(folder, monkeypatch):
    monkeypatch.setenv("IPBP_HOME", str(folder))


@pytest.mark.usefixtures("at_home")
def test_a_language_that_the_probe_lacks_is_parsed_with_a_note_and_the_probe_that_has_it():
    parse = Probe.load("tiny").parse(TEXT)
    assert (parse.sentences[0].language, parse.suggested_probe) == ("ca", "romance")
    assert "read as Catalan, and this probe was fitted on English" in parse.notes[0]
    assert "The probe romance was fitted on Catalan" in parse.notes[0]
    assert Probe.load("tiny").parse(WORDS).suggested_probe == "romance"

    romance = Probe.load("romance")
    assert "fitted on" not in " ".join(romance.parse(TEXT).notes)
    mixed = romance.parse(f"{TEXT}\n\nA szomszéd kutyája soha nem eszik húst a boltból.")
    assert mixed.suggested_probe is None
    assert "Part of this text is read as Hungarian, and this probe was fitted on French and Catalan" in mixed.notes[0]
    with pytest.raises(InputError, match="no language 'Elvish'"):
        romance.parse(TEXT, language="Elvish")


def test_a_mixed_text_is_sent_to_the_probe_that_has_most_of_its_languages(folder):
    assert probe_fitted_on(["en"], ["en"], folder) == "roberta-base"
    assert probe_fitted_on(["en"], ["en", "fr"], folder) == "xlm-roberta-base"
    assert probe_fitted_on(["fr"], ["ca", "fr"], folder) == "romance"


def test_a_stated_language_does_not_hide_another_script(probe):
    assert "Hebrew script" in probe.parse("הילדים אכלו ארוחת ערב.", language="English").notes[0]


@pytest.mark.usefixtures("at_home")
def test_the_command_and_rest_take_a_language_and_lines(ipbp, folder):
    text = "du pain\ndel pane"
    options = ("--probe", "romance", "--split", "lines", "--language", "French", "--format", "json")
    with client(home=folder) as api:
        by_rest = post(api, "/parse", probe="romance", text=text, split="lines", language="fr").json()
        assert "no language" in problem(post(api, "/parse", text=text, language="?"), 422)
        assert "`lines`" in post(api, "/parse", probe="romance", text=text, language="fr").json()["notes"][0]
    for parse in (by_rest, json.loads(ipbp("parse", text, *options)[1])):
        forms = [[word["form"] for word in each["words"]] for each in parse["sentences"]]
        assert forms == [["de", "le", "pain"], ["del", "pane"]]


def test_one_click_moves_a_text_to_the_probe_that_knows_its_language(page):
    page.goto("/parse?probe=tiny&text=&decoder=mst")
    page.locator("#parse-text").fill(TEXT)
    page.get_by_role("link", name="Parse it with romance").click()
    expect(page.locator(".tree .form")).to_have_text(WORDS)
    expect(page.locator(".tree .token")).to_have_text(["del"])
    expect(page.locator(".tree figcaption")).to_contain_text("As Catalan")
    expect(page.get_by_text("this probe was fitted on")).to_have_count(0)
    assert b"\n3-4\tdel\t" in saved(page, page.get_by_role("button", name="Save this tree as CoNLL-U"))

    choose(page, "parse-language", "French")
    page.get_by_role("radio", name="By lines").click()
    type_text(page, "du pain\ndel pane", ["de", "le", "pain", "del", "pane"])
    reload_at(page, "decoder=mst", "language=fr", "split=lines", "text=du.*")
    expect(page.locator(".tree")).to_have_count(2)
    page.locator(".chips").get_by_role("button", name="French", exact=True).click()
    expect(page.locator("#parse-mistakes")).to_contain_text("gets this example wrong")  # its trees are all flat
    for name, other in (("German", "xlm-roberta-base"), ("Garden path", "roberta-base")):
        expect(page.get_by_role("link", name=name)).to_have_attribute("href", re.compile(f"probe={other}&text=."))

    page.goto(f"/compare?probe=romance&other=tiny&text={TEXT}")
    expect(page.locator(".tree .form")).to_have_text(WORDS * 2)
