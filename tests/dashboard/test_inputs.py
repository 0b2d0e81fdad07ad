"""Hard inputs on the pages, which are served apart from the API and need its token."""

import pytest
from playwright.sync_api import expect

from tests import grammar
from tests.dashboard.actions import go, job_field, type_text, upload
from tests.dashboard.visits import refused, visiting
from tests.hub import hub
from tests.inputs import cases
from tests.servers import serving

TOKEN = "for-this-test"
UPLOAD = "POST /api/v1/treebanks"


@pytest.fixture(scope="module")
def lab(probe, home, tiny_bert, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    awkward = cases.awkward_probes(folder, home / "probes" / "tiny", folder)
    with (
        hub(tiny_bert, folder / "cache") as stand_in,
        serving(folder, "--api-only", environment=stand_in.environment, preload=False, token=TOKEN) as api,
        serving(folder / "unused", "--api", api.address) as dashboard,
    ):
        dashboard.awkward = awkward
        yield dashboard


@pytest.fixture(scope="module")
def site(lab):
    return lab.address


def test_typed_text_keeps_its_words_and_what_cannot_be_used_is_refused_with_the_cause(page, lab):
    page.goto("/parse?probe=tiny&text=&layer=0&head=0")
    for text, sentences in cases.TYPED.values():
        type_text(page, text, " ".join(sentences).split())
        expect(page.locator(".tree")).to_have_count(len(sentences))
        expect(page.locator(".tree .arc text", has_text="root")).to_have_count(len(sentences))
        expect(page.locator("#parse-scores .ytick text")).to_have_text(sentences[0].split())
        expect(page.get_by_text("fitted on English")).to_have_count(int(text == cases.HEBREW))
        first, last = (page.locator(".tree").first.locator(".form").nth(at).bounding_box()["x"] for at in (0, -1))
        assert (first > last) == (text == cases.HEBREW)
    for text, message in cases.REFUSED_TEXT.values():
        # As code points, since a lone surrogate does not survive the way to the browser.
        page.locator("#parse-text").select_text()
        page.evaluate(
            "codes => document.execCommand('insertText', false, String.fromCharCode(...codes))", [*map(ord, text)]
        )
        expect(page.locator("#parse-messages")).to_contain_text(message)
        expect(page.locator(".tree")).to_have_count(0)

    for name, message in lab.awkward.items():
        go(page, f"/parse?probe={name}")
        expect(page.locator(".note.error").first).to_contain_text(message)


def test_treebanks_are_uploaded_with_the_token_and_a_tiny_one_is_fitted_on_a_classifier(page, tmp_path):
    def send(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        upload(page, "Upload a treebank", tmp_path / name)
        return page.locator("#work-treebanks .item").filter(has=page.get_by_text(name, exact=True))

    page.goto("/workbench?probe=tiny")
    message = page.locator("#work-treebanks-message")
    with refused(page, 401, UPLOAD):
        send("refused", cases.CLEAN)
    expect(message).to_contain_text("This needs a token")
    page.locator("#work-token").fill(TOKEN)
    page.wait_for_function("sessionStorage.token")
    page.reload()
    for number, (content, repaired) in enumerate(cases.SAVES.values()):
        item = send(f"saved-{number}", content)
        expect(item).to_contain_text("2 sentences, 7 words, 4 labels")
        expect(item.get_by_text("Repaired")).to_have_count(int(repaired))
    expect(send("empty-nodes", cases.MULTIWORD_AND_EMPTY)).to_contain_text("10 words")
    expect(send("crossing", grammar.conllu([cases.CROSSING]))).to_contain_text("7 words")
    with refused(page, 422, UPLOAD):
        send("unannotated", cases.UNANNOTATED)
    expect(message).to_contain_text("fitting and scoring need trees")
    with refused(page, 422, UPLOAD):
        send("no-words", cases.NO_WORDS)
    expect(message).to_contain_text("ship without their text")
    send("toy.zip", cases.as_zip(cases.ud_files() | {"UD_English-Toy/odd.conll": cases.OTHER_TOOLS["corenlp"][0]}))
    expect(job_field(page, "treebank")).to_contain_text("en_toy-ud-train")
    for shown in ("en_toy-ud-dev", "en_toy-ud-test", "CoreNLP's seven"):
        expect(page.locator("#work-treebanks")).to_contain_text(shown)
    expect(send("cycle", cases.CYCLE).get_by_role("row").last).to_have_text(
        "10SkippedIts arcs form a cycle (1 → 2 → 1)."
    )

    job_field(page, "model").fill(str(cases.classifier(tmp_path / "classifier")))
    job_field(page, "held_out").click()
    page.get_by_role("option", name="crossing", exact=True).click()
    page.get_by_role("button", name="Start").click()
    page.locator("#work-jobs").get_by_role("link", name="Errors").click()
    expect(page.locator(".tree").first.locator(".arc text")).to_have_text([label for *_, label in cases.CROSSING])
    page.get_by_role("link", name="Heads", exact=True).click()
    expect(page.locator("#heads-legend")).to_contain_text("†: under 20 examples")


def test_a_read_only_server_offers_no_changes(browser, own_home):
    with serving(own_home, read_only=True, preload=False) as server, visiting(browser, server.address) as page:
        page.goto("/workbench?probe=tiny")
        expect(page.get_by_text("This server is read-only")).to_be_visible()
        expect(page.get_by_role("link", name="Download")).to_have_count(6)
        expect(page.locator("main").get_by_role("button")).to_have_count(0)
        page.get_by_role("link", name="Parse").click()
        expect(page.locator(".tree")).to_have_count(1)
        assert "caretaker" not in server.log.read_text()
