"""What a treebank file holds and what is wrong with it, before any model is run."""

from collections import Counter
from pathlib import Path

from ipbp_core.corpus.files import TextFile, open_text
from ipbp_core.corpus.reading import Reading
from ipbp_core.corpus.sentence import script_of
from ipbp_core.corpus.treebank import PathLike, too_small
from ipbp_core.frozen import Frozen
from ipbp_core.options import RARE_BELOW
from ipbp_core.settings import Settings

_SCRIPT_WORDS = 100_000


class Remark(Frozen):
    line: int | None
    """Null for a remark on the whole file."""
    message: str


class TreebankReport(Frozen):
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


def check_treebank(path: PathLike) -> TreebankReport:
    """Counts, warnings and errors by line. A file with no usable sentence raises `InputError`."""
    settings = Settings.read()
    with open_text(Path(path), settings.max_file_bytes) as file:
        return report_on(file, settings)


def report_on(file: TextFile, settings: Settings) -> TreebankReport:
    reading = Reading(file)
    labels: Counter[str] = Counter()
    letters: Counter[str] = Counter()
    usable = 0
    words = 0
    has_coreference = False
    for sentence, tree in reading.annotated():
        if reason := settings.too_many_words(sentence.words):
            reading.skip(reason)
            continue
        if words < _SCRIPT_WORDS:
            letters.update("".join(sentence.words))
        usable = usable + 1
        words = words + len(sentence.words)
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
