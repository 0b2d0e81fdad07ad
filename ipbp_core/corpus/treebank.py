"""The annotated sentences of one or more files, for fitting and scoring."""

import hashlib
import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ipbp_core.corpus.annotation import Tag, read_entities, read_tags, starts_document
from ipbp_core.corpus.files import read_text
from ipbp_core.corpus.reading import read_conllu
from ipbp_core.corpus.sentence import Sentence, Tree
from ipbp_core.errors import InputError

logger = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]
Files = PathLike | Sequence[PathLike]
_NAMED_FAULTS = 10


@dataclass(frozen=True, slots=True)
class Example:
    """A sentence with its gold tree."""

    words: tuple[str, ...]
    tree: Tree
    place: str = ""
    tags: tuple[Tag, ...] = ()
    entities: tuple[tuple[int, ...], ...] = ()
    """For each entity that the sentence mentions more than once, the mentions' head words."""
    document: int = 0


@dataclass(frozen=True)
class Treebank:
    name: str
    examples: tuple[Example, ...]
    skipped: int = 0

    @property
    def checksum(self) -> str:
        """SHA-256 of the words and trees, so that packing, encoding and comments do not change it."""
        digest = hashlib.sha256()
        for example in self.examples:
            for row in zip(example.words, map(str, example.tree.governors), example.tree.labels, strict=True):
                digest.update("\t".join(row).encode() + b"\n")
            digest.update(b"\n")
        return digest.hexdigest()


def count_words(*groups: Sequence[Example]) -> int:
    return sum(len(example.words) for examples in groups for example in examples)


def read_treebank(source: Files, *, strict: bool = False) -> Treebank:
    """Read CoNLL-U files. A faulty sentence is named, skipped and counted, or with `strict` stops the reading."""
    paths = [Path(source)] if isinstance(source, str | os.PathLike) else [Path(path) for path in source]
    if not paths:
        raise InputError("No treebank was given. Name at least one CoNLL-U file.")
    examples: list[Example] = []
    skipped = 0
    for path in paths:
        reading = read_conllu(read_text(path), path.name)
        usable = list(_examples(reading.sentences, examples[-1].document + 1 if examples else 0))
        faults = reading.unreadable + reading.bad_trees
        if not usable:
            raise InputError(_why_unusable(path, faults, len(reading.sentences)))
        if bare := len(reading.sentences) - len(usable) - len(reading.bad_trees):
            faults.append(f"{path.name}: no HEAD is given in {bare} of its sentences")
        for warning in reading.warnings(path.name):
            logger.warning(warning)
        report_skipped(faults, strict=strict)
        examples += usable
        skipped += len(reading.sentences) + len(reading.unreadable) - len(usable)
    return Treebank(" + ".join(path.name for path in paths), tuple(examples), skipped)


def _examples(sentences: Sequence[Sentence], document: int) -> Iterator[Example]:
    for each in sentences:
        document += starts_document(each.conllu)
        if each.tree:
            entities = read_entities(each.conllu, each.tree)
            yield Example(each.words, each.tree, each.place, read_tags(each.conllu), entities, document)


def report_skipped(faults: Sequence[str], *, strict: bool) -> None:
    if faults and strict:
        raise InputError(f"{faults[0]}. Mend it, or turn off strict reading to skip it.")
    for fault in faults[:_NAMED_FAULTS]:
        logger.warning("Skipped: %s.", fault)
    if len(faults) > _NAMED_FAULTS:
        logger.warning("Skipped %d more faulty sentences.", len(faults) - _NAMED_FAULTS)


def _why_unusable(path: Path, faults: list[str], sentences: int) -> str:
    if faults:
        return f"{path} has no usable CoNLL-U sentence. The first fault: {faults[0]}."
    if sentences:
        return f"{path} has no trees: its HEAD column is empty. It can be parsed, but fitting and scoring need trees."
    return f"{path} has no sentences."
