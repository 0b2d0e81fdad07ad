"""These are the kinds of field that the job form has. Each draws its widget, and reads that widget's value."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from dash import dcc

from ipbp_dashboard.api.client import ApiError
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query
from ipbp_dashboard.ui.wording import quoted

Kept = Mapping[str, list[str]]
"""These are the ids of what the server stores, under `treebank`, `pairs`, `text` and `probe`."""

DEFAULT = "the default"
"""A menu has this value while it leaves the choice to the server. No stored thing's id has a space."""


@dataclass(frozen=True, kw_only=True)
class Field(ABC):
    sort: ClassVar[str] = "plain"

    name: str
    """The order and the address both name the field by this. A dot leads into an object of the order."""
    title: str
    help: str = ""
    main: bool = False
    """The other fields stand under "More options"."""
    required: bool = False
    only_if: tuple[str, Any] | None = None
    """The field is shown only while the named field has this value."""

    @property
    def id(self) -> dict[str, str]:
        return {"job-field": self.name, "sort": self.sort}

    @abstractmethod
    def opening(self, query: Query, kept: Kept) -> Any:
        """The widget opens on this value."""

    @abstractmethod
    def in_address(self, value: Any) -> str | None:
        """It is None while the widget holds its default."""

    @abstractmethod
    def read(self, value: Any, kept: Kept) -> Any:
        """The result is what the order takes, and None leaves the option out. A wrong value raises `ApiError`."""

    @abstractmethod
    def widget(self, value: Any, kept: Kept) -> Any: ...


@dataclass(frozen=True, kw_only=True)
class Box(Field):
    """It reports every key at once, so a button that is pressed next reads all that was typed."""

    parse: Callable[[str], Any]
    placeholder: str

    def opening(self, query: Query, kept: Kept) -> str:
        return query.text(self.name, "")

    def in_address(self, value: str | None) -> str | None:
        return (value or "").strip() or None

    def read(self, value: str | None, kept: Kept) -> Any:
        text = self.in_address(value)
        return self.parse(text) if text else None

    def widget(self, value: str, kept: Kept) -> Any:
        return ui.labelled(self.title, dcc.Input(value, id=self.id, placeholder=self.placeholder, spellCheck=False))


@dataclass(frozen=True, kw_only=True)
class Choice(Field):
    titles: Mapping[str, str]
    values: Mapping[str, Any]
    """Both have the values as an address writes them for their keys."""
    default: str | None

    def opening(self, query: Query, kept: Kept) -> str | None:
        return query.choice(self.name, self.titles, self.default) if query.text(self.name, "") else self.default

    def in_address(self, value: str | None) -> str | None:
        return None if value == self.default else value

    def read(self, value: str | None, kept: Kept) -> Any:
        return self.values[value] if value and value != self.default else None

    def widget(self, value: str | None, kept: Kept) -> Any:
        options = ui.listed_options(self.titles)
        menu = dcc.Dropdown(options, value, id=self.id, clearable=False, searchable=False, placeholder="Choose…")
        return ui.field(self.title, menu)


@dataclass(frozen=True, kw_only=True)
class Flag(Field):
    default: bool = False

    def opening(self, query: Query, kept: Kept) -> list[str]:
        return ["1"] if (query.flag(self.name) if self.name in query else self.default) else []

    def in_address(self, value: list[str]) -> str | None:
        return None if bool(value) == self.default else str(len(value))

    def read(self, value: list[str], kept: Kept) -> bool | None:
        return None if bool(value) == self.default and not self.required else bool(value)

    def widget(self, value: list[str], kept: Kept) -> Any:
        return dcc.Checklist(ui.listed_options({"1": self.title}), value, id=self.id, className="checks")


@dataclass(frozen=True, kw_only=True)
class Stored(Field):
    """This chooses among stored things. One that is deleted stays chosen, so that no other takes its place unseen."""

    sort: ClassVar[str] = "stored"

    names: str
    others: Mapping[str, str]
    """These choices come before the stored things."""
    several: bool = False

    def options(self, value: Any, kept: Kept) -> Any:
        gone = {each: f"{each} (missing)" for each in self._gone(value, kept)}
        return ui.listed_options({**self.others, **{each: each for each in kept[self.names]}, **gone})

    def opening(self, query: Query, kept: Kept) -> Any:
        asked = query.text(self.name, "")
        if self.several:
            return [each for each in dict.fromkeys(asked.split(",")) if each]
        if asked or self.others:
            return asked or (DEFAULT if DEFAULT in self.others else None)
        return next(iter(kept[self.names]), None)

    def in_address(self, value: Any) -> str | None:
        return ",".join(self._chosen(value)) or None

    def read(self, value: Any, kept: Kept) -> Any:
        if gone := self._gone(value, kept):
            raise ApiError(f"{quoted(gone[0])} is not on the server, or was deleted. Choose another.")
        return value if self._chosen(value) else None

    def widget(self, value: Any, kept: Kept) -> Any:
        placeholder = "None" if self.several else "Choose…"
        options = self.options(value, kept)
        menu = dcc.Dropdown(
            options, value, id=self.id, multi=self.several, clearable=self.several, placeholder=placeholder
        )
        return ui.field(self.title, menu)

    def _chosen(self, value: Any) -> list[str]:
        return [each for each in ((value or []) if self.several else [value]) if each and each != DEFAULT]

    def _gone(self, value: Any, kept: Kept) -> list[str]:
        return [each for each in self._chosen(value) if each not in self.others and each not in kept[self.names]]
