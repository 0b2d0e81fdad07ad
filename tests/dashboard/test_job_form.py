"""The Workbench's form can give every order that the API takes. The reference is the OpenAPI document."""

from itertools import product

import pytest

from ipbp_dashboard.pages.examples.starting import held_out_source
from ipbp_dashboard.pages.workbench import jobs
from ipbp_dashboard.pages.workbench.form import fields
from ipbp_dashboard.pages.workbench.form.orders import FieldError, order_of
from ipbp_dashboard.pages.workbench.form.table import FIELDS, KINDS, shown_fields
from ipbp_dashboard.ui.address import Query
from ipbp_server.jobs.orders import ORDERS
from tests.servers import client

KEPT = {kind: ["first", "second", "third"] for kind in ("treebanks", "pairs", "texts")}
TEXTS = {fields.Cells: "nsubj@1.2", fields.Counts: "3, 4", fields.Words: "a b", fields.Typed: "text"}
# Between them, these settings show every field.
BRANCHES = [
    "",
    "subject=other&applied=1&checkpoints=revisions&held_out=other share&controls=1&pair_files=first&pooling=ipbp",
]


@pytest.fixture(scope="module")
def schemas():
    document = client().get("/openapi.json").json()
    body = document["paths"]["/api/v1/jobs"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    return body["discriminator"]["mapping"], document["components"]["schemas"]


def filled(kind, address=""):
    query = Query(f"model=m&run=/r&revisions=step1&{address}")
    return {"kind": kind} | {name: field.opening(query, KEPT) for name, field in FIELDS.items()}


def values_of(field):
    if isinstance(field, fields.Amount):
        return [str(field.least), str(field.most)]
    if isinstance(field, fields.Choice):
        return list(field.options)
    if isinstance(field, fields.Flag):
        return [["1"], []]
    if isinstance(field, fields.Files):
        return [["second", "third"]]
    if isinstance(field, fields.File):
        return [*(field.others or ()), "third"]
    return [next(text for kind, text in TEXTS.items() if isinstance(field, kind))]


def asked_for(schema, components, path=""):
    """Each option's path, with each named value or, for a flag, the value that is not its default."""
    if "$ref" in schema:
        return asked_for(components[schema["$ref"].split("/")[-1]], components, path)
    found = {(path, value) for value in schema.get("enum", ()) if value != schema.get("default")}
    if schema.get("type") == "boolean":
        found.add((path, not schema["default"]))
    if schema.get("type") == "array":
        found.add((path, list))
    for each in (*schema.get("anyOf", ()), *([schema["items"]] if "items" in schema else ())):
        found |= asked_for(each, components, path)
    for name, each in schema.get("properties", {}).items():
        found |= {(f"{path}.{name}", None)} | asked_for(each, components, f"{path}.{name}")
    return found


def given(value, path=""):
    if isinstance(value, dict):
        return {(path, None)}.union(*(given(each, f"{path}.{name}") for name, each in value.items()))
    if isinstance(value, list):
        return {(path, list)}.union(*(given(each, path) for each in value))
    return {(path, None), (path, value)}


def test_the_form_has_every_kind_option_and_choice_that_the_api_has(schemas):
    kinds, components = schemas
    assert set(KINDS) == set(kinds)
    for kind, address in product(kinds, BRANCHES):
        ORDERS.validate_python(order_of(filled(kind, address), "p"))
    for kind, reference in kinds.items():
        reached = set()
        for form in (filled(kind, address) for address in BRANCHES):
            for field in shown_fields(form):
                for value in values_of(field):
                    if value == "no split" and kind in ("baselines", "controls"):
                        continue
                    order = order_of(form | {field.name: value}, "p")
                    ORDERS.validate_python(order)  # so no box takes a number that the API refuses
                    reached |= given(order)
        assert asked_for({"$ref": reference}, components) - reached == set(), kind


def test_every_field_that_is_shown_changes_the_order_and_has_its_own_title():
    for kind, address in product(KINDS, BRANCHES):
        form = filled(kind, address)
        shown = shown_fields(form)
        titles = [field.title for field in shown]
        assert len({"Probe", *titles}) == len(titles) + 1
        for field in FIELDS.values():
            values = [each for each in (form[field.name], *values_of(field)) if each != "no split"]
            orders = {str(order_of(form | {field.name: value}, "p")) for value in values}
            assert (len(orders) > 1) == (field in shown), (kind, field.name)


@pytest.mark.parametrize(
    ("kind", "address", "order"),
    [
        ("fit", "held_out=no split&limit=50&controls=1", {"model": "m", "limit": 50, "controls": True}),
        ("fit", "held_out=other share&split=7.3", {"model": "m", "split": 0.073}),
        (
            "evaluate",
            "applied=1&revision=step3&base=b",
            {"probe": "p", "apply_to": {"model": "m", "revision": "step3", "base": "b"}},
        ),
        ("use", "cells=nmod:poss@0.10", {"probe": "p", "cells": [{"label": "nmod:poss", "layer": 0, "head": 10}]}),
        ("sweep", "held_out=third&pair_files=second", {"run": "/r", "held_out": "third", "pairs": ["second"]}),
    ],
)
def test_an_address_gives_the_order_that_it_means(kind, address, order):
    expected = ORDERS.validate_python({"kind": kind, "treebank": "first", **order})
    made = ORDERS.validate_python(order_of(filled(kind, address), "p"))
    assert made.model_dump(exclude={"orientation"}) == expected.model_dump(exclude={"orientation"})


@pytest.mark.parametrize(
    ("kind", "address", "message"),
    [
        ("fit", "held_out=deleted", "Choose what to hold out"),
        ("fit", "more_treebanks=first", "“first” is chosen twice"),
        ("fit", "revision=a b", "Revision is “a b”"),
        ("fit", "held_out=other share&split=100", "Share held out, in % is “100”"),
        ("baselines", "held_out=no split", "scores on held-out sentences"),
        ("use", "cells=nsubj 7.9", "“nsubj” is not a cell"),
        ("sufficient", "sizes=1 2.5", "is “2.5”"),
    ],
)
def test_a_wrong_value_is_refused_in_the_words_of_the_page(kind, address, message):
    with pytest.raises(FieldError, match=message):
        order_of(filled(kind, address), "p")


def test_a_sweep_is_listed_under_its_model_and_opens_on_the_training_page():
    order = order_of(filled("sweep", "checkpoints=revisions"), "p")
    job = {"id": "ab", "kind": "sweep", "state": "done", "request": order, "probe": None, "error": None, "warnings": []}
    row = str(jobs.show({"jobs": [job], "stalled": None, "unreadable": {}}))
    for text in ("Sweep: m", "1 revision of m on first", "href='/training?job=ab'"):
        assert text in row


def test_every_bundled_probe_offers_a_file_that_it_was_not_fitted_on():
    api = client()
    records = [api.get(f"/probes/{x['id']}").json() for x in api.get("/probes").json()["probes"] if x["bundled"]]
    assert len(records) >= 4
    for record in records:
        file, release = held_out_source(record)
        assert file not in record["treebank"]["name"]
        assert (release["name"], release["licence"]) == ("UD_English-EWT", record["licence"])
