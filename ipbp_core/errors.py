"""The errors that a user can cause and mend. Each message gives the value, the limit and the remedy."""

from collections.abc import Collection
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


def require_choice(what: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"Unknown {what} {quoted(str(value))}. Choose from: {', '.join(choices)}.")


def require_range(what: str, value: int | None, least: int, most: int = 2**32 - 1) -> None:
    if value is not None and not (isinstance(value, Integral) and least <= value <= most):
        raise InputError(f"The {what} is {value}. Give a whole number from {least} to {most}.")
