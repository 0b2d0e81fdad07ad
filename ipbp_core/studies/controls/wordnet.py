"""Derivations from WordNet's database files."""

from collections import defaultdict
from pathlib import Path

from ipbp_core.errors import InputError

_FILES = {"n": ("noun", "NOUN"), "v": ("verb", "VERB"), "a": ("adj", "ADJ"), "r": ("adv", "ADV")}
_DERIVED = ("+", "\\")  # a derivationally related form; the adjective that an adverb comes from

Entry = tuple[str, str]
"""A lemma in lower case, and its UPOS."""


def is_installed(folder: Path) -> bool:
    return all((folder / f"data.{name}").is_file() for name, _ in _FILES.values())


def read_derivations(folder: Path) -> dict[Entry, set[Entry]]:
    """Every entry, with those that it is derived from or gives rise to."""
    synsets: dict[tuple[str, str], list[Entry]] = {}
    pointers: list[tuple[list[Entry], list[str]]] = []
    related: defaultdict[Entry, set[Entry]] = defaultdict(set)
    try:
        for kind, (name, upos) in _FILES.items():
            for line in (folder / f"data.{name}").read_text(encoding="latin-1").splitlines():
                if line.startswith(" "):  # the licence
                    continue
                offset, _, _, size, *rest = line.partition(" | ")[0].split()
                words = 2 * int(size, 16)
                entries = synsets[kind, offset] = [(word.partition("(")[0].lower(), upos) for word in rest[:words:2]]
                links = (rest[at : at + 4] for at in range(words + 1, words + 1 + 4 * int(rest[words]), 4))
                pointers += [(entries, link) for link in links if link[0] in _DERIVED and link[3] != "0000"]
        for entries, (_, offset, kind, ends) in pointers:
            one = entries[int(ends[:2], 16) - 1]
            other = synsets[kind.replace("s", "a"), offset][int(ends[2:], 16) - 1]
            related[one].add(other)
            related[other].add(one)
    except (OSError, ValueError, LookupError) as error:
        raise InputError(
            f"The WordNet files in {folder} cannot be read ({error}). Install them again."
            " The treebank can give the forms instead."
        ) from None
    return {entry: related[entry] for entries in synsets.values() for entry in entries}
