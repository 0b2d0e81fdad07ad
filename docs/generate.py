"""Writes the manual's generated text, from the templates beside it: python docs/generate.py

The results come from the bundled probes and sweep. The reference comes from the command, the OpenAPI document, the
settings and the public Python names.
"""

import inspect
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, get_args, get_origin

import typer
from babel import Locale
from fastapi.testclient import TestClient
from jinja2 import Environment, FileSystemLoader, StrictUndefined

import ipbp_core
from ipbp_cli.main import app
from ipbp_core import Probe
from ipbp_server.app import create_api
from ipbp_server.settings import ServerSettings

DOCS = Path(__file__).parent
README = DOCS.parent / "README.md"
API = "/api/v1"

_BUNDLED = ("roberta-base", "bert-base-uncased", "gpt2", "smollm2-135m", "xlm-roberta-base")
_SWEEP = "distilgpt2-shuffled-words"
_HEADLINES = re.compile(r"(?<=<!-- Written by `make docs`. -->\n).*(?=<!-- End of `make docs`. -->)", re.DOTALL)

Row = Mapping[str, Any]


def pages() -> dict[Path, str]:
    """The text that each generated page should have. Of the README, only the headline figures are generated."""
    with TemporaryDirectory() as home:  # a sweep of the user's own must not stand in for the bundled one
        api = create_api(ServerSettings(home=Path(home), preload=False))
        sweep = TestClient(api, "http://localhost").get(f"{API}/sweeps/{_SWEEP}").raise_for_status().json()
    templates = Environment(
        loader=FileSystemLoader(DOCS / "templates"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"one": one, "figure": figure, "count": "{:,}".format, "cell": cell}
    facts = {
        "probes": {name: Probe.load(name) for name in _BUNDLED},
        "sweep": sweep,
        "languages": Locale("en").languages,
        "commands": {name: first_paragraph(command.help) for name, command in commands(typer.main.get_command(app))},
        "options": options(),
        "routes": routes(api.openapi()),
        "settings": settings(),
        "python": python_names(),
    }
    written = {
        name: templates.get_template(f"{name}.md.jinja").render(facts) for name in ("results", "reference", "headlines")
    }
    return {
        DOCS / "results.md": written["results"],
        DOCS / "reference.md": written["reference"],
        README: _HEADLINES.sub(lambda _: written["headlines"], README.read_text(encoding="utf-8")),
    }


def one(rows: Sequence[Any], **wanted: object) -> Any:
    """The only record or result that has these values."""
    [found] = (row for row in rows if all(dict(row)[name] == value for name, value in wanted.items()))
    return found


def figure(value: float | None, digits: int = 1) -> str:
    return "–" if value is None else f"{value:z.{digits}f}".replace("-", "−")


def cell(text: str) -> str:
    return text.replace("|", r"\|")


def first_paragraph(text: str | None) -> str:
    return " ".join(inspect.cleandoc(text or "").split("\n\n")[0].split())


def commands(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each command that can be run, under the words that follow `ipbp`."""
    context = typer.Context(group)
    for name in group.list_commands(context):
        _, command, _ = group.resolve_command(context, [name])
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix}{name} ")
        else:
            yield f"{prefix}{name}", command


def options() -> list[Row]:
    """One row for each meaning of a flag. It names its commands, unless most of those with that flag share it."""
    meanings: dict[tuple[str, ...], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, command in commands(typer.main.get_command(app)):
        for option in command.params:
            if option.param_type_name == "option":
                meanings[(*option.opts, *option.secondary_opts)][_meaning(option)].append(name)
    return [
        {"flags": flags, "meaning": meaning, "only": () if 2 * len(names) > sum(map(len, found.values())) else names}
        for flags, found in sorted(meanings.items())
        for meaning, names in sorted(found.items(), key=lambda each: -len(each[1]))
    ]


def _meaning(option: Any) -> str:
    about = _described(option.help, option.type_descriptor.annotation)
    default = option.show_default if isinstance(option.show_default, str) else option.default
    if default in (None, "none", "all") or default is False or "default" in about:
        return about
    return f"{about} Default: {default}."


def _described(description: str | None, annotation: object) -> str:
    """The choices are listed, unless the description names them all.

    They are sorted, since `Literal["a", "b"] | None` takes its order from the first equal type that Python met.
    """
    about, choices = first_paragraph(description), sorted(f"`{each}`" for each in _choices(annotation))
    return about if all(each in about for each in choices) else f"{about} Choices: {', '.join(choices)}."


def _choices(annotation: object) -> list[object]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for part in get_args(annotation) for choice in _choices(part)]


def routes(document: Row) -> list[Row]:
    return [
        {
            "method": method.upper(),
            "path": path.removeprefix(API),
            "query": [each["name"] for each in operation.get("parameters", ()) if each["in"] == "query"],
            "summary": operation["summary"],
        }
        for path, operations in document["paths"].items()
        for method, operation in operations.items()
    ]


def settings() -> list[Row]:
    """A default that depends on the machine, as that of `IPBP_HOME` does, is left to the description."""
    return [
        {
            "name": f"IPBP_{name.upper()}",
            "default": "" if field.default_factory or field.default in (None, ()) else field.default,
            "meaning": _described(field.description, field.annotation),
        }
        for name, field in ServerSettings.model_fields.items()
    ]


def python_names() -> dict[str, str]:
    exported = {name: getattr(ipbp_core, name) for name in ipbp_core.__all__}
    members = {f"Probe.{name}": member for name, member in inspect.getmembers(Probe) if not name.startswith("_")}
    return {name: first_paragraph(inspect.getdoc(thing)) for name, thing in sorted((exported | members).items())}


if __name__ == "__main__":
    for page, content in pages().items():
        page.write_text(content, encoding="utf-8")
