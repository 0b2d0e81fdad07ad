"""The bases of every result and of every operation's options. Both validate outside data."""

from collections.abc import Iterator
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, GetCoreSchemaHandler, ValidationError
from pydantic_core import CoreSchema

from ipbp_core.errors import InputError

Count = Annotated[int, Field(ge=1, lt=2**32)]
Natural = Annotated[int, Field(ge=0, lt=2**32)]

_LONGEST_REPR = 10_000


def _mark(part: Any) -> None:
    if isinstance(part, dict):
        if part.get("type") in ("list", "tuple", "set", "dict"):
            part["fail_fast"] = True
        part = [value for key, value in part.items() if key not in ("metadata", "default")]
    for each in part if isinstance(part, list) else ():
        _mark(each)


class FailFast(BaseModel):
    """A collection stops at its first wrong item. An error takes hundreds of times the memory of the item's JSON."""

    @classmethod
    def __get_pydantic_core_schema__(cls, source: type[BaseModel], handler: GetCoreSchemaHandler) -> CoreSchema:
        _mark(schema := handler(source))
        return schema


class Frozen(FailFast):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        """A table of thousands of numbers would flood a terminal or a notebook, so it is shown as Ellipsis."""
        for name, value in super().__repr_args__():
            yield name, ... if len(repr(value)) > _LONGEST_REPR else value


class Options(Frozen):
    """What a user may choose for one operation. Python, the command and a job all go through the same model."""

    model_config = ConfigDict(extra="forbid")

    @classmethod
    def checked(cls, **given: Any) -> Self:
        """As the constructor, but a wrong value raises an `InputError`, and any value counts as true or false."""
        flags = {name: bool(value) for name, value in given.items() if cls.model_fields[name].annotation is bool}
        try:
            return cls(**given | flags)
        except ValidationError as error:
            problem = error.errors()[0]
            remedy = problem["msg"].removeprefix("Value error, ").rstrip(".")
            if not problem["loc"]:
                raise InputError(f"{remedy}.") from None
            raise InputError(f"The option {problem['loc'][0]} is {problem['input']!r}. {remedy}.") from None
