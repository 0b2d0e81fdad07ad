"""Small programs are changed in one way at a time, and the comparison must tell losses from additions."""

from dataclasses import make_dataclass
from types import SimpleNamespace
from typing import Literal

import pytest
import typer
from fastapi import FastAPI
from pydantic import create_model
from pydantic_settings import BaseSettings

from tests.release.commands import describe_commands
from tests.release.comparison import losses
from tests.release.python import describe_package
from tests.release.rest import describe_api
from tests.release.settings import describe_settings

Decoder = Literal["eisner", "mst"]
MoreDecoders = Literal["eisner", "mst", "greedy"]
ORDER = {"text": str, "decoder": (Decoder, "eisner")}
WORD = {"form": str, "head": int}


def original(text: str, decoder: Decoder = "eisner", limit: int = 5): ...
def extended(text: str, decoder: MoreDecoders = "eisner", limit: int = 5, seed: int = 0): ...
def relaxed(text: str = "", decoder: Decoder = "eisner", limit: int = 5): ...
def removed(text: str, decoder: Decoder = "eisner"): ...
def renamed(text: str, decoder: Decoder = "eisner", most: int = 5): ...
def narrowed(text: str, decoder: Literal["eisner"] = "eisner", limit: int = 5): ...
def new_default(text: str, decoder: Decoder = "eisner", limit: int = 6): ...
def new_input(text: str, decoder: Decoder = "eisner", limit: int = 5, *, model: str): ...
def reordered(text: str, limit: int = 5, decoder: Decoder = "eisner"): ...
def keyword_only(text: str, decoder: Decoder = "eisner", *, limit: int = 5): ...
def positional_only(text: str, /, decoder: Decoder = "eisner", limit: int = 5): ...


def route(function, method="GET"):
    app = FastAPI()
    app.add_api_route("/parse", function, methods=[method])
    return describe_api(app.openapi())


def command(function, name="parse"):
    app = typer.Typer(add_completion=False)
    app.command(name)(function)
    app.command("other")(original)
    return describe_commands(app, "tool")


def package(**exports):
    return describe_package(SimpleNamespace(__name__="tests", __all__=list(exports), **exports))


def export(function):
    return package(parse=function)


def service(order=ORDER, word=WORD, kinds=("fit", "evaluate"), word_name="Word", media="text/csv"):
    """The fields under test lie behind a union in the request, and behind an array and a union in the response."""
    first, *others = (create_model(kind, kind=Literal[kind], **order) for kind in kinds)
    body = first
    for other in others:
        body |= other
    answer = create_model("Answer", words=list[create_model(word_name, **word) | None])
    app = FastAPI()

    @app.post("/jobs", responses={200: {"content": {media: {}}}})
    def start(request: body) -> answer: ...

    return describe_api(app.openapi())


def library(word=WORD, word_name="Word", methods=None, base=ValueError):
    """The fields under test lie two results away from the export."""
    ours = {"__module__": __name__}
    inner = make_dataclass(word_name, word.items(), namespace=ours)
    result = make_dataclass("Parse", [("words", tuple[inner, ...])], namespace=ours | (methods or {}))
    inner.__module__ = result.__module__ = __name__

    def parse() -> result: ...

    return package(parse=parse, InputError=type("InputError", (base,), ours))


def settings(**fields):
    return describe_settings(create_model("Settings", __base__=BaseSettings, **fields))


def assert_lost(then, now, message):
    found = losses(then, now)
    assert found
    assert all(message in line for line in found), found


@pytest.mark.parametrize("describe", [route, command, export])
@pytest.mark.parametrize("function", [original, extended])
def test_optional_inputs_and_choices_may_be_added(describe, function):
    assert losses(describe(original), describe(function)) == []


@pytest.mark.parametrize("describe", [route, export])
def test_a_required_input_may_become_optional(describe):
    assert losses(describe(original), describe(relaxed)) == []


@pytest.mark.parametrize("describe", [route, command, export])
@pytest.mark.parametrize(
    ("function", "message"),
    [
        (removed, "limit is gone"),
        (renamed, "limit is gone"),
        (narrowed, "decoder can no longer be =mst"),
        (new_default, "limit: default was 5 and is 6"),
        (new_input, "model is now required"),
    ],
)
def test_an_input_may_not_be_taken_away_or_demanded(describe, function, message):
    assert_lost(describe(original), describe(function), message)


@pytest.mark.parametrize(
    ("function", "message"), [(reordered, "position"), (keyword_only, "position"), (positional_only, "keyword")]
)
def test_a_parameter_keeps_its_place_and_kind(function, message):
    assert_lost(export(original), export(function), message)


def test_routes_commands_and_exports_stay():
    assert_lost(route(original), route(original, "POST"), "route GET /parse is gone")
    assert_lost(command(original), command(original, "read"), "command tool parse is gone")
    assert_lost(export(original), package(read=original), "parse is gone")


@pytest.mark.parametrize(
    "change",
    [
        {"order": ORDER | {"seed": (int, 0)}},
        {"order": ORDER | {"decoder": (MoreDecoders, "eisner")}},
        {"order": ORDER | {"text": str | list[str]}},
        {"kinds": ("sweep", "fit", "evaluate")},
        {"word": WORD | {"label": str}},
    ],
)
def test_bodies_and_answers_may_grow(change):
    assert losses(service(), service(**change)) == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"order": {"text": str}}, "body > decoder is gone"),
        ({"order": ORDER | {"text": int}}, "text can no longer be string"),
        ({"order": ORDER | {"decoder": (Decoder, "mst")}}, "default was 'eisner' and is 'mst'"),
        ({"order": ORDER | {"model": str}}, "model is now required"),
        ({"order": ORDER | {"decoder": Decoder}}, "decoder"),
        ({"kinds": ("fit", "sweep")}, "evaluate"),
        ({"word": {"form": str}}, "words > head is gone"),
        ({"word": WORD | {"head": str}}, "head can no longer be integer"),
        ({"word_name": "Token"}, "schema Word is gone"),
        ({"media": "text/plain"}, "200 text/csv is gone"),
    ],
)
def test_bodies_and_answers_may_not_shrink(change, message):
    assert_lost(service(), service(**change), message)


def test_a_result_may_grow_and_its_class_be_renamed():
    assert losses(library(), library(WORD | {"label": str}, "Token", {"to_svg": original})) == []


def test_results_keep_their_fields_and_methods_and_errors_their_bases():
    assert_lost(library(), library({"form": str}), "result > words > head is gone")
    assert_lost(library(), library(WORD | {"head": str}), "head can no longer be int")
    assert_lost(library(methods={"to_svg": original}), library(), "to_svg is gone")
    assert_lost(library(methods={"to_svg": original}), library(methods={"to_svg": removed}), "limit is gone")
    assert_lost(library(methods={"size": property(original)}), library(), "size is gone")
    assert_lost(library(), library(base=LookupError), "base ValueError is gone")


def test_settings_may_be_added_and_keep_their_defaults():
    then = settings(max_words=(int, 300))
    assert losses(then, settings(max_words=(int, 300), token=(str | None, None))) == []
    assert_lost(then, settings(), "MAX_WORDS is gone")
    assert_lost(then, settings(max_words=(int, 200)), "default was 300 and is 200")
    assert_lost(then, settings(max_words=(int, 300), token=str), "TOKEN is now required")
