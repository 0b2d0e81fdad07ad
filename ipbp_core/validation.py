"""The base of every model that validates outside data."""

from typing import Any

from pydantic import BaseModel, GetCoreSchemaHandler
from pydantic_core import CoreSchema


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
