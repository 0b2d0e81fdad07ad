"""A typer application's commands, as entries of a surface."""

from typing import Literal, get_args, get_origin

import typer

from tests.release.surface import Member, choice

_TYPES = {bool: "flag", int: "integer", float: "number"}


def describe_commands(app, name):
    return dict(_entries(typer.main.get_command(app), name))


def _entries(command, name):
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    takes = {each.name: _member(each, position=place) for place, each in enumerate(arguments)}
    for option in command.params:
        if option not in arguments:
            takes |= {flag: _member(option) for flag in option.opts + option.secondary_opts}
    yield f"command {name}", {"takes": takes}
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from _entries(subcommand, f"{name} {word}")


def _member(parameter, position=None):
    return Member.of(
        _types(parameter.type_descriptor.annotation),
        required=parameter.required,
        default=parameter.default,
        position=position,
        repeats=parameter.multiple or parameter.nargs == -1 or None,
    )


def _types(annotation):
    """A path and a string are typed alike, so both are text."""
    if get_origin(annotation) is list:
        return _types(get_args(annotation)[0])
    if get_origin(annotation) is Literal:
        return [choice(value) for value in get_args(annotation)]
    return [_TYPES.get(annotation, "text")]
