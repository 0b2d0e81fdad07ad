"""Languages' ISO 639 codes and English names, from Unicode's CLDR."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Annotated

from babel import Locale, localedata
from babel.core import get_global
from pydantic import Field

from ipbp_core.errors import InputError, listed, quoted

ENGLISH = "en"
UNDETERMINED = "und"

LanguageCode = Annotated[str, Field(pattern=r"^[a-z]{2,3}$")]

_TAG = re.compile(r"([a-z]{2,3})(?:[-_][a-z0-9]{2,8}){0,3}")
_UD_FILE = re.compile(r"(?<![A-Za-z0-9_])([a-z]{2,3})_[a-z0-9]+(?=-ud-)")


@cache
def _names() -> dict[str, str]:
    return {code: name for code, name in Locale(ENGLISH).languages.items() if code.isalpha() and len(code) <= 3}


@cache
def _codes_by_name() -> dict[str, str]:
    return {name.casefold(): code for code, name in _names().items()}


def language_name(code: str) -> str:
    """`fr` gives `French`. A code that has no known name stands for itself."""
    return _names().get(code, code)


def own_name(code: str) -> str:
    """`ru` gives `русский`. It is empty if CLDR lacks the language."""
    return Locale(code).languages.get(code, "") if localedata.exists(code) else ""


def language_names(codes: Sequence[str], conjunction: str = "and") -> str:
    return listed(map(language_name, codes), conjunction)


def language_code(text: str) -> str | None:
    """`French`, `fr`, `fra` and `fr-CA` all give `fr`. Text that names no known language gives None.

    Where one language's code is another's name, the capital decides: `ga` is Irish, and `Ga` is spoken in Ghana.
    """
    text = text.strip()
    if text in _names():
        return text
    text = text.casefold()
    if text in _codes_by_name():
        return _codes_by_name()[text]
    if not (tag := _TAG.fullmatch(text)):
        return None
    code = tag[1] if tag[1] in _names() else get_global("language_aliases").get(tag[1], "").partition("_")[0]
    return code if code in _names() else None


def stated_language(text: str | None, also: Sequence[str] = ()) -> str | None:
    """The code of a user's choice. `also` are codes to accept though they have no known name."""
    if text is None or text in also:
        return text
    if not isinstance(text, str) or not (code := language_code(text)):
        raise InputError(f"There is no language {quoted(str(text))}. Give its English name or code, as French or fr.")
    return code


def codes_in(text: str | None) -> tuple[str, ...]:
    """The languages that free text lists, as in `English (web)` or `French, Spanish and Italian`."""
    codes = map(language_code, re.split(r"[,;/+&(]|\band\b", text or ""))
    return tuple(dict.fromkeys(code for code in codes if code))


def code_in_file_name(name: str) -> str | None:
    """Universal Dependencies names each file after its language, as in `fr_gsd-ud-train.conllu`."""
    found = _UD_FILE.search(name)
    return (language_code(found[1]) or found[1]) if found else None


def treebank_in_file_name(name: str) -> str:
    """`fr_gsd-ud-train.conllu` gives `fr_gsd`, as do that treebank's other files. Any other name stands for itself."""
    found = _UD_FILE.search(name)
    return found[0] if found else name
