"""The opening that a fit and every study of a treebank share: read the treebanks, load the model, take a sample."""

from __future__ import annotations

import logging
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, TypeVar

from ipbp_core.attention.model import AttentionModel
from ipbp_core.attention.scorer import runnable
from ipbp_core.compute.context import Context
from ipbp_core.corpus.bundles import warn_of_mixed_splits
from ipbp_core.corpus.hashes import SentenceHashes
from ipbp_core.corpus.labels import in_one_case, labels_of, spelled_as
from ipbp_core.corpus.treebank import Example, Files, Treebank, own_dev_splits, read_treebank
from ipbp_core.errors import InputError
from ipbp_core.evaluation.seen import Overlap
from ipbp_core.options import SampleOptions

logger = logging.getLogger(__name__)

Item = TypeVar("Item")
Model = TypeVar("Model", bound="AttentionModel")


@dataclass(frozen=True)
class Prepared(Generic[Model]):
    model: Model
    given: Treebank
    """Every training sentence that the model can take."""
    train: Treebank
    """The sample of those that `limit` asks for."""
    held_out: Treebank | None
    notes: tuple[str, ...]
    """That `held_out` is training text, if it is."""


def prepare(
    train: Files, held_out: Files | None, load: Callable[[], Model], options: SampleOptions, context: Context
) -> Prepared[Model]:
    """The treebanks are read first, so that a faulty file never waits for a download."""
    whole, tested = _read_given(train, held_out, options, context)
    warn_of_mixed_splits(dict.fromkeys(example.treebank for example in whole.examples))
    model = load()
    given = runnable(whole, model, strict=options.strict)
    chosen = sampled(given, options)
    if all(len(example.words) == 1 for example in chosen.examples):
        raise InputError(
            f"Every sentence taken from {chosen.name} is a single word, so there are no arcs to learn from."
        )
    notes = []
    if tested:
        tested = runnable(tested, model, strict=options.strict)
        if Overlap.of(tested, SentenceHashes.of(chosen.examples, given.examples)).seen:
            notes.append(f"{tested.name} repeats the training text, so its scores are those of seen sentences.")
            logger.warning(notes[0])
    return Prepared(model, given, chosen, tested, tuple(notes))


def read_both(
    train: Files, held_out: Files | None, options: SampleOptions, context: Context
) -> tuple[Treebank, Treebank | None]:
    """With nothing held out, a treebank's folder or archive brings its own dev split."""
    whole = read_treebank(train, context.settings, strict=options.strict)
    if held_out is None:
        held_out = own_dev_splits(train, context.settings, strict=options.strict)
    return _read_given(whole, held_out, options, context)


def _read_given(
    train: Files, held_out: Files | None, options: SampleOptions, context: Context
) -> tuple[Treebank, Treebank | None]:
    read = partial(read_treebank, settings=context.settings, strict=options.strict)
    whole = in_one_case(read(train))
    if held_out is None:
        return whole, None
    return whole, spelled_as(read(held_out, called="held-out treebank", purpose="scoring"), labels_of(whole))


def sampled(treebank: Treebank, options: SampleOptions) -> Treebank:
    return replace(treebank, examples=tuple(sample(treebank.examples, options.limit, options.seed)))


def sample(items: Sequence[Item], limit: int | None, seed: int) -> Sequence[Item]:
    """A random sample, since a treebank's first sentences are often all of one genre."""
    if limit is None or limit >= len(items):
        return items
    return [items[index] for index in sorted(random.Random(seed).sample(range(len(items)), limit))]


def shuffled(examples: Sequence[Example], seed: int) -> list[Example]:
    return random.Random(seed).sample(examples, len(examples))


def with_labels(treebank: Treebank, *, subtypes: bool) -> Treebank:
    if subtypes:
        return treebank
    examples = (replace(x, tree=x.tree.without_subtypes(), subtyped=x.tree.labels) for x in treebank.examples)
    return replace(treebank, examples=tuple(examples))
