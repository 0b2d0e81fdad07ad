"""The Workbench's form comes from the OpenAPI document, and can give every order that the API takes."""

import os
import sys
from pathlib import Path
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from ipbp_dashboard.api.client import Api
from ipbp_dashboard.pages.examples.starting import held_out_source
from ipbp_dashboard.pages.workbench import jobs
from ipbp_dashboard.pages.workbench.form.fields import Box, Choice, Flag
from ipbp_dashboard.pages.workbench.form.orders import FieldError, Form
from ipbp_dashboard.shell.navigation import RESULT_PAGES
from ipbp_dashboard.ui.address import Query
from ipbp_server.jobs.orders import read_order
from tests.dashboard.actions import choose, job_field, reload_at, saved
from tests.dashboard.visits import visiting
from tests.servers import add, client, serving

CHECKOUT = Path(__file__).parents[2]
KEPT = {kind: ["first", "second", "third"] for kind in ("treebank", "pairs", "text", "probe")}


@pytest.fixture(scope="module")
def kinds():
    api = Api("http://localhost/api/v1")
    api._http = client()
    return api.job_kinds()


def filled(schema, address=""):
    return Form.opening(schema, KEPT, Query(address))


def test_every_option_has_a_field_with_its_help_and_its_own_title(kinds):
    for kind, schema in kinds.items():
        form = filled(schema)
        for name, option in schema["properties"].items():
            if name not in ("kind", "probe"):
                assert option["description"].split()[0].replace("'", "’") in form.fields[name].help, (kind, name)
        titles = [field.title for field in form.fields.values()]
        assert len({"Probe", *titles}) == len(titles) + 1, kind
    assert RESULT_PAGES.keys() <= kinds.keys()


def test_an_untouched_form_leaves_every_default_to_the_server(kinds):
    for kind, schema in kinds.items():
        needed = {"fit": "model=m", "sweep": "run=/r", "baselines": "held_out=second", "controls": "held_out=second"}
        order = filled(schema, (needed | {"ask": "marked=first"}).get(kind, "")).order("p")
        read_order(order)
        assert order.keys() - {"probe", "run", "held_out", "marked"} == set(schema["required"]) - {"probe"}, kind


def test_a_job_that_learns_from_a_treebank_opens_on_its_train_file(kinds):
    kept = KEPT | {"treebank": ["xx-ud-dev", "xx-ud-test", "xx-ud-train"]}
    asked = (("fit", ""), ("evaluate", ""), ("fit", "treebank=xx-ud-test"))
    opened = [Form.opening(kinds[kind], kept, Query(address)).values["treebank"] for kind, address in asked]
    assert opened == ["xx-ud-train", "xx-ud-dev", "xx-ud-test"]


def test_every_value_of_a_menu_or_a_checkbox_reaches_the_order_and_comes_back_from_the_address(kinds):
    for schema in kinds.values():
        form = filled(schema, "model=m&held_out=second&apply_to.model=m")
        for name, field in form.fields.items():
            if field.only_if or not isinstance(field, Choice | Flag) or name == "apply_to":
                continue
            offered = field.values.items() if isinstance(field, Choice) else [(["1"], True), ([], False)]
            for widget, value in offered:
                chosen = Form(schema, KEPT, form.values | {name: widget})
                assert chosen.order("p").get(name, schema["properties"][name].get("default")) == value, name
                assert filled(schema, urlencode(chosen.address)).values[name] == widget


def test_an_empty_box_shows_its_default(kinds):
    use, few = filled(kinds["use"]).fields, filled(kinds["sufficient"]).fields
    assert isinstance(use["draws"], Box)
    assert [use["draws"].placeholder, use["limit"].placeholder] == ["4", "all"]
    assert few["sizes"].placeholder == "1 2 4 8 16 32 64"


@pytest.mark.parametrize(
    ("kind", "address", "order"),
    [
        ("fit", "model=m&limit=50&controls=false", {"model": "m", "limit": 50, "controls": False}),
        ("fit", "model=m&held_out=other share&split=0.073", {"model": "m", "split": 0.073}),
        ("fit", "model=m&held_out=0.2 share&split=0.5", {"model": "m", "split": 0.2}),
        ("fit", "model=m&more_treebank=third", {"model": "m", "treebank": ["first", "third"]}),
        (
            "evaluate",
            "apply_to=1&apply_to.model=m&apply_to.revision=step3",
            {"probe": "p", "apply_to": {"model": "m", "revision": "step3"}},
        ),
        ("evaluate", "apply_to.model=m", {"probe": "p"}),
        ("evaluate", "heads=0.10, 7.9&layers=2-3", {"probe": "p", "heads": [[0, 10], [7, 9]], "layers": [2, 3]}),
        ("use", "cells=nmod:poss:0.10", {"probe": "p", "cells": [{"label": "nmod:poss", "layer": 0, "head": 10}]}),
        ("use", "model=m", {"model": "m"}),
        ("sufficient", "sizes=3, 4 5", {"probe": "p", "sizes": [3, 4, 5]}),
        ("sweep", "run=/r&held_out=third&pairs=second", {"run": "/r", "held_out": "third", "pairs": ["second"]}),
    ],
)
def test_an_address_gives_the_order_that_it_means(kinds, kind, address, order):
    expected = read_order({"kind": kind, "treebank": "first", **order})
    assert read_order(filled(kinds[kind], address).order("p")).model_dump() == expected.model_dump()


@pytest.mark.parametrize(
    ("kind", "address", "message"),
    [
        ("fit", "", "“Model” is empty"),
        ("fit", "model=m&held_out=deleted", "“deleted” is not on the server"),
        ("fit", "model=m&more_treebank=first", "“first” is chosen twice"),
        ("fit", "model=m&held_out=0.1 share&more_held_out=third", "Choose the first file"),
        ("fit", "model=m&held_out=other share&split=10", "is “10”"),
        ("baselines", "", "“Held out, to score on” is empty"),
        ("evaluate", "apply_to=1", "“Model” is empty"),
        ("use", "cells=nsubj 7.9", "“nsubj” is not a cell"),
        ("sufficient", "sizes=1 2.5", "is “2.5”"),
    ],
)
def test_a_wrong_value_is_refused_in_the_words_of_the_page(kinds, kind, address, message):
    with pytest.raises(FieldError, match=message):
        filled(kinds[kind], address).order("p")


def test_a_sweep_is_listed_under_its_model_and_opens_on_the_training_page(kinds):
    order = filled(kinds["sweep"], "model=m&revisions=step1").order("p")
    job = {"id": "ab", "kind": "sweep", "state": "done", "request": order, "probe": None, "error": None, "warnings": []}
    listing = {"jobs": [job | {"created": "2026-01-01T10:00:00Z"}], "stalled": None, "unreadable": {}}
    row = str(jobs.show(listing, 1, {"sweep": "Sweep"}, RESULT_PAGES, []))
    for text in ("Sweep: m", "1 revision of m on first", "href='/training?job=ab'"):
        assert text in row


def test_a_study_that_the_dashboard_has_never_heard_of_gets_a_working_form(browser, own_home, dev_file):
    (own_home / "site").mkdir()
    (own_home / "site" / "sitecustomize.py").write_text("import tests.server.toy_study")
    environment = {"PYTHONPATH": os.pathsep.join([str(own_home / "site"), str(CHECKOUT), *sys.path])}
    with serving(own_home, environment=environment, preload=False) as server, visiting(browser, server.address) as page:
        treebank, _ = (add(server.api, dev_file.read_bytes(), f"{name}.conllu")["id"] for name in ("wanted", "other"))
        page.goto("/workbench?probe=tiny")
        choose(page, job_field(page, "treebank"), treebank)
        page.get_by_role("radio", name="A toy").check()
        expect(page.locator("#work-hint")).to_contain_text("Sum the scores of some heads. The probe is tiny")
        expect(job_field(page, "treebank")).to_have_text(treebank)
        page.get_by_text("More options").click()
        expect(page.locator("[data-field=places]")).to_contain_text("The places of the heads whose scores are summed.")
        expect(page.get_by_label("Places")).to_have_attribute("placeholder", "0")
        page.get_by_label("Places").fill("1 x")
        expect(page.locator("[data-field=places] .error")).to_contain_text("“x”. Give a whole number")
        page.get_by_label("Places").fill("1, 2 5")
        reload_at(page, "kind=toy", r"places=1%2C\+2\+5")
        expect(page.locator("#work-more-summary")).to_contain_text("set: Places")
        page.get_by_role("button", name="Start").click()
        expect(page.locator(".job b")).to_have_text("A toy: tiny")
        assert saved(page, page.locator(".job").get_by_role("link", name="Markdown")) == b"# Totals of 3 heads\n"
        expect(page.locator(".job").get_by_role("link", name="Open")).to_have_count(0)
        [job] = server.api.get("/jobs").json()["jobs"]
        assert (job["request"]["places"], job["request"]["treebank"]) == ([1, 2, 5], treebank)


def test_every_bundled_probe_offers_a_file_that_it_was_not_fitted_on():
    api = client()
    records = [api.get(f"/probes/{x['id']}").json() for x in api.get("/probes").json()["probes"] if x["bundled"]]
    assert len(records) >= 4
    for record in records:
        file, release = held_out_source(record)
        assert file not in record["treebank"]["name"]
        assert (release["name"], release["licence"]) == ("UD_English-EWT", record["licence"])
