"""A treebank's train, dev and test files, told apart by their names."""

import logging
import re
from collections.abc import Iterable
from typing import Literal

from ipbp_core.corpus.bundles import Bundle
from ipbp_core.errors import InputError

logger = logging.getLogger(__name__)

Split = Literal["train", "dev", "test"]
Purpose = Literal["fitting", "scoring"]

_NAMED_FILES = 6
_SPLITS: dict[Split, str] = {
    "train": "train(?:ing)?",
    "dev": "dev(?:el|elopment)?|val(?:id|idation)?",
    "test": "test(?:ing)?|eval|held-?out",
}
_SPLITS_FOR: dict[Purpose, tuple[Split, ...]] = {"fitting": ("train",), "scoring": ("dev", "test")}


def split_of(file: str) -> Split | None:
    """The last such word in the name counts, since a treebank's own name comes before it."""
    words = re.findall(rf"(?<![a-z])(?:{'|'.join(_SPLITS.values())})(?![a-z])", file.lower())
    return next(split for split, names in _SPLITS.items() if re.fullmatch(names, words[-1])) if words else None


def files_of(bundle: Bundle, split: Split | None) -> list[str]:
    return [name for name in bundle.members if split_of(name) == split]


def in_split_order(bundle: Bundle) -> list[str]:
    return [name for split in (*_SPLITS, None) for name in files_of(bundle, split)]


def files_for(bundle: Bundle, purpose: Purpose) -> list[str]:
    """The choice is always told. Where no file is named for a split, all are one treebank."""
    if len(unnamed := files_of(bundle, None)) == len(bundle.members):
        chosen = unnamed
    else:
        chosen = next(filter(None, (files_of(bundle, split) for split in _SPLITS_FOR[purpose])), [])
    if not chosen:
        raise InputError(
            f"{bundle.name} has no {' or '.join(_SPLITS_FOR[purpose])} split for {purpose}, only "
            f"{_listed(bundle.members)}. To use such a file anyway, give that file itself."
        )
    logger.warning("%s: %s uses %s.", bundle.name, purpose, _listed(chosen))
    return chosen


def warn_of_mixed_splits(files: Iterable[str]) -> None:
    """A pattern such as `*.conllu` brings the dev and test files along with the train file."""
    splits = {name: split_of(name) for name in files}
    others = [name for name, split in splits.items() if split in _SPLITS_FOR["scoring"]]
    if others and "train" in splits.values():
        logger.warning("The fit also uses %s, so later scores there are not those of unseen text.", _listed(others))


def _listed(files: Iterable[str]) -> str:
    names = list(files)
    more = f" and {len(names) - _NAMED_FILES:,} more" if len(names) > _NAMED_FILES else ""
    return ", ".join(names[:_NAMED_FILES]) + more
