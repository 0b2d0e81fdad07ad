"""The base of every result and of every operation's options. It validates outside data."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, GetCoreSchemaHandler
from pydantic_core import CoreSchema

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
