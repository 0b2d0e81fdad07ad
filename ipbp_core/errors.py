"""The errors that a user can cause and mend. Each message gives the value, the limit and the remedy."""

from collections.abc import Collection, Iterable
from numbers import Integral


class IpbpError(Exception):
    """Base of every error whose message is written for the user."""


class InputError(IpbpError, ValueError):
    """Text, a treebank or a setting cannot be used as given."""


class LimitError(InputError):
    """Input is larger than a limit allows."""


class NotFoundError(IpbpError, LookupError):
    """Nothing has the given id or folder."""


class ModelError(IpbpError):
    """A model cannot be loaded or probed."""


class CannotInterveneError(ModelError):
    """A model can be probed, but its predictions cannot be read or its attention cannot be changed."""


class ProbeError(IpbpError):
    """A stored probe cannot be read or written."""


class StorageError(IpbpError):
    """Something under `IPBP_HOME` cannot be read or written."""


def quoted(text: str, width: int = 60) -> str:
    """A user's text, made short and printable for a message."""
    return repr(text if len(text) <= width else text[: width - 1] + "…")


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def listed(names: Iterable[str], word: str = "and") -> str:
    """As in `a, b and c`. There must be at least one."""
    *rest, last = names
    return f"{', '.join(rest)} {word} {last}" if rest else last


def first_few(names: Iterable[str], most: int) -> str:
    """As in `a, b and 7 more`, or `a, b` if those are all."""
    given = list(names)
    return ", ".join(given[:most]) + (f" and {len(given) - most:,} more" if len(given) > most else "")


def shown_name(name: str) -> str:
    """A file's name as messages and records hold it: printable, and with only its end if it is very long."""
    return "".join(filter(str.isprintable, name))[-200:]


def require_choice(what: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"Unknown {what} {quoted(str(value))}. Choose from: {', '.join(choices)}.")


def require_range(what: str, value: int | None, least: int, most: int = 2**32 - 1) -> None:
    if value is not None and not (isinstance(value, Integral) and least <= value <= most):
        raise InputError(f"The {what} is {value}. Give a whole number from {least} to {most}.")
