"""How an option is declared: once, as a field of an `Options` model, with its help text as the field's docstring.

Python's keywords, the command's flags, REST's bodies and the Workbench's fields are all made from those fields.
"""

import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from typing import Annotated, Any, Literal, Self, TypedDict, TypeVar, Unpack, cast, get_args

from pydantic import BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError, WithJsonSchema
from pydantic.fields import FieldInfo

from ipbp_core.errors import InputError
from ipbp_core.frozen import Frozen

Result = TypeVar("Result")

_BOUNDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}
_HUGE = 2**32
_NUMBER_PROBLEMS = {
    *("greater_than", "greater_than_equal", "less_than", "less_than_equal", "finite_number"),
    *("int_type", "int_parsing", "int_from_float", "float_type", "float_parsing"),
}

Text = Annotated[str, Field(min_length=1, max_length=1000)]
TEXT = TypeAdapter(Text)
IDS: TypeAdapter[str | list[str]] = TypeAdapter(Text | Annotated[list[Text], Field(min_length=1, max_length=200)])

Inputs = Annotated[Any, WithJsonSchema(IDS.json_schema())]
"""Treebanks or files of pairs: files or objects in Python, files in the command, and stored things' ids over REST."""
Place = Annotated[Any, WithJsonSchema(TEXT.json_schema())]
"""A name or a folder. Python may also give the thing itself, already loaded."""

one_or_more = BeforeValidator(lambda given: (given,) if isinstance(given, str) else given)


class Hints(TypedDict, total=False):
    """What an entrance cannot tell from a field's type. Each stands in the OpenAPI document, with `x-` before it."""

    names: Literal["treebank", "pairs", "text", "probe", "model"]
    """The kind of thing that the value names."""
    flag: str
    """The flag, if that is not the field's name. A word in capitals makes it an argument of the command."""
    only: Literal["local", "python"]
    """A request cannot set a `local` option, and neither it nor the command can set a `python` one."""
    main: bool
    """The Workbench shows it at once."""
    blank: str
    """What the default None stands for."""
    titles: dict[str, str]
    """What to call each value."""


def option(default: Any = ..., title: str | None = None, example: str | None = None, **hints: Unpack[Hints]) -> Any:
    """A field's default, for an option that needs more than its type and its docstring."""
    extra: dict[str, Any] = {f"x-{name}": value for name, value in hints.items()}
    examples = [example] if example else None
    return Field(default, title=title, examples=examples, json_schema_extra=extra, exclude="only" in hints or None)


def hints_of(field: FieldInfo) -> Hints:
    extra = field.json_schema_extra if isinstance(field.json_schema_extra, dict) else {}
    return cast(Hints, {name.removeprefix("x-"): value for name, value in extra.items()})


class Options(Frozen):
    """What a user may choose for one operation."""

    model_config = ConfigDict(extra="forbid")

    @property
    def is_whole(self) -> bool:
        """False if these options ask for only a part of a study, which cannot be attached to a probe."""
        return True

    @classmethod
    def checked(cls, **given: Any) -> Self:
        """As the constructor, but a wrong value raises an `InputError`, and any value counts as true or false."""
        if unknown := given.keys() - cls.model_fields.keys():
            raise InputError(f"There is no option {min(unknown)}. The options are: {', '.join(cls.model_fields)}.")
        flags = {name: bool(value) for name, value in given.items() if cls.model_fields[name].annotation is bool}
        try:
            return cls(**given | flags)
        except ValidationError as error:
            raise _as_input_error(error.errors()[0], cls) from None

    @classmethod
    def among(cls, given: "Options | Mapping[str, Any]") -> dict[str, Any]:
        """Those of the given options that are this model's, as keywords. A model's unset options are left out."""
        if isinstance(given, Options):
            given = {name: getattr(given, name) for name in given.model_fields_set}
        return {name: value for name, value in given.items() if name in cls.model_fields}


def _as_input_error(problem: Mapping[str, Any], model: type[Options]) -> InputError:
    if isinstance(cause := problem.get("ctx", {}).get("error"), InputError):
        return cause
    remedy = problem["msg"].removeprefix("Value error, ").rstrip(".")
    if not problem["loc"]:
        return InputError(f"{remedy}.")
    if problem["type"] == "missing":
        return InputError(f"The option {problem['loc'][0]} is needed.")
    name = problem["loc"][0]
    if problem["type"] in _NUMBER_PROBLEMS and name in model.model_fields:
        remedy = f"Give {_numbers(model.model_fields[name], problem['input'])}"
    elif problem["type"] == "literal_error":
        remedy = f"Choose {problem['ctx']['expected']}"
    return InputError(f"The option {name} is {problem['input']!r}. {remedy}.")


def _numbers(field: FieldInfo, given: object) -> str:
    """The numbers that an option takes, in words. A bound that only guards against overflow is named only if passed."""
    parts = list(parts_of(field))
    ends = {key: getattr(part, key) for part in parts for key in _BOUNDS if hasattr(part, key)}
    if ends.get("lt", 0) >= _HUGE and not (isinstance(given, int | float) and given >= ends["lt"]):
        del ends["lt"]
    kind = "a whole number" if int in parts else "a number"
    if ends.keys() == {"ge", "le"}:
        return f"{kind} from {ends['ge']:,} to {ends['le']:,}"
    limits = " and ".join(f"{_BOUNDS[key]} {ends[key]:,}" for key in _BOUNDS if key in ends)
    return f"{kind} that is {limits}" if limits else kind


def parts_of(declared: Any) -> Iterator[Any]:
    """A field or a type, and then every type and constraint within it."""
    yield declared
    for each in (declared.annotation, *declared.metadata) if isinstance(declared, FieldInfo) else get_args(declared):
        yield from parts_of(each)


def with_keywords(*positional: str) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Let callers give the fields of a function's last parameter, an `Options` model, as arguments of their own.

    The fields are keywords, but for the `positional` ones. They show in the signature and in `help`.
    """

    def decorate(function: Callable[..., Result]) -> Callable[..., Result]:
        signature = inspect.signature(function)
        *own, last = signature.parameters.values()
        model: type[Options] = last.annotation
        fields = {name: model.model_fields[name] for name in (*positional, *model.model_fields)}
        parameters = [_parameter(name, field, by_place=name in positional) for name, field in fields.items()]
        public = signature.replace(parameters=[*own, *parameters])

        @wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Result:
            given = public.bind(*arguments, **keywords).arguments
            leading = [given.pop(each.name, each.default) for each in own]
            return function(*leading, **{last.name: model.checked(**given)})

        described = "".join(f"\n    {name}: {' '.join(str(x.description).split())}" for name, x in fields.items())
        call.__doc__ = f"{inspect.getdoc(function)}\n\nArgs:{described}"
        call.__signature__ = public  # type: ignore[attr-defined]
        return call

    return decorate


def _parameter(name: str, field: FieldInfo, *, by_place: bool) -> inspect.Parameter:
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD if by_place else inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=inspect.Parameter.empty if field.is_required() else field.default)
