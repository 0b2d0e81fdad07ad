"""Sentences from and to CoNLL-U, with each fault named by its line. CoNLL-X and CoNLL-U Plus are read too."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple
from unicodedata import normalize

from conllu.exceptions import ParseException
from conllu.parser import parse_pair_value

from ipbp_core.corpus.annotation import read_tokens, text_of
from ipbp_core.corpus.blocks import Block, Blocks, way_out
from ipbp_core.corpus.files import TextFile
from ipbp_core.corpus.given import GivenBlocks
from ipbp_core.corpus.rows import COLUMNS, Row, is_word, parse_row, rows_of, written
from ipbp_core.corpus.sentence import Sentence, Tree, base_label, tree_defect
from ipbp_core.errors import InputError, LimitError, quoted
from ipbp_core.names import NO_ARC, ROOT_LABEL

logger = logging.getLogger(__name__)

_KEPT_FAULTS = 200
_MOST_LABELS = 1000
_LONGEST_LABEL = 100
_OF_A_ROOT = (ROOT_LABEL, "_", "-", "--")
_NUMBER = re.compile(r"[0-9]{1,9}")
_EMPTY_NODE = re.compile(r"(?m)^[0-9]+\.[0-9]+\t")
_SENT_ID = re.compile(r"(?m)^#\s*sent_id\s*=[ \t]*(.*)")
_TEXT = re.compile(r"(?m)^#\s*text\s*=")
_NO_HEADS = "it has no HEADs"
_NO_WORDS = "its words are left out, with _ in their place"


class Fault(NamedTuple):
    line: int
    reason: str


class Gold(NamedTuple):
    sentence: Sentence
    tree: Tree
    rows: list[Row]
    document: str
    """The id after its `# newdoc`, or that comment's place if it has none."""
    roots: int
    """How many it had before they were joined."""


class _FaultError(Exception):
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
        self.skipped = self.documents = self._line = 0

    def every(self) -> Iterator[Sentence]:
        """With or without a tree. An unreadable one is an error, because leaving it out would lose text."""
        try:
            for block in self._blocks:
                yield self._sentence(block)[0]
        except _FaultError as error:
            raise InputError(f"{self.named(Fault(*error.args))}. Mend it and parse again.") from None

    def annotated(self) -> Iterator[Gold]:
        """Those with a tree. The others are skipped, and a file that has none is an error."""
        labels: set[str] = set()
        has_words = False
        document = ""
        for block in self._blocks:
            document = self._new_document(block) or document
            try:
                sentence, rows = self._sentence(block)
                tree, roots = self._tree(sentence, list(filter(is_word, rows)))
            except _FaultError as error:
                self.skip(error.args[1], error.args[0])
                continue
            has_words = has_words or any(form.strip("_") for form in sentence.words)
            labels.update(tree.labels)
            if len(labels) > _MOST_LABELS:
                raise LimitError(
                    f"{self.name} has over {_MOST_LABELS:,} different labels by {self._unit} {self._line}. "
                    "Check that its eighth column is DEPREL."
                )
            yield Gold(sentence, tree, rows, document, roots)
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
        return f"{self._place(fault.line)}: {fault.reason}"

    def warn_of_repairs(self) -> None:
        for repair, line in self.repairs.items():
            logger.warning("%s, first at %s %d: %s.", self.name, self._unit, line, repair)

    def _place(self, line: int) -> str:
        return f"{self.name}, {self._unit} {line}"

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

    def _new_document(self, block: Block) -> str | None:
        for key, value in (parse_pair_value(comment[1:]) for comment in block.comments):
            if key.startswith("newdoc"):
                self.documents += 1
                return value or self._place(block.rows[0][0])
        return None

    def _sentence(self, block: Block) -> tuple[Sentence, list[Row]]:
        self._line = block.rows[0][0]
        lines = [(line, _ten_cells(line, cells, self.columns)) for line, cells in block.rows]
        rows = []
        forms: list[str] = []
        for line, cells in lines:
            rows.append(row := _next_row(line, cells, len(forms) + 1))
            if is_word(row):
                forms.append(normalize("NFC", row["form"]))
        if not forms:
            raise _FaultError(self._line, "the sentence has no words")
        conllu = "\n".join([*block.comments, *("\t".join(cells) for _, cells in lines)])
        return Sentence(tuple(forms), conllu, self._place(self._line)), rows

    def _tree(self, sentence: Sentence, words: Sequence[Row]) -> tuple[Tree, int]:
        """And how many roots it was given."""
        if defect := _NO_WORDS if is_wordless(sentence.words) else _head_defect(words):
            raise _FaultError(self._line, defect)
        given = Tree(tuple(int(row["head"]) for row in words), tuple(row["deprel"] for row in words))
        rooted = _without_own_governors(given)
        tree = rooted if self._strict else _with_one_root(rooted, sentence.words)
        if defect := tree_defect(tree.governors) or _label_defect(tree):
            raise _FaultError(self._line, defect)
        if rooted != given:
            self.repairs.setdefault("a root that pointed to itself was given HEAD 0", self._line)
        if tree != rooted:
            repair = "a sentence's further roots were attached to its main one, so it can be fitted on but not scored"
            self.repairs.setdefault(repair, self._line)
        # Other schemes call the top arc ROOT or PRED.
        labels = list(tree.labels)
        labels[tree.governors.index(0)] = ROOT_LABEL
        return Tree(tree.governors, tuple(labels)), rooted.governors.count(0)


class Annotated(NamedTuple):
    conllu: str
    tree: Tree
    upos: Sequence[str | None] = ()


def write_conllu(sentences: Sequence[Annotated | tuple[str, Tree]]) -> str:
    """Each block with HEAD and DEPREL from its tree, DEPS cleared, and UPOS where it had none. The rest is untouched.

    A file with empty nodes is valid only if all its sentences have an enhanced graph. DEPS then repeats the tree, and
    an empty node, which is not predicted, hangs from the root word as `dep`.
    """
    enhanced = any(_EMPTY_NODE.search(each[0]) for each in sentences)
    return "".join(f"{_with_tree(*each, enhanced=enhanced)}\n\n" for each in sentences)


def with_metadata(sentences: Sequence[Annotated]) -> list[Annotated]:
    """UD asks each sentence for a `sent_id` and a `text`. A missing id is the lowest number that is free."""
    taken = {found[1].strip() for each in sentences if (found := _SENT_ID.search(each.conllu))}
    free = (number for number in count(1) if str(number) not in taken)

    def completed(conllu: str) -> str:
        missing = [] if _SENT_ID.search(conllu) else [f"# sent_id = {next(free)}"]
        if not _TEXT.search(conllu):
            forms = [row["form"] for row in rows_of(conllu) if is_word(row)]
            missing.append(f"# text = {text_of(read_tokens(conllu, forms))}")
        lines = conllu.split("\n")
        comments = sum(line.startswith("#") for line in lines)
        return "\n".join([*lines[:comments], *missing, *lines[comments:]])

    return [each._replace(conllu=completed(each.conllu)) for each in sentences]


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


def _with_tree(conllu: str, tree: Tree, upos: Sequence[str | None] = (), *, enhanced: bool) -> str:
    rows = rows_of(conllu)
    for row in rows:
        match row["id"]:
            case int(word):
                head, label = tree.governors[word - 1], tree.labels[word - 1]
                row.update(head=head, deprel=label, deps=[(label, head)] if enhanced else None)
                if upos and row["upos"] == "_":
                    row["upos"] = upos[word - 1]
            case (_, ".", _):
                row["deps"] = [("dep", tree.governors.index(0) + 1)]
            case _:
                row["deps"] = None
    return written((line for line in conllu.split("\n") if line.startswith("#")), rows)


def _ten_cells(line: int, cells: list[str], columns: tuple[str, ...]) -> list[str]:
    if len(cells) != len(columns):
        found = f"found {len(cells)} in {quoted(' '.join(cells), 40)}"
        raise _FaultError(line, f"expected {len(columns)} columns separated by tabs, {found}")
    if columns is COLUMNS and all(cells):
        return cells
    named = dict(zip(columns, cells, strict=True))
    if not named["FORM"]:
        raise _FaultError(line, "FORM is empty")
    return [named.get(column) or "_" for column in COLUMNS]


def _next_row(line: int, cells: list[str], word: int) -> Row:
    """That of this word, or of a multiword token or an empty node."""
    try:
        row = parse_row(cells)
        if row["id"] == word or (isinstance(row["id"], tuple) and row["head"] == "_"):
            return row
    except (ParseException, ValueError):  # Python refuses a number of thousands of digits
        pass
    hint = "" if _NUMBER.fullmatch(cells[0]) else " (a spreadsheet may have turned it into a date or decimal)"
    raise _FaultError(line, f"expected ID {word}, found {quoted(cells[0])}{hint}")


def _head_defect(words: Sequence[Row]) -> str | None:
    if all(row["head"] == "_" for row in words):
        return _NO_HEADS
    for row in words:
        if not _NUMBER.fullmatch(row["head"]):
            return f"word {row['id']} has HEAD {quoted(row['head'])}, which is not a word's number"
    return None


def _label_defect(tree: Tree) -> str | None:
    for word, (governor, label) in enumerate(zip(tree.governors, tree.labels, strict=True), 1):
        if not governor:
            continue
        if label == "_":
            return f"word {word} has no DEPREL"
        if len(label) > _LONGEST_LABEL:
            return f"word {word} has a DEPREL of over {_LONGEST_LABEL} characters"
        if base_label(label) in (ROOT_LABEL, NO_ARC):
            return f"word {word} has the reserved label {quoted(label)} under word {governor}"
    return None


def _without_own_governors(tree: Tree) -> Tree:
    """spaCy makes the root word its own governor. Under any other label than a root's, that stays a cycle."""
    arcs = enumerate(zip(tree.governors, tree.labels, strict=True), 1)
    governors = (0 if governor == word and _is_of_a_root(label) else governor for word, (governor, label) in arcs)
    return Tree(tuple(governors), tree.labels)


def _with_one_root(tree: Tree, forms: Sequence[str]) -> Tree:
    """The main root is a word before a mark, and then the one with most dependents. The others hang from it."""
    roots = [word for word, governor in enumerate(tree.governors, 1) if not governor]
    if len(roots) < 2:
        return tree
    dependents = Counter(tree.governors)
    is_spelt = {word: any(map(str.isalnum, forms[word - 1])) for word in roots}
    main = max(roots, key=lambda word: (is_spelt[word], dependents[word]))
    governors = list(tree.governors)
    labels = list(tree.labels)
    for word in set(roots) - {main}:
        governors[word - 1] = main
        if _is_of_a_root(labels[word - 1]):
            labels[word - 1] = "dep" if is_spelt[word] else "punct"
    return Tree(tuple(governors), tuple(labels))


def _is_of_a_root(label: str) -> bool:
    return base_label(label).lower() in _OF_A_ROOT
