"""Languages' English names, from Unicode's CLDR, by their ISO 639 codes."""

from babel import Locale

_NAMES: dict[str, str] = dict(Locale("en").languages)
COMMON = sorted((code for code in _NAMES if len(code) == 2), key=_NAMES.__getitem__)
"""Those with a code of two letters, in the order of their names."""


def language_name(code: str) -> str:
    return _NAMES.get(code, code)
