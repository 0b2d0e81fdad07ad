"""A result's origin and notes as comments, which cannot break out of their line."""

import re
import unicodedata
from collections.abc import Sequence

_EARLIER = re.compile(r"^# ipbp_(origin|note_\d+) = .*\n", re.MULTILINE)
_FIRST_ROW = re.compile(r"^[^#\n]", re.MULTILINE)


def one_line(text: str) -> str:
    """The text on one line, with accents joined to their letters and no control character."""
    kept = "".join(each for each in text if each.isspace() or unicodedata.category(each) not in ("Cc", "Cs"))
    return " ".join(unicodedata.normalize("NFC", kept).split())


def commented_conllu(conllu: str, origin: str, notes: Sequence[str]) -> str:
    """They follow the first sentence's own comments. Those of an earlier parse are about other trees, and go."""
    values = {"origin": origin} | {f"note_{number}": note for number, note in enumerate(notes, 1)}
    comments = "".join(f"# ipbp_{name} = {line}\n" for name, value in values.items() if (line := one_line(value)))
    return _FIRST_ROW.sub(lambda row: comments + row[0], _EARLIER.sub("", conllu), count=1)
