"""A command's flags and arguments, made from the fields of `Options` models."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal, get_origin

import typer
from pydantic.fields import FieldInfo

from ipbp_core.declaration import Options, hints_of, parts_of

Given = dict[str, Any]
"""The options that the user gave. The others keep the defaults of their declarations."""
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def with_flags(*models: type[Options]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Add the models' fields to a command's own parameters. It gets their values in its first parameter."""
    fields = {
        name: field
        for model in models
        for name, field in model.model_fields.items()
        if hints_of(field).get("only") != "python"
    }

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        _, *own = inspect.signature(command).parameters.values()
        first = sorted(fields.items(), key=lambda each: (not each[1].is_required(), not hints_of(each[1]).get("main")))
        parameters = [*(each.replace(kind=each.KEYWORD_ONLY) for each in own), *(_parameter(*each) for each in first)]

        @wraps(command)
        def call(**values: Any) -> None:
            given = {name: value for name in fields if (value := values.pop(name)) not in (None, [])}
            command(given, **values)

        call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        call.__annotations__ = {each.name: each.annotation for each in parameters}
        return call

    return decorate


def _parameter(name: str, field: FieldInfo) -> inspect.Parameter:
    kind = _command_type(field)
    flag = hints_of(field).get("flag", f"--{name.replace('_', '-')}")
    about = " ".join((field.description or "").split())
    if flag.isupper():
        declared = typer.Argument(metavar=f"{flag}...", help=about)
    else:
        negated = f"/--no-{flag[2:]}" if kind is bool and field.default is not False else ""
        declared = typer.Option(flag + negated, help=about, show_default=_shown_default(field))
    default = inspect.Parameter.empty if field.is_required() else None
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind | None, declared]
    )


def _command_type(field: FieldInfo) -> Any:
    """Anything but a choice, a number or a truth value is passed on as text, for the model itself to read."""
    if hints_of(field).get("names") in ("treebank", "pairs"):
        return list[Path]
    for each in parts_of(field.annotation):
        if get_origin(each) in (tuple, list):
            return list[str]
        if get_origin(each) is Literal or each in (bool, int, float, Path):
            return each
    return str


def _shown_default(field: FieldInfo) -> str | bool:
    if field.is_required() or field.default is False:
        return False
    if field.default is None:
        return hints_of(field).get("blank", False)
    return ", ".join(map(str, field.default)) if isinstance(field.default, tuple) else str(field.default).lower()
