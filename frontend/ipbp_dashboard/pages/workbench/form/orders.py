"""A filled form, and the order that it gives to the API."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ipbp_dashboard.api.client import ApiError, Schema
from ipbp_dashboard.pages.workbench.form.fields import Field, Kept, Stored
from ipbp_dashboard.pages.workbench.form.schema import FURTHER, OTHER_SHARE, SHARES, fields_of
from ipbp_dashboard.ui.address import Query
from ipbp_dashboard.ui.wording import quoted


class FieldError(ApiError):
    def __init__(self, message: str, field: str) -> None:
        super().__init__(message)
        self.field = field


@dataclass(frozen=True)
class Form:
    schema: Schema
    kept: Kept
    values: Mapping[str, Any]
    """Each widget's value is under its field's name."""

    @classmethod
    def opening(cls, schema: Schema, kept: Kept, query: Query) -> "Form":
        values = {field.name: field.opening(query, kept) for field in fields_of(schema)}
        if "held_out" in values and "treebank" not in query:  # the job learns from it, and dev is listed before train
            values["treebank"] = next((each for each in kept["treebank"] if "train" in each), values["treebank"])
        return cls(schema, kept, values)

    @property
    def kind(self) -> str:
        return str(self.schema["properties"]["kind"]["const"])

    @cached_property
    def fields(self) -> dict[str, Field]:
        return {field.name: field for field in fields_of(self.schema)}

    @property
    def shown(self) -> list[Field]:
        """No other field goes into the order."""
        return [x for x in self.fields.values() if not x.only_if or self.values[x.only_if[0]] == x.only_if[1]]

    @property
    def address(self) -> dict[str, str]:
        return {x.name: text for x in self.shown if (text := x.in_address(self.values[x.name])) is not None}

    @property
    def uses_probe(self) -> bool:
        """A study is of the probe that is chosen on the page, unless it can take a model and is given one."""
        has_probe = "probe" in self.schema["properties"]
        return has_probe and ("probe" in self.schema.get("required", ()) or "model" not in self.address)

    def problem(self, name: str) -> str | None:
        """An empty field is no fault until the job is started."""
        try:
            self.fields[name].read(self.values[name], self.kept)
        except ApiError as error:
            return str(error)
        return None

    def order(self, probe: str) -> dict[str, Any]:
        given = {field.name: value for field in self.shown if (value := self._read(field)) is not None}
        if (held_out := given.get("held_out")) in (*SHARES, OTHER_SHARE):
            del given["held_out"]
            given["split"] = SHARES.get(held_out) or given["split"]
        order: dict[str, Any] = {"kind": self.kind} | ({"probe": probe} if self.uses_probe else {})
        for name, value in given.items():
            if isinstance(self.fields[name], Stored) and name.removeprefix(FURTHER) in self.fields.keys() - {name}:
                order[name.removeprefix(FURTHER)] = self._joined(given.get(name.removeprefix(FURTHER)), value, name)
            elif "." in name:
                outer, inner = name.split(".", 1)
                parts = order.get(outer)
                order[outer] = (parts if isinstance(parts, dict) else {}) | {inner: value}
            else:
                order.setdefault(name, value)
        return order

    def _read(self, field: Field) -> Any:
        try:
            value = field.read(self.values[field.name], self.kept)
        except ApiError as error:
            raise FieldError(str(error), field.name) from None
        if value is None and field.required:
            has_none = isinstance(field, Stored) and not field.others and not self.kept[field.names]
            remedy = "You have none yet, so add one first." if has_none else "This job needs it."
            raise FieldError(f"{quoted(field.title)} is empty. {remedy}", field.name)
        return value

    def _joined(self, first: str | None, further: list[str], name: str) -> list[str]:
        if first is None:
            title = self.fields[name.removeprefix(FURTHER)].title
            raise FieldError(f"Choose the first file under {quoted(title)}, or take the further ones out.", name)
        if first in further:
            raise FieldError(f"{quoted(first)} is chosen twice. Take it out of the further ones.", name)
        return [first, *further]
