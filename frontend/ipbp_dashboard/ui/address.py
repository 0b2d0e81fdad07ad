"""Every view has an address. A value in it that makes no sense gives way to a default, and the page says so."""

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

from flask import has_request_context, request

from ipbp_dashboard.api.types import ModelRecord
from ipbp_dashboard.ui.wording import quoted


class Query:
    def __init__(self, search: str) -> None:
        self._values = dict(parse_qsl(search.removeprefix("?"), keep_blank_values=True))
        self._remarks: dict[str, str] = {}
        self._unusual: set[str] = set()

    @property
    def remarks(self) -> list[str]:
        """These say which values were set aside while the page was built. The frame shows them."""
        return list(self._remarks.values())

    def is_unusual(self, *names: str) -> bool:
        """Whether the address gave one of these choices another value than its default."""
        return not self._unusual.isdisjoint(names)

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def with_values(self, values: Mapping[str, object]) -> "Query":
        """The same address with further values. What is said of them is shown with the rest."""
        extended = Query("")
        extended._values = self._values | {name: str(value) for name, value in values.items()}
        extended._remarks, extended._unusual = self._remarks, self._unusual
        return extended

    def text(self, name: str, default: str) -> str:
        return self._values.get(name, default)

    def choice(self, name: str, choices: Iterable[str], default: str | None = None) -> str:
        """The result is one of `choices`, and the first unless the address or `default` names another."""
        options = list(choices)
        asked = self._values.get(name)
        chosen = next(value for value in (asked, default, options[0]) if value in options)
        if chosen != (default if default in options else options[0]):
            self._unusual.add(name)
        if asked and asked != chosen:
            title = choices[chosen] if isinstance(choices, Mapping) else chosen
            instead = title if isinstance(title, str) else chosen
            self.remark(name, f"This page has no {_spoken(name)} {quoted(asked)}, so it opened on {quoted(instead)}.")
        return chosen

    def several(self, name: str, choices: Iterable[str], default: Sequence[str] = ()) -> list[str]:
        """The address parts them by commas."""
        options = set(choices)
        if name not in self._values:
            return [value for value in default if value in options]
        asked = [value for value in dict.fromkeys(self._values[name].split(",")) if value]
        if unknown := ",".join(value for value in asked if value not in options):
            self.remark(name, f"This page has no {quoted(unknown)} for {_spoken(name)}, so that is left out.")
        if set(asked) != options.intersection(default):
            self._unusual.add(name)
        return [value for value in asked if value in options]

    def flag(self, name: str) -> bool:
        value = self._values.get(name, "")
        if value not in ("", "0", "1"):
            self.remark(name, f"The address gives {_spoken(name)} as {quoted(value)}, not as 1 or 0, so it is off.")
        if value == "1":
            self._unusual.add(name)
        return value == "1"

    def index(self, name: str, count: int) -> int | None:
        return self._number(name, range(count))

    def head(self, model: ModelRecord) -> tuple[int | None, int | None]:
        """The layer and the head. In a hybrid model only some layers have heads."""
        return self._number("layer", model["layer_numbers"]), self.index("head", model["heads"])

    def _number(self, name: str, allowed: Container[int]) -> int | None:
        value = self._values.get(name, "")
        if value.isdecimal() and len(value) < 9 and int(value) in allowed:
            return int(value)
        if value:
            self.remark(name, f"There is no {_spoken(name)} {quoted(value)} here, so it was not used.")
        return None

    def remark(self, name: str, message: str | None) -> None:
        """Say what became of one value, in place of what was said of it before."""
        self._remarks.pop(name, None)
        if message:
            self._remarks[name] = message


def _spoken(name: str) -> str:
    return name.replace("_", " ")


def rooted(path: str) -> str:
    """The path as the browser knows it, which a proxy may show under a prefix."""
    return quote(request.script_root, safe="/%~@+") + path if has_request_context() else path


def link(path: str, panel: str | None = None, /, **values: Any) -> str:
    """The page opens at the element whose id is `panel`."""
    query = urlencode({name: value for name, value in values.items() if value is not None}, errors="replace")
    return f"{rooted(path)}?{query}{f'#{panel}' if panel else ''}"
