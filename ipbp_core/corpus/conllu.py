"""Sentences from and to CoNLL-U, with each fault named by its line. CoNLL-X and CoNLL-U Plus are read too."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from unicodedata import normalize

from ipbp_core.corpus.files import TextFile
from ipbp_core.corpus.given import GivenBlocks
from ipbp_core.corpus.rows import COLUMNS, DEPREL, DEPS, FORM, HEAD, ID, Block, Blocks, way_out
from ipbp_core.corpus.sentence import Sentence, Tree, base_label, tree_defect
from ipbp_core.errors import InputError, LimitError, quoted
from ipbp_core.options import NO_ARC, ROOT_LABEL

_OF_A_ROOT = (ROOT_LABEL, "_", "-", "--")


def without_own_governors(tree: Tree) -> Tree:
    """spaCy makes the root word its own governor. Under any other label than a root's, that stays a cycle."""
    arcs = enumerate(zip(tree.governors, tree.labels, strict=True), 1)
    governors = (0 if governor == word and _is_of_a_root(label) else governor for word, (governor, label) in arcs)
    return Tree(tuple(governors), tree.labels)


def with_one_root(tree: Tree, forms: Sequence[str]) -> Tree:
    """The main root is a word before a mark, and then the one with most dependents. The others hang from it."""
    roots = [word for word, governor in enumerate(tree.governors, 1) if not governor]
    if len(roots) < 2:
        return tree
    dependents = Counter(tree.governors)
    is_word = {word: any(map(str.isalnum, forms[word - 1])) for word in roots}
    main = max(roots, key=lambda word: (is_word[word], dependents[word]))
    governors = list(tree.governors)
    labels = list(tree.labels)
    for word in set(roots) - {main}:
        governors[word - 1] = main
        if _is_of_a_root(labels[word - 1]):
            labels[word - 1] = "dep" if is_word[word] else "punct"
    return Tree(tuple(governors), tuple(labels))


def _is_of_a_root(label: str) -> bool:
    return base_label(label).lower() in _OF_A_ROOT


logger = logging.getLogger(__name__)

_KEPT_FAULTS = 200
_MOST_LABELS = 1000
_LONGEST_LABEL = 100
_NUMBER = re.compile(r"[0-9]{1,9}")
_RANGE_OR_EMPTY_NODE = re.compile(r"[0-9]+[-.][0-9]+")
_NEW_DOCUMENT = re.compile(r"#\s*newdoc(?:[ _]id)?\b\s*=?(.*)")
_NO_HEADS = "it has no HEADs"
_NO_WORDS = "its words are left out, with _ in their place"


class Fault(NamedTuple):
    line: int
    reason: str


class _BadRowError(Exception):
    """Its arguments are a `Fault`'s."""


class Reading:
    """One pass over a file, by `every` or by `annotated`. The counts are of what has been read so far."""

    def __init__(self, file: TextFile | GivenBlocks, *, strict: bool = False) -> None:
        """Joining several roots adds arcs that the file does not have, so with `strict` they are a fault."""
        self._file = file
        self._strict = strict
        self.name = file.name
        self._blocks = Blocks(file) if isinstance(file, TextFile) else file
        self._unit = "line" if isinstance(file, TextFile) else "sentence"
        self.columns = self._blocks.columns
        self.repairs = self._blocks.repairs
        self.faults: list[Fault] = []
        """The first 200."""
        self.skipped = self.documents = self.roots = self._line = 0
        self.document = ""

    def every(self) -> Iterator[Sentence]:
        """With or without a tree. An unreadable one is an error, because leaving it out would lose text."""
        for block in self._blocks:
            try:
                sentence, _ = self._sentence(block)
            except _BadRowError as error:
                raise InputError(f"{self.named(Fault(*error.args))}. Mend it and parse again.") from None
            yield sentence

    def annotated(self) -> Iterator[tuple[Sentence, Tree]]:
        """Those with a tree. The others are skipped, and a file that has none is an error."""
        labels: set[str] = set()
        has_words = False
        for block in self._blocks:
            if opening := next(filter(None, map(_NEW_DOCUMENT.match, block.comments)), None):
                self.documents += 1
                self.document = opening[1].strip() or f"{self.name}, {self._unit} {block.rows[0][0]}"
            try:
                sentence, words = self._sentence(block)
            except _BadRowError as error:
                self.skip(error.args[1], error.args[0])
                continue
            if isinstance(tree := _NO_WORDS if is_wordless(sentence.words) else self._tree(words), str):
                self.skip(tree)
                continue
            has_words = has_words or any(form.strip("_") for form in sentence.words)
            labels.update(tree.labels)
            if len(labels) > _MOST_LABELS:
                raise LimitError(
                    f"{self.name} has over {_MOST_LABELS:,} different labels by {self._unit} {self._line}. "
                    "Check that its eighth column is DEPREL."
                )
            yield sentence, tree
        if not has_words and (labels or any(fault.reason == _NO_WORDS for fault in self.faults)):
            raise without_words(self.name)
        if not labels:
            raise InputError(self._why_unusable())

    def skip(self, reason: str, line: int | None = None) -> None:
        """Count the latest sentence as faulty."""
        self.skipped += 1
        if len(self.faults) < _KEPT_FAULTS:
            self.faults.append(Fault(line or self._line, reason))

    def named(self, fault: Fault) -> str:
        return f"{self.name}, {self._unit} {fault.line}: {fault.reason}"

    def warn_of_repairs(self) -> None:
        for repair, line in self.repairs.items():
            logger.warning("%s, first at %s %d: %s.", self.name, self._unit, line, repair)

    def _why_unusable(self) -> str:
        if fault := next((each for each in self.faults if each.reason != _NO_HEADS), None):
            advice = way_out(self._file) if isinstance(self._file, TextFile) else ""
            return f"{self.name} has no usable CoNLL-U sentence. The first fault: {self.named(fault)}. {advice}".strip()
        if self.faults:
            return (
                f"{self.name} has no trees: its HEAD column is empty. It can be parsed, but fitting and scoring need "
                "trees."
            )
        return f"{self.name} has no sentences."

    def _sentence(self, block: Block) -> tuple[Sentence, list[list[str]]]:
        """And the rows of its words."""
        self._line = block.rows[0][0]
        rows = [_standard_row(line, cells, self.columns) for line, cells in block.rows]
        words = _word_rows([line for line, _ in block.rows], rows)
        conllu = "\n".join([*block.comments, *map("\t".join, rows)])
        forms = tuple([normalize("NFC", row[FORM]) for row in words])
        return Sentence(forms, conllu, f"{self.name}, {self._unit} {self._line}"), words

    def _tree(self, words: list[list[str]]) -> Tree | str:
        """The gold tree, or the reason why there is none."""
        if all(row[HEAD] == "_" for row in words):
            return _NO_HEADS
        for row in words:
            if not _NUMBER.fullmatch(row[HEAD]):
                return f"word {row[ID]} has HEAD {quoted(row[HEAD])}, which is not a word's number"
        written = Tree(tuple(int(row[HEAD]) for row in words), tuple(row[DEPREL] for row in words))
        rooted = without_own_governors(written)
        self.roots = rooted.governors.count(0)
        tree = rooted if self._strict else with_one_root(rooted, [row[FORM] for row in words])
        if defect := tree_defect(tree.governors) or _label_defect(tree):
            return defect
        if rooted != written:
            self.repairs.setdefault("a root that pointed to itself was given HEAD 0", self._line)
        if tree != rooted:
            self.repairs.setdefault("a sentence's further roots were attached to its main one", self._line)
        # Other schemes call the top arc ROOT or PRED.
        labels = (
            label if governor else ROOT_LABEL for governor, label in zip(tree.governors, tree.labels, strict=True)
        )
        return Tree(tree.governors, tuple(labels))


def is_wordless(forms: Sequence[str]) -> bool:
    """Punctuation may have been left in. One run of underscores is a line drawn in a real text."""
    if any(any(map(str.isalnum, form)) for form in forms):
        return False
    return sum(not form.strip("_") for form in forms) > 1


def without_words(name: str) -> InputError:
    return InputError(
        f"{name} has no words, only _ in their place. Some treebanks ship without their text, because of its licence. "
        "The treebank's README says how to put the words back."
    )


def _standard_row(line: int, cells: list[str], columns: tuple[str, ...]) -> list[str]:
    if len(cells) != len(columns):
        found = f"found {len(cells)} in {quoted(' '.join(cells), 40)}"
        raise _BadRowError(line, f"expected {len(columns)} columns separated by tabs, {found}")
    if columns is COLUMNS and all(cells):
        return cells
    named = dict(zip(columns, cells, strict=True))
    if not named["FORM"]:
        raise _BadRowError(line, "FORM is empty")
    return [named.get(column) or "_" for column in COLUMNS]


def _word_rows(lines: list[int], rows: list[list[str]]) -> list[list[str]]:
    words: list[list[str]] = []
    for line, row in zip(lines, rows, strict=True):
        if row[ID] == str(len(words) + 1):
            words.append(row)
        elif not (_RANGE_OR_EMPTY_NODE.fullmatch(row[ID]) and row[HEAD] == "_"):
            hint = "" if _NUMBER.fullmatch(row[ID]) else " (a spreadsheet may have turned it into a date or decimal)"
            raise _BadRowError(line, f"expected ID {len(words) + 1}, found {quoted(row[ID])}{hint}")
    if not words:
        raise _BadRowError(lines[0], "the sentence has no words")
    return words


def _label_defect(tree: Tree) -> str | None:
    for word, (governor, label) in enumerate(zip(tree.governors, tree.labels, strict=True), 1):
        if governor and label == "_":
            return f"word {word} has no DEPREL"
        if governor and len(label) > _LONGEST_LABEL:
            return f"word {word} has a DEPREL of over {_LONGEST_LABEL} characters"
        if governor and base_label(label) in (ROOT_LABEL, NO_ARC):
            return f"word {word} has the reserved label {quoted(label)} under word {governor}"
    return None


_EMPTY_NODE = re.compile(r"(?m)^[0-9]+\.[0-9]+\t")


def write_conllu(sentences: Sequence[tuple[str, Tree]]) -> str:
    """Each block with HEAD and DEPREL from its tree, and DEPS cleared. Everything else is untouched.

    A file with empty nodes is valid only if all its sentences have an enhanced graph. DEPS then repeats the tree, and
    an empty node, which is not predicted, hangs from the root word as `dep`.
    """
    enhanced = any(_EMPTY_NODE.search(conllu) for conllu, _ in sentences)
    return "".join(_with_tree(conllu, tree, enhanced=enhanced) for conllu, tree in sentences)


def _with_tree(conllu: str, tree: Tree, *, enhanced: bool) -> str:
    lines = []
    for line in conllu.split("\n"):
        row = line.split("\t")
        if not line.startswith("#"):
            row[DEPS] = f"{tree.governors.index(0) + 1}:dep" if "." in row[ID] else "_"
            if row[ID].isdigit():
                word = int(row[ID]) - 1
                row[HEAD] = str(tree.governors[word])
                row[DEPREL] = tree.labels[word]
                row[DEPS] = f"{row[HEAD]}:{row[DEPREL]}" if enhanced else "_"
        lines.append("\t".join(row))
    return "\n".join(lines) + "\n\n"
