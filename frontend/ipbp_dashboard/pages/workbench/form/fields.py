"""These are the kinds of field that the job form has. Each draws its control, and reads that control's value."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from dash import dcc, html

from ipbp_dashboard.api.client import ApiError
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query
from ipbp_dashboard.ui.numbers import Number
from ipbp_dashboard.ui.wording import quoted

Kept = Mapping[str, list[str]]
"""These are the ids of the user's files, under `treebanks`, `pairs` and `texts`."""

LARGEST = 2**32 - 1
_LONGEST_TEXT = 1000


@dataclass(frozen=True)
class Field(ABC):
    name: str
    """The address names the field by this."""
    title: str
    _: KW_ONLY
    option: str | None = None
    """This is the option of an order that the field gives, if that is not `name`."""
    main: bool = False
    """The other fields stand under "More options"."""
    width: int = 150

    @property
    def id(self) -> str:
        return f"work-{self.name}"

    def layout(self, value: Any, kept: Kept) -> html.Div:
        return html.Div([self._control(value, kept), ui.feedback_box(self.id)], className="told")

    def is_changed(self, value: Any) -> bool:
        """Say whether the control holds anything but what it opens on."""
        return bool(value)

    def in_address(self, value: Any) -> str | None:
        return (",".join(value) if isinstance(value, list) else value) or None

    @abstractmethod
    def opening(self, query: Query, kept: Kept) -> Any:
        """The control opens on this value."""

    @abstractmethod
    def read(self, value: Any) -> Any:
        """The result is what the order takes, and None leaves the option out. A wrong value raises `ApiError`."""

    @abstractmethod
    def _control(self, value: Any, kept: Kept) -> Any: ...


@dataclass(frozen=True, kw_only=True)
class _Box(Field, ABC):
    default: str = ""

    def opening(self, query: Query, kept: Kept) -> str:
        return query.text(self.name, self.default)

    def is_changed(self, value: str | None) -> bool:
        return (value or "").strip() != self.default


@dataclass(frozen=True, kw_only=True)
class Typed(_Box):
    """This is a line of text. The fields that read more into their text extend it."""

    blank: str = ""
    """An empty box shows this."""
    missing: str | None = None
    """This is what to say if the box is empty. Without it, the box may be."""

    def read(self, value: str | None) -> Any:
        text = (value or "").strip()
        if not text and self.missing:
            raise ApiError(self.missing)
        return self._parse(text) if text else None

    def _parse(self, text: str) -> Any:
        if len(text) > _LONGEST_TEXT:
            raise ApiError(f"{self.title} has {len(text):,} characters. Give at most {_LONGEST_TEXT:,}.")
        return text

    def _control(self, value: str, kept: Kept) -> html.Label:
        return ui.text_box(self.id, self.title, value, self.width, self.blank)


class Revision(Typed):
    def _parse(self, text: str) -> str:
        if len(text) > 250 or not re.fullmatch(r"\w[\w+-]*(?:[./][\w+-]+)*", text):
            raise ApiError(f"{self.title} is {quoted(text)}. Give a commit, a branch or a tag, such as step1000.")
        return text


@dataclass(frozen=True, kw_only=True)
class Words(Typed):
    """Spaces or commas part its items."""

    most: int = 200

    def _parse(self, text: str) -> list[Any]:
        items = text.replace(",", " ").split()
        if not 1 <= len(items) <= self.most:
            raise ApiError(f"{self.title} has {len(items):,} items. Give from 1 to {self.most:,}.")
        return [self._item(each) for each in items]

    def _item(self, text: str) -> Any:
        return super()._parse(text)


class Counts(Words):
    def _item(self, text: str) -> float:
        return Number(self.id, f"An item of {quoted(self.title)}", least=1, most=LARGEST).required(text)


class Cells(Words):
    def _item(self, text: str) -> dict[str, Any]:
        if not (parts := re.fullmatch(r"(.{1,1000})@([0-9]{1,9})\.([0-9]{1,9})", text)):
            raise ApiError(f"{quoted(text)} is not a cell. Give a label and a head, as in nsubj@7.9.")
        return {"label": parts[1], "layer": int(parts[2]), "head": int(parts[3])}


@dataclass(frozen=True, kw_only=True)
class Amount(_Box):
    least: float = 0
    most: float = LARGEST
    whole: bool = True
    blank: str | None = None

    @property
    def number(self) -> Number:
        return Number(self.id, self.title, self.least, self.most, self.whole, self.blank)

    def layout(self, value: str, kept: Kept) -> html.Div:
        return self._control(value, kept)  # a number's box has its own place for feedback

    def read(self, value: str | None) -> float | None:
        return self.number.read(value)

    def _control(self, value: str, kept: Kept) -> html.Div:
        return self.number.box(value, self.width)


@dataclass(frozen=True, kw_only=True)
class Choice(Field):
    """It opens on its first option. The key `default` leaves the choice to the server."""

    options: Mapping[str, str]

    def opening(self, query: Query, kept: Kept) -> str:
        return query.choice(self.name, self.options)

    def is_changed(self, value: str) -> bool:
        return value != next(iter(self.options))

    def in_address(self, value: str) -> str | None:
        return value if self.is_changed(value) else None

    def read(self, value: str) -> str | None:
        return None if value == "default" else value

    def _control(self, value: str, kept: Kept) -> html.Div:
        return ui.dropdown(self.id, self.title, self.options, value, self.width)


@dataclass(frozen=True, kw_only=True)
class Flag(Field):
    """It opens switched off."""

    gives: Any = True
    """The option takes this while the flag is on."""

    def opening(self, query: Query, kept: Kept) -> list[str]:
        return ["1"] if query.flag(self.name) else []

    def read(self, value: list[str]) -> Any:
        return self.gives if value else None

    def _control(self, value: list[str], kept: Kept) -> dcc.Checklist:
        return dcc.Checklist(ui.listed_options({"1": self.title}), value, id=self.id, className="checks")


@dataclass(frozen=True, kw_only=True)
class File(Field):
    """This chooses one of the user's files. If that is deleted, it is left empty, so that no other takes its place."""

    resource: str
    others: Mapping[str, str] | None = None
    """These choices come before the files. Their keys have a space, which no file's id has."""
    missing: str = ""

    def options(self, kept: Kept) -> dict[str, str]:
        return {**(self.others or {}), **{each: each for each in kept[self.resource]}}

    def is_changed(self, value: Any) -> bool:
        return bool(value != next(iter(self.others)) if self.others else value)

    def read(self, value: Any) -> Any:
        if not value:
            raise ApiError(self.missing)
        return value

    def opening(self, query: Query, kept: Kept) -> Any:
        options = self.options(kept)
        asked = query.text(self.name, "")
        if asked and asked not in options:
            query.remark(self.name, f"You have no file {quoted(asked)}, so {quoted(self.title)} is left empty.")
            return None
        return asked or next(iter(options), None)

    def _control(self, value: Any, kept: Kept) -> html.Div:
        options = ui.listed_options(self.options(kept))
        several = isinstance(value, list)
        control = dcc.Dropdown(
            options,
            value,
            id=self.id,
            multi=several,
            clearable=several,
            style={"width": self.width},
            placeholder="None" if several else "Choose…",
        )
        return ui.field(self.title, control)


class Files(File):
    """This chooses any number of the user's files."""

    def read(self, value: list[str] | None) -> list[str] | None:
        return value or None

    def opening(self, query: Query, kept: Kept) -> list[str]:
        return query.several(self.name, self.options(kept))
