"""Every view has an address. Anything in it that makes no sense gives way to a default."""

from collections.abc import Iterable
from typing import Any
from urllib.parse import parse_qsl, urlencode


class Query:
    def __init__(self, search: str) -> None:
        self._values = dict(parse_qsl(search.removeprefix("?"), keep_blank_values=True))

    def text(self, name: str, default: str) -> str:
        return self._values.get(name, default)

    def choice(self, name: str, choices: Iterable[str], default: str | None = None) -> str:
        """The result is one of `choices`, and the first unless the address or `default` names another."""
        options = list(choices)
        return next(value for value in (self._values.get(name), default, options[0]) if value in options)

    def flag(self, name: str) -> bool:
        return self._values.get(name) == "1"

    def number(self, name: str, least: float, most: float, default: float) -> float:
        try:
            value = float(self._values.get(name, ""))
        except ValueError:
            return default
        return value if least <= value <= most else default

    def index(self, name: str, count: int) -> int | None:
        value = self._values.get(name, "")
        return int(value) if value.isdecimal() and len(value) < 9 and int(value) < count else None


def link(path: str, **values: Any) -> str:
    return f"{path}?{urlencode({name: value for name, value in values.items() if value is not None}, errors='replace')}"
