"""A package's exports and the types that they return, as entries of a surface.

Everything is reached through `__all__` and type hints, so a class may move or be renamed unless it is exported.
"""

import dis
import inspect
from functools import cached_property
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin, get_type_hints

from tests.release.surface import Member, choice, reference


def describe_package(package):
    return _Walk(package).entries


class _Walk:
    def __init__(self, package):
        self._package = package.__name__
        self._exports = {name: getattr(package, name) for name in package.__all__}
        self._names = {}
        exports = {}
        self.entries = {f"package {self._package}": {"gives": exports}}
        for name, value in self._exports.items():
            if inspect.isfunction(value):
                exports[name] = Member.of([self._function(name, value)])
            else:
                exports[name] = Member.of(self._types(value if inspect.isclass(value) else type(value)))

    def _is_ours(self, kind):
        return kind.__module__.partition(".")[0] == self._package

    def _is_exported(self, kind):
        return kind in self._exports.values()

    def _types(self, hint):
        origin, arguments = get_origin(hint), get_args(hint)
        if origin is Annotated:
            return self._types(arguments[0])
        if origin in (Union, UnionType):
            return [each for argument in arguments for each in self._types(argument)]
        if origin is Literal:
            return [choice(value) for value in arguments]
        if origin:
            return [{origin.__name__: [self._types(each) for each in arguments if each is not ...]}]
        if hint is NoneType:
            return ["None"]
        if not inspect.isclass(hint):
            return []
        return [self._class(hint) if self._is_ours(hint) else hint.__name__]

    def _class(self, kind):
        if kind not in self._names:
            name = kind.__name__
            while name in self._names.values():
                name += "_"
            self._names[kind] = name
            self.entries[f"class {name}"] = entry = {}
            entry["gives"] = self._bases(kind) | self._attributes(kind) | self._methods(kind)
        return reference(f"class {self._names[kind]}")

    def _bases(self, kind):
        """Those that a program can name."""
        bases = [base for base in kind.__mro__[1:-1] if self._is_exported(base) or not self._is_ours(base)]
        return {f"base {base.__name__}": Member.of([]) for base in bases}

    def _attributes(self, kind):
        attributes = {}
        hints = get_type_hints(kind)
        for owner in filter(self._is_ours, reversed(kind.__mro__)):
            if "__init__" in vars(owner):
                stores = [each for each in dis.get_instructions(owner.__init__) if each.opname == "STORE_ATTR"]
                attributes |= {each.argval: None for each in stores}
            attributes |= {name: hints[name] for name in inspect.get_annotations(owner)}
        return {name: Member.of(self._types(hint)) for name, hint in attributes.items() if not name.startswith("_")}

    def _methods(self, kind):
        """A result's class methods are constructors, which only the package calls."""
        members = {}
        names = [name for owner in filter(self._is_ours, kind.__mro__) for name in vars(owner)]
        names = [name for name in names if name != "model_post_init"]  # pydantic adds it for private attributes
        for name in [name for name in names if not name.startswith("_")]:
            value, label = inspect.getattr_static(kind, name), f"{self._names[kind]}.{name}"
            if isinstance(value, property | cached_property):
                getter = value.fget if isinstance(value, property) else value.func
                members[name] = Member.of(self._types(get_type_hints(getter).get("return")))
            elif inspect.isfunction(value):
                members[name] = Member.of([self._function(label, value)])
            elif isinstance(value, classmethod | staticmethod) and self._is_exported(kind):
                members[name] = Member.of([self._function(label, getattr(kind, name))])
        return members

    def _function(self, name, function):
        hints = get_type_hints(function)
        parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
        takes = {each.name: _parameter(each, place, hints.get(each.name)) for place, each in enumerate(parameters)}
        self.entries[f"function {name}"] = entry = {"takes": takes}
        entry["gives"] = {"result": Member.of(self._types(hints.get("return")))}
        return reference(f"function {name}")


def _parameter(parameter, place, hint):
    has_default = parameter.default is not parameter.empty
    gathers = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    return Member.of(
        _choices(hint),
        required=not has_default and not gathers,
        default=_plain(parameter.default) if has_default else None,
        position=place if parameter.kind <= parameter.VAR_POSITIONAL else None,
        keyword=parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY) or None,
    )


def _choices(hint):
    if get_origin(hint) is Literal:
        return [choice(value) for value in get_args(hint)]
    return [each for argument in get_args(hint) for each in _choices(argument)]


def _plain(default):
    if isinstance(default, tuple | list):
        return [_plain(each) for each in default]
    return default if isinstance(default, str | int | float | None) else repr(default)
