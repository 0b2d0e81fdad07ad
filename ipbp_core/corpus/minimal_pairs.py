"""Minimal pairs: a good sentence and a bad one that differ a little. Each file of them is a paradigm."""

import hashlib
import logging
import os
import random
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice, pairwise, takewhile
from pathlib import Path, PurePosixPath
from typing import cast
from unicodedata import normalize

from ipbp_core.corpus.bundles import Bundle, Opener, archive_entries
from ipbp_core.corpus.files import TextFile, open_text
from ipbp_core.corpus.pair_layouts import ALIKE, STARS, Found, Sides, find_pairs, likeness
from ipbp_core.corpus.sentence import require_unicode
from ipbp_core.corpus.sheets import TOP_ROWS, most
from ipbp_core.corpus.treebank import PathLike
from ipbp_core.errors import InputError, LimitError, counted, quoted, shown_name
from ipbp_core.settings import Settings

logger = logging.getLogger(__name__)

BY_RULE = "These pairs were made by rule from a treebank, and no person has checked them."

_MOST_FILES = 200
_MOST_ENTRIES = 50_000
_LAYOUT = "Give JSON Lines with sentence_good and sentence_bad, or a CSV or TSV file with the columns good and bad"
_OF_PAIRS = re.compile(r".*\.(jsonl?|ndjson|csv|tsv|tab|txt)(\.(gz|bz2|xz))?", re.IGNORECASE)
_ABOUT_THE_FILES = re.compile(r"(readme|licen[cs]e|copying|citation|thumbs|desktop)(\..*)?|.*\.md", re.IGNORECASE)
# An example's number and its judgement, as in `(3) b. ?*Who left?`.
_OPENING = re.compile(rf"(\(\d{{1,3}}[a-z]?\) ?)?(\(?\d{{0,3}}[a-h][.)] )?(\([{STARS}?#%]+\) ?|[{STARS}?#%✓✔✗✘ ]*)")
_STAR = re.compile(rf"\([{STARS}]\)|[{STARS}]")
_OPTIONAL_WORDS = re.compile(rf"\([{STARS}]\w|[{STARS}]\(\w|[/{{] ?[{STARS}]")


@dataclass(frozen=True)
class MinimalPair:
    good: str
    bad: str
    place: str = field(default="", compare=False)


@dataclass(frozen=True)
class Paradigm:
    """The pairs of one file, each once."""

    name: str
    pairs: tuple[MinimalPair, ...] = field(repr=False)
    skipped: int = 0
    notes: tuple[str, ...] = ()
    """They tell of pairs that are in doubt, and of files beside it that were not read."""
    doubted: tuple[str, ...] = field(default=(), repr=False)
    """The place of each pair that was left out as doubtful, with the doubt."""

    @property
    def checksum(self) -> str:
        """SHA-256 of the sentences, so that the file's format does not change it."""
        return hashlib.sha256("".join(f"{pair.good}\t{pair.bad}\n" for pair in self.pairs).encode()).hexdigest()

    def sample(self, limit: int | None, seed: int) -> list[MinimalPair]:
        """Up to `limit` of its pairs, in random order."""
        return random.Random(seed).sample(self.pairs, min(limit or len(self.pairs), len(self.pairs)))


class PairSource(ABC):
    """Pairs that are in no file."""

    @abstractmethod
    def _paradigm(self) -> Paradigm: ...


Pairs = PathLike | Paradigm | PairSource | Iterable[PathLike | Paradigm | PairSource]
"""Minimal pairs in any form: files, folders and archives, or pairs that have been read or made."""


def tidy_sentence(text: str) -> str:
    require_unicode(text)
    return " ".join(normalize("NFC", text).split())


def read_paradigms(given: Pairs, settings: Settings, sides: Sides | None = None) -> list[Paradigm]:
    """From files, folders and archives. Results refer to a file by its name, so files of one name are numbered."""
    paradigms: list[Paradigm] = []
    for source in [given] if isinstance(given, str | os.PathLike | Paradigm | PairSource) else given:
        if isinstance(source, Paradigm | PairSource):
            paradigms.append(source if isinstance(source, Paradigm) else source._paradigm())
        elif os.path.isdir(source):
            folder = Path(source).resolve()
            paradigms += _in_bundle(folder.name, dict(_folder_entries(folder)), settings.max_file_bytes, sides)
        else:
            with open_text(Path(source), settings.max_file_bytes) as file:
                paradigms += parse_paradigms(file, settings, sides)
    names = [each.name for each in paradigms]
    return [x if names.count(x.name) == 1 else replace(x, name=f"{x.name} ({n})") for n, x in enumerate(paradigms, 1)]


def parse_paradigms(file: TextFile, settings: Settings, sides: Sides | None) -> list[Paradigm]:
    """There is one for a plain file, and one for each file in an archive."""
    if not file.is_zip and not file.is_tar:
        return [_paradigm_in(file, sides)]
    with archive_entries(file) as entries:
        return _in_bundle(file.name, entries, settings.max_file_bytes, sides)


def _paradigm_in(file: TextFile, sides: Sides | None) -> Paradigm:
    paradigm = paradigm_of(file.name, find_pairs(file, sides), vouched=bool(sides))
    is_made = any(BY_RULE in line for line in islice(file.lines(), 2))
    return replace(paradigm, notes=(*paradigm.notes, BY_RULE)) if is_made else paradigm


def _folder_entries(folder: Path) -> Iterator[tuple[PurePosixPath, Opener]]:
    if len(paths := list(islice(folder.rglob("*"), _MOST_ENTRIES + 1))) > _MOST_ENTRIES:
        raise LimitError(f"{folder} has over {_MOST_ENTRIES:,} entries. Give the folder that has the files of pairs.")
    for path in paths:
        if path.is_file():
            yield PurePosixPath(*path.relative_to(folder).parts), cast(Opener, partial(path.open, "rb"))


def _in_bundle(name: str, entries: Mapping[PurePosixPath, Opener], limit: int, sides: Sides | None) -> list[Paradigm]:
    """A file is named by its path from the folder that holds them all, as `nld/data.tsv` is beside `eng/data.tsv`."""
    shown = (path for path in entries if not any(part.startswith(".") and part != ".." for part in path.parts))
    paths = sorted(path for path in shown if not _ABOUT_THE_FILES.fullmatch(path.name))
    if not (chosen := [path for path in paths if _OF_PAIRS.fullmatch(path.name)]):
        raise InputError(f"{name} holds no file whose name ends in .jsonl, .json, .csv, .tsv or .txt. {_LAYOUT}.")
    if len(chosen) > _MOST_FILES:
        raise LimitError(f"{name} has {len(chosen):,} files of pairs, and {_MOST_FILES} can be read. Give fewer.")
    levels = zip(*(path.parent.parts for path in chosen), strict=False)
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    members = {shown_name("/".join(x.parts[shared:])): entries[x] for x in chosen}
    files = Bundle(name, members, limit).files(members)
    first, *rest = (_paradigm_in(file, sides) for file in files)
    if others := [path for path in paths if not _OF_PAIRS.fullmatch(path.name)]:
        note = (
            f"{name}: left out {counted(len(others), 'file')} whose name does not end as that of a file of pairs does, "
            f"such as {quoted(others[0].name)}."
        )
        logger.warning(note)
        first = replace(first, notes=(*first.notes, note))
    return [first, *rest]


def paradigm_of(name: str, found: Sequence[Found], *, vouched: bool) -> Paradigm:
    """A faulty line stops the reading. A pair that repeats, or whose sentences are the same, is left out.

    So is a doubtful pair, unless the user has `vouched` for the file by saying which sentence is which.
    """
    written = [_tidied(each) for each in found]
    doubts = {pair: f"{pair.place}: {doubt}" for pair in written if (doubt := _doubt(pair))}
    notes = []
    if sign := _sign_of_misreading(written, doubts):
        notes.append(f"Most of {name} does not look like minimal pairs. {sign}.")
        if not vouched:
            raise InputError(
                f"{notes[0]} Mend the file, or name the columns that you mean with the options good and bad (--good, "
                f"--bad). For lines that are good and bad by turns, give {Sides('odd', 'even').as_options}."
            )
    elif doubts:
        fate = "kept" if vouched else "left out"
        notes.append(f"{name}: {fate} {counted(len(doubts), 'doubtful pair')}. {next(iter(doubts.values()))}.")
    for note in notes:
        logger.warning(note)
    taken = [_unmarked(pair) for pair in written if vouched or pair not in doubts]
    pairs = tuple(dict.fromkeys(pair for pair in taken if pair.good != pair.bad))
    if not pairs:
        raise InputError(f"{name} has no pair of two different sentences. " + (notes[0] if notes else f"{_LAYOUT}."))
    if repeated := len(taken) - len(pairs):
        logger.warning("%s: left out %d pairs that repeat or whose two sentences are the same.", name, repeated)
    return Paradigm(name, pairs, len(written) - len(pairs), tuple(notes), () if vouched else tuple(doubts.values()))


def _tidied(found: Found) -> MinimalPair:
    for side, text in (("good", found.good), ("bad", found.bad)):
        if not any(map(str.isalpha, text)):
            raise InputError(f"{found.place}: the {side} sentence is missing, or has no letters. {_LAYOUT}.")
    try:
        return MinimalPair(tidy_sentence(found.good), tidy_sentence(found.bad), found.place)
    except InputError as error:
        raise InputError(f"{found.place}: {error}") from None


def _doubt(pair: MinimalPair) -> str | None:
    if not likeness(pair.good, pair.bad):
        return f"{quoted(pair.good)} and {quoted(pair.bad)} have nothing in common"
    if _STAR.search(pair.good) and not _STAR.search(pair.bad):
        return "the good sentence has a star, and the bad one has none"
    if _OPTIONAL_WORDS.search(pair.bad):
        return f"{quoted(pair.bad)} is shorthand for two sentences"
    return None


def _sign_of_misreading(pairs: Sequence[MinimalPair], doubts: Mapping[MinimalPair, str]) -> str | None:
    """A doubt that holds for most of a file, with the line that shows it best."""
    own = {pair: likeness(pair.good, pair.bad) for pair in pairs}
    if most(own[pair] < ALIKE or pair in doubts for pair in pairs):
        worst = min(own, key=own.__getitem__)
        unlike = f"{worst.place}: {quoted(worst.good)} and {quoted(worst.bad)} have little in common"
        return next(iter(doubts.values()), unlike)
    for ordered in (pairs[:TOP_ROWS], pairs[:TOP_ROWS][::-1]):
        slipped = {one: likeness(one.bad, other.good) > own[one] + ALIKE for one, other in pairwise(ordered)}
        if most(slipped.values()):
            return f"{next(filter(slipped.get, slipped)).place}: the bad sentence fits a neighbour's good one better"
    return None


def _unmarked(pair: MinimalPair) -> MinimalPair:
    """Any model finds a linguist's mark unlikely. What both sentences have, as in `#MeToo`, is their own text."""
    texts = [pair.good, pair.bad]
    if bool(_STAR.search(pair.good)) != bool(_STAR.search(pair.bad)):
        texts = [" ".join(_STAR.sub("", text).split()) for text in texts]
    rests = [_OPENING.sub("", text, count=1) for text in texts]
    if texts[0].removesuffix(rests[0]) != texts[1].removesuffix(rests[1]):
        texts = rests
    return MinimalPair(texts[0], texts[1], pair.place)
