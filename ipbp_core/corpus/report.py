"""What a treebank file holds and what is wrong with it, before any model is run."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ipbp_core.corpus.bundles import Bundle, in_split_order, open_path, split_of
from ipbp_core.corpus.conllu import Reading
from ipbp_core.corpus.files import TextFile
from ipbp_core.corpus.sentence import script_of
from ipbp_core.corpus.treebank import PathLike, too_small
from ipbp_core.errors import counted
from ipbp_core.frozen import Frozen
from ipbp_core.names import RARE_BELOW
from ipbp_core.settings import Settings
from ipbp_core.tabular import Rows, Tabular

_SCRIPT_WORDS = 100_000


class Remark(Frozen):
    line: int | None
    """Null for a remark on the whole file."""
    message: str


class TreebankReport(Frozen, Tabular):
    name: str
    sentences: int
    """Those that can be used."""
    words: int
    documents: int
    skipped: int
    labels: dict[str, int]
    script: str | None
    has_coreference: bool
    warnings: tuple[Remark, ...]
    errors: tuple[Remark, ...]
    """The first 200 skipped sentences."""

    def _rows(self) -> Rows:
        return ({"label": label, "count": count, "treebank": self.name} for label, count in self.labels.items())

    def _notes(self) -> list[str]:
        counts = f"{counted(self.sentences, 'usable sentence')} with {counted(self.words, 'word')}"
        remarks = (f"Line {x.line}: {x.message}" if x.line else x.message for x in (*self.warnings, *self.errors))
        return [f"{self.name} has {counts}, and {self.skipped:,} that cannot be used.", *remarks]


def check_treebank(path: PathLike) -> TreebankReport:
    """Counts, warnings and errors by line. A file with no usable sentence raises `InputError`.

    The counts of a folder or an archive are those of all its splits, and each remark names its file.
    """
    settings = Settings.read()
    with open_path(Path(path), settings.max_file_bytes) as opened:
        if isinstance(opened, Bundle):
            return _together(opened.name, [report_on(x, settings) for x in opened.files(in_split_order(opened))])
        return report_on(opened, settings)


def _together(name: str, reports: Sequence[TreebankReport]) -> TreebankReport:
    labels: Counter[str] = Counter()
    warnings = []
    errors = []
    for each in reports:
        labels.update(each.labels)
        role = f"the {split} split" if (split := split_of(each.name)) else "named for no split"
        summary = f"{each.name} is {role}, with {counted(each.sentences, 'sentence')}."
        warnings.append(Remark(line=None, message=summary))
        warnings += [Remark(line=x.line, message=f"{each.name}: {x.message}") for x in each.warnings]
        errors += [Remark(line=x.line, message=f"{each.name}: {x.message}") for x in each.errors]
    counts = {
        field: sum(getattr(x, field) for x in reports) for field in ("sentences", "words", "documents", "skipped")
    }
    return TreebankReport(
        name=name,
        labels=dict(labels.most_common()),
        script=reports[0].script,
        has_coreference=any(each.has_coreference for each in reports),
        warnings=tuple(warnings),
        errors=tuple(errors),
        **counts,
    )


def report_on(file: TextFile, settings: Settings) -> TreebankReport:
    reading = Reading(file)
    labels: Counter[str] = Counter()
    letters: Counter[str] = Counter()
    usable = 0
    words = 0
    has_coreference = False
    for sentence, tree, *_ in reading.annotated():
        if reason := settings.too_many_words(sentence.words):
            reading.skip(reason)
            continue
        if words < _SCRIPT_WORDS:
            letters.update("".join(sentence.words))
        usable += 1
        words += len(sentence.words)
        labels.update(tree.without_subtypes().labels)
        has_coreference = has_coreference or "Entity=(" in sentence.conllu

    rare = ", ".join(label for label, count in labels.items() if count < RARE_BELOW)
    general = [
        too_small(usable),
        rare and f"These labels have under {RARE_BELOW} examples, so are unreliable: {rare}.",
    ]
    repairs = [Remark(line=line, message=_sentence(repair)) for repair, line in reading.repairs.items()]
    return TreebankReport(
        name=file.name,
        sentences=usable,
        words=words,
        documents=max(1, reading.documents),
        skipped=reading.skipped,
        labels=dict(labels.most_common()),
        script=script_of(letters),
        has_coreference=has_coreference,
        warnings=(*(Remark(line=None, message=message) for message in general if message), *repairs),
        errors=tuple(Remark(line=line, message=_sentence(message)) for line, message in reading.faults),
    )


def _sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:]}."
