"""Treebanks are fetched and jobs are started, clumsily, in Chromium. The treebank comes from a local stand-in."""

import re
import shutil

import pytest
from filelock import FileLock
from playwright.sync_api import expect

from ipbp_core import Probe
from tests import ud
from tests.dashboard.actions import choose, click_twice, go, job_field, saved
from tests.dashboard.visits import refused
from tests.servers import add, serving, start, wait

TRAIN = "xx_toy-ud-train"
DEV = "xx_toy-ud-dev"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("starting")


@pytest.fixture(scope="module")
def server(browser, folder, tiny_bert):
    """Its probe `toy` was fitted elsewhere on the stand-in's treebank, as a bundled probe was on a real one."""
    train, dev = folder / f"{TRAIN}.conllu", folder / f"{DEV}.conllu"
    for path in (train, dev):
        path.write_text(ud.FILES[path.name])
    origin = {"credit": f"{ud.NAME} 2.16", "licence": "CC BY-SA 4.0"}
    Probe.fit(train, tiny_bert, held_out=dev, limit=80, **origin).save(folder / "probes" / "toy")
    (folder / "jobs").mkdir()
    with (
        ud.repositories(folder / "site") as (environment, _),
        serving(folder, preload=False, environment=environment) as running,
    ):
        yield running


@pytest.fixture
def site(server):
    yield server.address
    for resource in ("jobs", "treebanks"):
        for each in server.api.get(f"/{resource}").json()[resource]:
            server.api.delete(f"/{resource}/{each['id']}").raise_for_status()


def jobs_held(folder):
    """Jobs stay queued within the block, since only the holder of this lock runs them."""
    return FileLock(folder / "jobs" / "runner.lock")


def orders(server):
    return [job["request"] for job in server.api.get("/jobs").json()["jobs"]]


def test_one_button_fills_examples_and_an_applied_probe_is_marked(page, server, folder, tiny_bert):
    page.goto("/examples?probe=toy&view=pairs&layer=1&head=2&label=det")
    expect(page.locator("#examples-offer")).to_contain_text("licensed under CC BY-SA 4.0")
    assert server.api.get("/treebanks").json()["treebanks"] == []
    with jobs_held(folder):
        click_twice(page, page.get_by_role("button", name="Fetch the treebank and evaluate"))
        expect(page.locator("#examples-progress")).to_contain_text("waiting for its turn")
        page.reload()
        expect(page.locator("#examples-progress")).to_contain_text("waiting for its turn")
        assert [(order["kind"], order["treebank"]) for order in orders(server)] == [("evaluate", DEV)]
    expect(page.locator("#examples-pairs h2").first).to_have_text("Head 1.2’s highest scores on det pairs")
    other = shutil.copytree(tiny_bert, folder / "checkpoint-5")
    applied = start(server.api, kind="evaluate", probe="toy", treebank=DEV, apply_to={"model": str(other)})

    choose(page, "examples-class", "obj")
    expect(page).to_have_url(re.compile("label=obj"))
    page.get_by_role("link", name="Sentences", exact=True).click()
    found = Probe.load(folder / "probes" / "toy").inspect(folder / f"{DEV}.conllu").find(label="obj")
    expect(page.locator("#examples-count")).to_contain_text(f"of {found.total}.")
    expect(page.locator("#examples-label")).to_have_text("obj")

    assert wait(server.api, applied)["state"] == "done"
    go(page, "/examples?probe=toy")  # the probe's own evaluation opens, although the other is newer
    expect(page.locator("#examples-job")).to_contain_text(re.compile(f"^{DEV}"))
    page.get_by_role("link", name="Workbench").click()
    row = page.locator(f"[data-job='{applied}']")
    expect(row).to_contain_text(f"applied to another checkpoint, {other}")
    row.get_by_role("link", name="Errors").click()
    expect(page.locator(".note.warning")).to_contain_text(f"applied, unchanged, to another checkpoint: {other}")
    choose(page, "examples-error", "Either")
    export = saved(page, page.get_by_label("Save this tree as CoNLL-U").nth(1)).decode()
    assert "applied to another checkpoint" in export


def test_examples_opens_neither_on_seen_sentences_nor_on_those_of_an_earlier_fit(page, server, folder, tiny_bert):
    train, dev = (add(server.api, ud.FILES[f"{name}.conllu"], f"{name}.conllu")["id"] for name in (TRAIN, DEV))
    place = folder / "probes" / "refitted"
    Probe.fit(folder / f"{TRAIN}.conllu", tiny_bert, controls=False).save(place)
    wait(server.api, start(server.api, kind="evaluate", probe="refitted", treebank=train))
    page.goto("/examples?probe=refitted")
    page.get_by_role("link", name=f"Seen: {TRAIN}").click()
    expect(page.locator(".provenance.lead")).to_contain_text(f"seen sentences of {TRAIN}")
    expect(page.locator(".tree figcaption").nth(1)).to_contain_text("was fitted on this sentence")
    assert "# ipbp_note_1" in saved(page, page.get_by_label("Save this tree as CoNLL-U").nth(1)).decode()

    held_out = wait(server.api, start(server.api, kind="evaluate", probe="refitted", treebank=dev))["id"]
    wait(server.api, start(server.api, kind="evaluate", probe="refitted", treebank=train))
    go(page, "/examples?probe=refitted")
    expect(page).to_have_url(re.compile(f"job={held_out}"))

    Probe.fit(folder / f"{TRAIN}.conllu", tiny_bert, controls=False, pieces="last").save(place, overwrite=True)
    go(page, "/examples?probe=refitted")
    expect(page.get_by_text("No sentences yet")).to_be_visible()
    go(page, f"/examples?probe=refitted&job={held_out}")
    expect(page.locator("#examples-orphan")).to_contain_text("since replaced or deleted")


def test_the_workbench_orders_once_and_only_what_it_shows(page, server, folder, tiny_bert):
    button, message = page.locator("#work-start"), page.locator("#work-order-message")
    page.on("dialog", lambda dialog: dialog.accept())
    page.set_viewport_size({"width": 1024, "height": 640})
    page.goto(f"/workbench?probe=toy&model={tiny_bert}&name=mine")
    page.locator("#work-fetch-name").fill("toy")
    with refused(page, 422, "POST /api/v1/treebanks/fetch"):
        page.locator("#work-fetch").click()
    expect(page.locator("#work-fetch-feedback")).to_contain_text("look like UD_English-EWT")
    page.locator("#work-fetch-name").fill(ud.NAME)
    page.locator("#work-fetch").click()
    expect(page.locator("#work-fetch-feedback")).to_contain_text("Its licence is CC BY-SA 4.0")
    expect(job_field(page, "treebank")).to_have_text(TRAIN)

    page.locator("#work-more-summary").click()
    for name, wrong, right in (("limit", "-5", ""), ("limit", "50.5", "50"), ("seed", "-1", "7")):
        job_field(page, name).fill(wrong)
        expect(page.locator(f"[data-field={name}] .feedback")).to_contain_text(f"“{wrong}”. Give a whole number")
        button.click()
        expect(message).to_contain_text(f"“{wrong}”")
        job_field(page, name).fill(right)
    page.locator("#work-more-summary").click()
    expect(page.locator("#work-more-summary")).to_contain_text("set: Seed")

    choose(page, job_field(page, "held_out"), TRAIN)
    with refused(page, 422, "POST /api/v1/jobs"):
        button.click()
    expect(message).to_have_text(re.compile("^A treebank cannot be held out from itself"))
    choose(page, job_field(page, "held_out"), DEV)
    page.get_by_label(f"Delete {DEV}").click()
    expect(page.locator("[data-field=held_out] .feedback")).to_contain_text(
        f"“{DEV}” is not on the server, or was deleted"
    )
    button.click()
    expect(message).to_contain_text("Choose another.")
    assert orders(server) == []

    choose(page, job_field(page, "held_out"), "20% of the treebank")
    job_field(page, "name").fill("")  # a name that is taken would stop the second job by itself
    with jobs_held(folder):
        click_twice(page, button)
        expect(message).to_contain_text("The job was added")
        expect(page.locator(".job")).to_be_in_viewport(ratio=1)
        title = page.locator(".job b").inner_text()
        with refused(page, 409, f"DELETE /api/v1/treebanks/{TRAIN}"):
            page.get_by_label(f"Delete {TRAIN}").click()
        refusal = page.locator("#work-treebanks .item .note.error")
        expect(refusal).to_contain_text(f"The job “{title}” still needs it")
        expect(refusal).to_be_in_viewport()
        assert [(order["limit"], order["seed"], order["split"]) for order in orders(server)] == [(50, 7, 0.2)]
        page.get_by_role("button", name="Cancel").click()
        expect(refusal).to_have_count(0)

    broken = page.locator(".workbench td").evaluate_all("""cells => cells.flatMap((cell) => {
        const texts = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT);
        const found = [];
        while (texts.nextNode()) {
            for (const word of texts.currentNode.data.matchAll(/\\S+/g)) {
                const range = new Range();
                range.setStart(texts.currentNode, word.index);
                range.setEnd(texts.currentNode, word.index + word[0].length);
                if (range.getClientRects().length > 1) found.push(word[0]);
            }
        }
        return found;
    })""")
    assert broken == []
