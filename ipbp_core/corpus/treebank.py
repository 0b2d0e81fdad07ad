"""The annotated sentences of one or more treebanks, for fitting and scoring."""

import hashlib
import io
import logging
import os
import random
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count
from pathlib import Path

from ipbp_core.corpus.annotation import Tag, Token, entities_in, tags_in, tokens_in
from ipbp_core.corpus.bundles import Bundle, Purpose, files_for, files_of, is_bundle, open_path, whole_names
from ipbp_core.corpus.conllu import Gold, Reading
from ipbp_core.corpus.files import TextFile
from ipbp_core.corpus.given import GivenBlocks, GoldSentence, in_order
from ipbp_core.corpus.sentence import Tree
from ipbp_core.errors import InputError, counted
from ipbp_core.languages import treebank_in_file_name
from ipbp_core.names import UNTAGGED
from ipbp_core.settings import Settings
from ipbp_core.tabular import Rows, Tabular

logger = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]

_NAMED_FAULTS = 10
_ENOUGH_SENTENCES = 500

MOST_TREEBANKS = 50
"""Each takes memory during a fit. More files than this are likely to be the documents of one treebank."""


@dataclass(frozen=True, slots=True)
class Example:
    """A sentence with its gold tree."""

    words: tuple[str, ...]
    tree: Tree
    place: str = ""
    tags: tuple[Tag, ...] = ()
    entities: tuple[tuple[int, ...], ...] = ()
    """For each entity that the sentence mentions more than once, the mentions' head words."""
    document: str = ""
    """The id after its `# newdoc`, or that comment's place if it has none. It is empty outside any document."""
    treebank: str = ""
    """The name of the file that it was read from. Of two files with one name, the second has ` (2)` added. The parts
    of a UD file share the whole file's name."""
    tokens: tuple[Token, ...] = ()
    """How the words were written."""
    roots: int = 1
    """How many its treebank gave it. The tree has one, so with more it has arcs that nobody annotated."""
    subtyped: tuple[str, ...] = ()
    """The labels as the treebank has them, if a fit has dropped the tree's subtypes."""
    number: int = field(default=0, compare=False)
    """Its index among the sentences of a fit, which takes them in another order."""


@dataclass(frozen=True)
class Treebank(Tabular):
    """Sentences that have been read. Whatever takes CoNLL-U files takes one of these too."""

    name: str
    examples: tuple[Example, ...] = field(repr=False)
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

    def _rows(self) -> Rows:
        for number, example in enumerate(self.examples, 1):
            arcs = zip(example.words, example.tree.governors, example.tree.labels, strict=True)
            for word, (form, governor, label) in enumerate(arcs, 1):
                yield {"sentence": number, "id": word, "form": form, "head": governor, "deprel": label}

    def _notes(self) -> list[str]:
        return [f"{self.name} has {counted(len(self.examples), 'sentence')}."]


Files = PathLike | Treebank | io.StringIO | Sequence[PathLike | Treebank] | Iterable[GoldSentence]
"""A treebank in any form: CoNLL-U in files, folders or archives or as text, or gold sentences in memory."""

_WHOLE = (str, os.PathLike, Treebank, io.StringIO)


def count_words(*groups: Sequence[Example]) -> int:
    return sum(len(example.words) for examples in groups for example in examples)


def read_treebank(
    source: Files, settings: Settings, *, strict: bool = False, called: str = "treebank", purpose: Purpose = "fitting"
) -> Treebank:
    """A faulty sentence is named, skipped and counted, or with `strict` stops the reading.

    Sentences in memory have no file's name, so messages say what they are `called`. Of a folder or an archive, only
    the split that suits the `purpose` is read. For scoring, sentences with several roots are faulty too.
    """
    name = f"{called} in memory"
    sources = [source] if isinstance(source, _WHOLE) else in_order(source)
    if sources is None:
        raise InputError(f"A {type(source).__name__} is not a treebank. Give CoNLL-U files, or a list of sentences.")
    if all(isinstance(given, _WHOLE) for given in sources):
        parts = [_read_whole(given, name, settings, purpose, strict=strict) for given in sources]
    else:
        parts = [parse_treebank(GivenBlocks(sources, name), strict=strict)]
    if not parts:
        raise InputError("No treebank was given. Name at least one CoNLL-U file.")
    return _scorable(_joined(parts), strict=strict) if purpose == "scoring" else _joined(parts)


def why_unscored(example: Example) -> str | None:
    if example.roots == 1:
        return None
    return f"it has {example.roots} roots, and the arcs that would join them are not the treebank's"


def _scorable(treebank: Treebank, *, strict: bool) -> Treebank:
    faults = [f"{example.place}: {reason}" for example in treebank.examples if (reason := why_unscored(example))]
    if len(faults) == len(treebank.examples):
        raise InputError(f"No sentence of {treebank.name} can be scored. {faults[0]}. Give each tree one root.")
    report_skipped(faults, len(faults), strict=strict)
    kept = tuple(example for example in treebank.examples if not why_unscored(example))
    return Treebank(treebank.name, kept, treebank.skipped + len(faults))


def own_dev_splits(source: Files, settings: Settings, *, strict: bool) -> Treebank | None:
    """What a fit is scored on if it is given only folders and archives, and each has a dev split."""
    sources = source if isinstance(source, list | tuple) else [source]
    paths = [Path(given) for given in sources if isinstance(given, str | os.PathLike)]
    if len(paths) < len(sources) or not all(map(is_bundle, paths)):
        return None
    for path in paths:
        with open_path(path, settings.max_file_bytes) as opened:
            if not isinstance(opened, Bundle) or not files_of(opened, "dev"):
                return None
    return read_treebank(paths, settings, strict=strict, purpose="scoring")


def _joined(parts: Sequence[Treebank]) -> Treebank:
    examples = list(parts[0].examples)
    for part in parts[1:]:
        names = _free_names(part.examples, examples)
        examples += [replace(x, treebank=names[x.treebank]) for x in part.examples]
    wholes = whole_names({example.treebank for example in examples})
    examples = [x if wholes[x.treebank] == x.treebank else replace(x, treebank=wholes[x.treebank]) for x in examples]
    return Treebank(" + ".join(part.name for part in parts), tuple(examples), sum(part.skipped for part in parts))


def _free_names(added: Sequence[Example], earlier: Sequence[Example]) -> dict[str, str]:
    """Files in different folders can share a name, and need not share a language."""
    taken = {example.treebank for example in earlier}
    names = {}
    for name in dict.fromkeys(example.treebank for example in added):
        choices = chain([name], (f"{name} ({number})" for number in count(2)))
        names[name] = next(choice for choice in choices if choice not in taken)
        taken.add(names[name])
    return names


def _read_whole(
    given: PathLike | Treebank | io.StringIO, name: str, settings: Settings, purpose: Purpose, *, strict: bool
) -> Treebank:
    if isinstance(given, Treebank):
        return given
    if isinstance(given, io.StringIO):
        stream = io.BytesIO(given.getvalue().encode(errors="surrogatepass"))
        return parse_treebank(TextFile(stream, name, settings.max_file_bytes), strict=strict)
    with open_path(Path(given), settings.max_file_bytes) as opened:
        files = opened.files(files_for(opened, purpose)) if isinstance(opened, Bundle) else [opened]
        return _joined([parse_treebank(file, strict=strict) for file in files])


def sample_treebank() -> Treebank:
    """A few sentences of our own."""
    path = Path(__file__).with_name("samples.conllu")
    with path.open("rb") as stream:
        return parse_treebank(TextFile(stream, path.name, None))


def parse_treebank(file: TextFile | GivenBlocks, *, strict: bool = False, quiet: bool = False) -> Treebank:
    """Its warnings can quote the file. With `quiet` there are none."""
    reading = Reading(file, strict=strict)
    usable = tuple(_example(gold, file.name) for gold in reading.annotated())
    if not quiet:
        reading.warn_of_repairs()
    if strict or not quiet:
        report_skipped(list(map(reading.named, reading.faults)), reading.skipped, strict=strict)
    return Treebank(file.name, usable, reading.skipped)


def too_small(sentences: int) -> str | None:
    if sentences >= _ENOUGH_SENTENCES:
        return None
    return (
        f"With {counted(sentences, 'sentence')}, the treebank is too small for a good probe. Accuracy "
        f"climbs steeply up to about {_ENOUGH_SENTENCES}, and mutual information from few examples is uncertain."
    )


def _example(gold: Gold, name: str) -> Example:
    # Words and labels recur, so one copy of each keeps a large treebank small.
    words, labels = (tuple(map(sys.intern, texts)) for texts in (gold.sentence.words, gold.tree.labels))
    return Example(
        words,
        Tree(gold.tree.governors, labels),
        place=gold.sentence.place,
        tags=tags_in(gold.rows),
        entities=entities_in(gold.rows, gold.tree),
        document=gold.document,
        treebank=name,
        tokens=tokens_in(gold.rows, words),
        roots=gold.roots,
    )


def report_skipped(first: Sequence[str], count: int, *, strict: bool) -> None:
    if first and strict:
        raise InputError(f"{first[0]}. Mend it, or turn off strict reading to skip it.")
    for fault in first[:_NAMED_FAULTS]:
        logger.warning("Skipped: %s.", fault)
    if count > _NAMED_FAULTS:
        logger.warning("Skipped %d more faulty sentences.", count - _NAMED_FAULTS)


def treebank_of(example: Example) -> str:
    return treebank_in_file_name(example.treebank)


def by_treebank(examples: Sequence[Example]) -> dict[str, list[int]]:
    """The examples' indices under each treebank's name, in the order that the treebanks were given."""
    indices: defaultdict[str, list[int]] = defaultdict(list)
    for index, example in enumerate(examples):
        indices[treebank_of(example)].append(index)
    return dict(indices)


def kept_apart(examples: Sequence[Example]) -> dict[str, list[int]]:
    """As `by_treebank`, but empty if there is only one treebank, or if there are too many to keep figures for each."""
    indices = by_treebank(examples)
    return indices if 1 < len(indices) <= MOST_TREEBANKS else {}


def language_of(examples: Sequence[Example], languages: Mapping[str, str | None]) -> str | None:
    """Of one treebank's sentences, given each file's language."""
    return Counter(languages[example.treebank] for example in examples).most_common(1)[0][0]


def balanced(whole: Treebank, words: int | None, seed: int) -> Treebank:
    """Random sentences of each treebank, until they have this many words or the treebank has no more."""
    if words is None:
        return whole
    chosen = []
    for name, indices in by_treebank(whole.examples).items():
        wanted = words
        # Seeded by name, so that a treebank's sample does not depend on which others are there.
        for index in random.Random(f"{seed} {name}").sample(indices, len(indices)):
            if wanted <= 0:
                break
            chosen.append(index)
            wanted -= len(whole.examples[index].words)
    return replace(whole, examples=tuple(whole.examples[index] for index in sorted(chosen)))


def upos_of(example: Example) -> list[str]:
    return [tag.upos for tag in example.tags] or [UNTAGGED] * len(example.words)
