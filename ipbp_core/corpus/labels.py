"""Gold labels against those of a probe. A label is the same in upper and lower case."""

import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from ipbp_core.corpus.sentence import Tree, base_label
from ipbp_core.corpus.treebank import Treebank
from ipbp_core.errors import first_few, quoted
from ipbp_core.names import NO_ARC, ROOT_LABEL

logger = logging.getLogger(__name__)

_NAMED_LABELS = 20


def labels_of(treebank: Treebank) -> Counter[str]:
    return Counter(label for example in treebank.examples for label in example.tree.labels)


def in_one_case(treebank: Treebank) -> Treebank:
    """Labels that differ only in case become one, in the spelling that most words have."""
    usual: dict[str, str] = {}
    for label, _ in labels_of(treebank).most_common():
        usual.setdefault(label.lower(), label)
        usual.setdefault(base_label(label).lower(), base_label(label))
    bases = {label for label in usual.values() if label == base_label(label)}
    return spelled_as(treebank, [x for x in usual.values() if base_label(x) in bases])


def spelled_as(treebank: Treebank, known: Iterable[str]) -> Treebank:
    """The treebank with its labels in the case that they have among the known ones."""
    spellings = {each for label in known for each in (label, base_label(label))} - {ROOT_LABEL, NO_ARC}
    by_lower_case = {label.lower(): label for label in sorted(spellings)}

    def respelled(label: str) -> str:
        base = base_label(label)
        if label in spellings or not (known_base := by_lower_case.get(base.lower())):
            return label
        if label.lower() in by_lower_case or base in spellings:
            return by_lower_case.get(label.lower(), label)
        subtype = label.removeprefix(base)
        return known_base + (subtype.upper() if known_base.isupper() else subtype.lower())

    changes = {label: new for label in labels_of(treebank) if (new := respelled(label)) != label}
    if not changes:
        return treebank
    old, new = map(quoted, next(iter(changes.items())))
    logger.warning("%s: labels were matched whatever their case, so that %s is %s.", treebank.name, old, new)
    examples = (
        replace(x, tree=Tree(x.tree.governors, tuple(changes.get(label, label) for label in x.tree.labels)))
        for x in treebank.examples
    )
    return replace(treebank, examples=tuple(examples))


def warn_of_unknown_labels(gold: Treebank, known: Iterable[str]) -> None:
    """Subtypes are left out, as they are in scoring."""
    bases = set(map(base_label, known))
    counts = labels_of(gold)
    unknown: Counter[str] = Counter()
    for label, count in counts.items():
        if base_label(label) not in bases:
            unknown[base_label(label)] += count
    if not unknown:
        return
    named = [f"{quoted(label)} ({count:,})" for label, count in unknown.most_common()]
    logger.warning(
        "%s has labels that the probe was not fitted on, so LAS counts %s of its %s words as wrong: %s.",
        gold.name,
        f"{unknown.total():,}",
        f"{counts.total():,}",
        first_few(named, _NAMED_LABELS),
    )
