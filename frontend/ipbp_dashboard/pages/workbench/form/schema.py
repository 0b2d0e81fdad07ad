"""This turns the JSON Schema of one kind of job into the form's fields."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from ipbp_dashboard.api.client import ApiError, Schema
from ipbp_dashboard.pages.workbench.form.fields import DEFAULT, Box, Choice, Field, Flag, Stored
from ipbp_dashboard.ui.choices import DECODERS, ORIENTATIONS, POOLINGS, WORD_SPLITS
from ipbp_dashboard.ui.numbers import Number
from ipbp_dashboard.ui.wording import quoted

FURTHER = "more_"
"""The field whose name starts with this adds to the list that the rest of its name stands for."""
SHARES = {"0.1 share": 0.1, "0.2 share": 0.2}
OTHER_SHARE = "other share"

_STORED = ("treebank", "pairs", "text", "probe")
_KNOWN_TITLES = {"pooling": POOLINGS, "decoder": DECODERS, "orientation": ORIENTATIONS, "split": WORD_SPLITS}
_PLAIN_TITLES = {
    "auto": "Automatic",
    "float32": "float32",
    "bfloat16": "bfloat16",
    "wordnet": "WordNet",
    "true": "Yes",
    "false": "No",
}
_LARGEST = 2**32 - 1
_CELL = re.compile(r"(.+)[:@]([0-9]{1,9})\.([0-9]{1,9})")


def title_of(kind: Schema) -> str:
    return str(kind.get("x-title") or kind["properties"]["kind"]["const"].capitalize())


def help_of(schema: Schema) -> str:
    """Later paragraphs are about Python and the command."""
    return " ".join(schema.get("description", "").split("\n\n")[0].split()).replace("'", "’")


def fields_of(kind: Schema) -> list[Field]:
    """The main fields come first, and of those the ones that must be filled. The page itself gives the probe."""
    fields = {field.name: field for field in _of_object(kind) if field.name not in ("kind", "probe")}
    held_out, share = fields.get("held_out"), fields.get("split")
    if isinstance(held_out, Stored) and isinstance(share, Box):
        fields |= _one_menu_to_hold_out(held_out, share, kind["properties"]["held_out"].get("x-blank"))
    needed = kind.get("required", ())
    return sorted(fields.values(), key=lambda field: (not field.main, field.name not in needed))


def _one_menu_to_hold_out(held_out: Stored, share: Box, blank: str | None) -> dict[str, Field]:
    """An order takes a treebank or a share and never both, so one menu offers them. It lacks a default if they do."""
    others = {DEFAULT: _capitalised(blank)} if blank else {}
    others |= {key: f"{value:.0%} of the treebank" for key, value in SHARES.items()} | {OTHER_SHARE: "Another share"}
    fields: list[Field] = [
        replace(held_out, others=others, several=False, required=not blank),
        replace(share, required=True, placeholder="", only_if=("held_out", OTHER_SHARE)),
        *([_further(held_out)] if held_out.several else []),
    ]
    return {field.name: field for field in fields}


def _of_object(schema: Schema) -> Iterator[Field]:
    for name, each in schema["properties"].items():
        required = name in schema.get("required", ())
        yield from _of_property(name, each, required=required)


def _of_property(name: str, schema: Schema, *, required: bool) -> Iterator[Field]:
    shapes = _shapes(schema)
    spoken = name.replace("_", " ")
    given = schema.get("title", spoken)
    title = _capitalised(spoken) if given.lower() == spoken else given.replace("'", "’")  # pydantic's is In Title Case
    common: dict[str, Any] = {
        "name": name,
        "title": title,
        "help": help_of(schema),
        "main": required or schema.get("x-main", False),
        "required": required,
    }
    if (names := schema.get("x-names")) in _STORED:
        is_list = "array" in shapes
        others = {} if required or is_list else {DEFAULT: _capitalised(_blank(schema))}
        stored = Stored(**common, names=names, others=others, several=is_list and not required)
        yield from [stored, _further(stored)] if is_list and required else [stored]
    elif "properties" in shapes.get("object", {}):
        if not required:
            yield Flag(**common)
        for part in sorted(_of_object(shapes["object"]), key=lambda part: not part.required):
            only_if = None if required else (name, ["1"])
            yield replace(part, name=f"{name}.{part.name}", main=part.main and common["main"], only_if=only_if)
    elif set(shapes) == {"boolean"}:
        yield Flag(**common, default=schema.get("default", False))
    elif values := _listed_values(schema):
        yield _choice(common, schema, values)
    else:
        yield Box(**common, parse=_parser(title, shapes), placeholder=_placeholder(schema, required=required))


def _further(first: Stored) -> Stored:
    """Most jobs read one file, so a menu of one comes first, and the others stand under "More options"."""
    return Stored(
        name=FURTHER + first.name,
        title=f"{first.title}: further ones",
        help=f"These are read along with the first, which is chosen under {quoted(first.title)}.",
        names=first.names,
        others={},
        several=True,
    )


def _alternatives(schema: Schema) -> list[Schema]:
    return [part for each in schema["anyOf"] for part in _alternatives(each)] if "anyOf" in schema else [schema]


def _shapes(schema: Schema) -> dict[str, Schema]:
    """Give each JSON type that a value may have, with its limits."""
    return {each.get("type", "any"): each for each in _alternatives(schema)}


def _listed_values(schema: Schema) -> list[Any]:
    """There are none unless the schema lists every value that it takes."""
    values: list[Any] = []
    for each in _alternatives(schema):
        if each.get("type") == "boolean":
            values += [True, False]
        elif "enum" in each or "const" in each:
            values += each.get("enum") or [each["const"]]
        elif each.get("type") != "null":
            return []
    return values


def _choice(common: dict[str, Any], schema: Schema, listed: list[Any]) -> Choice:
    values = {_written(value): value for value in listed}
    named = _PLAIN_TITLES | _KNOWN_TITLES.get(common["name"], {}) | schema.get("x-titles", {})
    titles = {key: named.get(key, _capitalised(key.replace("-", " "))) for key in values}
    if common["required"]:
        return Choice(**common, titles=titles, values=values, default=None)
    if schema.get("default") is not None:
        return Choice(**common, titles=titles, values=values, default=_written(schema["default"]))
    titles = {DEFAULT: named.get("null", _capitalised(_blank(schema)))} | titles
    return Choice(**common, titles=titles, values=values, default=DEFAULT)


def _placeholder(schema: Schema, *, required: bool) -> str:
    """An empty box shows the default, and an example if there is one."""
    default = schema.get("default")
    listed = default if isinstance(default, list) else [default]
    parts = [] if required else [_blank(schema) if default is None else " ".join(map(_written, listed)) or "none"]
    return ", or ".join([*parts, *(f"e.g. {_written(example)}" for example in schema.get("examples", [])[:1])])


def _parser(title: str, shapes: dict[str, Schema]) -> Callable[[str], Any]:
    """The API checks all that is not checked here, and reads the text itself wherever it takes text."""
    items = _shapes(shapes["array"].get("items", {})) if "array" in shapes else None
    if items and ("string" in items or "string" not in shapes):
        item = _parser(f"An item of {quoted(title)}", items)
        return lambda text: [item(each) for each in text.replace(",", " ").split()]
    if "string" in shapes:
        return str
    if "integer" in shapes or "number" in shapes:
        return _number(title, shapes.get("number") or shapes["integer"]).required
    if set(shapes.get("object", {}).get("properties", ())) == {"label", "layer", "head"}:
        return _cell
    return lambda text: _json(title, text)


def _number(title: str, schema: Schema) -> Number:
    whole = schema["type"] == "integer"
    least, most = schema.get("minimum", -_LARGEST), schema.get("maximum", _LARGEST)
    if (above := schema.get("exclusiveMinimum")) is not None:
        least = above + 1 if whole else above
    if (below := schema.get("exclusiveMaximum")) is not None:
        most = below - 1 if whole else below
    return Number("", title, least, most, whole)


def _cell(text: str) -> dict[str, Any]:
    if not (parts := _CELL.fullmatch(text)):
        raise ApiError(f"{quoted(text)} is not a cell. Give a label and a head, as in nsubj:7.9.")
    return {"label": parts[1], "layer": int(parts[2]), "head": int(parts[3])}


def _json(title: str, text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        raise ApiError(f"{title} is {quoted(text)}. Write it as JSON.") from None


def _blank(schema: Schema) -> str:
    return str(schema.get("x-blank", "automatic")).replace("'", "’")


def _written(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:].replace("'", "’")
