"""What a treebank file holds and what is wrong with it, before any model is run."""

from collections import Counter
from pathlib import Path

from ipbp_core.corpus.annotation import starts_document
from ipbp_core.corpus.files import read_text
from ipbp_core.corpus.reading import read_conllu
from ipbp_core.corpus.sentence import main_script
from ipbp_core.corpus.treebank import PathLike, too_small, why_unusable
from ipbp_core.errors import InputError
from ipbp_core.options import RARE_BELOW
from ipbp_core.record import Frozen
from ipbp_core.settings import Settings

_LISTED = 200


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
    return report_on(read_text(Path(path)), Path(path).name)


def report_on(text: str, name: str) -> TreebankReport:
    reading, settings = read_conllu(text, name), Settings.read()
    faults, usable = reading.unreadable + reading.bad_trees, []
    named = {fault[: fault.index(": ", len(name))] for fault in reading.bad_trees}
    if not any(each.tree for each in reading.sentences):
        raise InputError(why_unusable(name, faults, len(reading.sentences)))
    for each in reading.sentences:
        if reason := settings.too_many_words(each.words) if each.tree else "it has no HEADs":
            faults += [f"{each.place}: {reason}"] * (each.place not in named)
        else:
            usable.append(each)

    labels = Counter(label for each in usable if each.tree for label in each.tree.without_subtypes().labels)
    rare = ", ".join(label for label, count in labels.items() if count < RARE_BELOW)
    general = [
        too_small(len(usable)),
        rare and f"These labels have under {RARE_BELOW} examples, so are unreliable: {rare}.",
    ]
    repairs = [Remark(line=line, message=_sentence(repair)) for repair, line in reading.repairs.items()]
    parts = (fault.removeprefix(f"{name}, line ").split(": ", 1) for fault in faults)
    errors = sorted((int(line), message) for line, message in parts)
    return TreebankReport(
        name=name,
        sentences=len(usable),
        words=labels.total(),
        documents=max(1, sum(starts_document(each.conllu) for each in reading.sentences)),
        skipped=len(errors),
        labels=dict(labels.most_common()),
        script=main_script(word for each in usable for word in each.words),
        has_coreference=any("Entity=(" in each.conllu for each in usable),
        warnings=(*(Remark(line=None, message=message) for message in general if message), *repairs),
        errors=tuple(Remark(line=line, message=_sentence(message)) for line, message in errors[:_LISTED]),
    )


def _sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:]}."
