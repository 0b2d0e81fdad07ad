"""Answering a question with the measure `matched` of the maps, for two sets of pairs that the user chose."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from ipbp_core.analysis.heads import best_heads
from ipbp_core.analysis.maps import LOW_COVERAGE, HeadMap, directions_read, in_runs_caution
from ipbp_core.compute.context import methods_with_torch
from ipbp_core.corpus.annotation import unspaced_words
from ipbp_core.corpus.groups import GROUPS
from ipbp_core.corpus.treebank import upos_of
from ipbp_core.errors import InputError, counted, require_range
from ipbp_core.estimation.contrast import Side, densities, divergence
from ipbp_core.estimation.densities import Grid
from ipbp_core.estimation.measures import coarse_bins, coarse_points
from ipbp_core.head_ids import Head
from ipbp_core.inference.runtime import Runtime
from ipbp_core.names import MapOrientation, OrientationName
from ipbp_core.options import AskOptions
from ipbp_core.pausing import pause
from ipbp_core.questions.cache import ScoreCache
from ipbp_core.questions.pairs import PairSets, WordPairs
from ipbp_core.questions.results import Answer, DrawnPair, HeadAnswer, Preview, ScoredPair
from ipbp_core.record import NOT_CAUSAL
from ipbp_core.results.parses import Arc, MultiwordToken
from ipbp_core.tables.measures import larger
from ipbp_core.text.sentences import Languages

_SHOWN = 2
_SHORT_SENTENCES = (13, 25)
"""Matches are shown in sentences of under so many words first, since their trees fit on a page."""
_EXTREMES = 6


class _Read(NamedTuple):
    """Both sets, as the heads score them in one direction."""

    grid: Grid
    first: Side
    second: Side


@methods_with_torch
class Question:
    """Its pairs are found as it is made, so that a mistake never waits for the model."""

    def __init__(self, probe: str, runtime: Runtime, languages: Languages, options: AskOptions) -> None:
        self._probe = probe
        self._runtime = runtime
        self._options = options
        self._model = model = runtime.record.model
        self._orientation: MapOrientation = options.orientation or ("visible" if model.causal else "either")
        if model.causal and self._orientation != "visible":
            raise InputError(f"{model.name} is causal, so only the later word can look at the other. Choose `visible`.")
        if not model.causal and self._orientation == "visible":
            raise InputError(f"{model.name} {NOT_CAUSAL}")
        self._place = Head.read(options.head).place(model) if options.head else None
        self._sets = PairSets.of(options, runtime.context.settings, languages)

    @cached_property
    def _kept(self) -> tuple[str, ScoreCache]:
        """Only the model knows what `auto` comes to, so under it scores in either precision will do."""
        wanted = self._runtime.precision
        caches = [self._cache_in(each) for each in (("bfloat16", "float32") if wanted == "auto" else (wanted,))]
        return next((each for each in caches if each[1].is_whole), caches[0])

    @property
    def _cache(self) -> ScoreCache:
        return self._kept[1]

    def _cache_in(self, precision: str) -> tuple[str, ScoreCache]:
        runtime, model = self._runtime, self._model
        settings = runtime.context.settings
        read = runtime.scorer().model.record if runtime.is_applied else model
        way = runtime.record.settings.model_dump_json(include={"pieces", "spaces_in_words", "ignores_mask"})
        reader = f"{read.model_dump_json()} {way} {precision} {settings.max_pieces}"
        return precision, ScoreCache(self._sets.searched.treebank, reader, model.layers * model.heads, settings)

    @property
    def is_read(self) -> bool:
        """Whether the answer needs no model."""
        return self._cache.is_whole

    def require_answerable(self) -> None:
        self._cache.require_room()
        self._sets.require_enough(*self._sets.contrast)

    def preview(self, page: int = 0) -> Preview:
        """The counts, and a few pairs of each set. Each `page` has others, until they run out and start again."""
        require_range("page", page, 0)
        sets, refusal = self._sets, None
        self._cache.require_room()
        try:
            self.require_answerable()
        except InputError as error:
            refusal = str(error)
        return Preview(
            **self._asked(sets.contrast[1], sets.remarks()),
            names=sets.names,
            shown=self._drawn(sets.asked, page, _SHOWN),
            shown_contrasts=self._drawn(sets.contrast[1], page, 1),
            refusal=refusal,
            is_read=self.is_read,
        )

    def _asked(self, second: WordPairs, notes: list[str]) -> dict[str, Any]:
        sets = self._sets
        if (coverage := sets.coverage) is not None and 0 < coverage < LOW_COVERAGE:
            notes = [
                f"Only {coverage:.0%} of these pairs have look-alikes, so the answer speaks only for those.",
                *notes,
            ]
        return {
            "treebank": sets.searched.treebank.name,
            "sentences": len(sets.searched.examples),
            "pattern": self._options.pattern,
            "against": self._options.against,
            "pair": sets.names[:2],
            "matches": sets.asked.size,
            "contrasts": second.size,
            "coverage": coverage,
            "notes": notes,
        }

    def _drawn(self, pairs: WordPairs, page: int, most: int) -> tuple[DrawnPair, ...]:
        """In a random order, since neighbouring matches are often in one sentence."""
        examples = self._sets.searched.examples
        lengths = np.digitize([len(example.words) for example in examples], _SHORT_SENTENCES)[pairs.places[:, 0]]
        order = np.lexsort([np.random.default_rng(self._options.seed).random(pairs.size), lengths])
        drawn = []
        for step in range(min(most, pairs.size)):
            sentence, *words = pairs.places[order[(page * most + step) % pairs.size]].tolist()
            example = examples[sentence]
            arcs = zip(example.words, example.tree.governors, example.tree.labels, strict=True)
            tree = tuple(Arc(form=form, head=head, deprel=label) for form, head, label in arcs)
            pair = DrawnPair(
                place=example.place,
                words=example.words,
                pair=(words[0], words[1]),
                named=dict(zip(self._sets.names, words, strict=False)),
                tree=tree if self._options.pattern else None,
                upos=tuple(upos_of(example)),
                multiword_tokens=MultiwordToken.among(example.tokens),
                no_space_after=unspaced_words(example.tokens),
            )
            drawn.append(pair)
        return tuple(drawn)

    def answer(self) -> Answer:
        """The model first reads the sentences, unless it has before."""
        self.require_answerable()
        if not self.is_read:
            scorer = self._runtime.scorer(progress=self._options.progress)
            self._kept = self._cache_in(scorer.model.precision)
            self._cache.fill(scorer)
        sets, model, notes = self._sets, self._model, self._sets.remarks()
        unread = self._cache.unread()
        first, second = (pairs.among(~np.isin(pairs.places[:, 0], unread)) for pairs in sets.contrast)
        if unread:
            too_long = f"{counted(len(unread), 'sentence')}, from {sets.searched.examples[unread[0]].place} on"
            if self._options.strict or min(first.size, second.size) == 0:
                raise InputError(f"The model has no room for all the pieces of {too_long}. Shorten or remove them.")
            notes.append(f"This leaves out the pairs of {too_long}, which have too many pieces for the model.")
            sets.require_enough(first, second)
        if self._options.pattern and (in_runs := sets.searched.grouping.in_runs):
            notes.append(in_runs_caution(", ".join(in_runs)))

        read = {way: self._read(first, second, way) for way in directions_read(self._orientation)}
        found = self._map(read)
        assert found.errors is not None
        ranked = best_heads(found, None, 0, model, most=None)
        place = found.ranked(0)[0] if self._place is None else self._place
        way = found.orientation_at(0, place)
        shape = (model.layers, model.heads)
        answer = Answer(
            **self._asked(second, notes),
            probe=self._probe,
            precision=self._kept[0],
            orientation=self._orientation,
            layer_numbers=model.layer_numbers,
            values=found.shown.reshape(shape).tolist(),
            errors=found.rounded(found.errors).reshape(shape).tolist(),
            directions=None if found.directions is None else found.directions.reshape(shape).tolist(),
            noise_floor=found.floor(0) or 0,
            best=tuple(ranked[:10]),
            ties=sum(bool(each.tied) for each in ranked) - 1,
            chosen=HeadAnswer(
                **dict(ranked[found.ranked(0).index(place)]), **self._of_head(first, second, read[way], way, place)
            ),
        )
        return self._runtime.marked(answer)

    def _scores(self, pairs: WordPairs, way: OrientationName, head: int | None = None) -> Float[Tensor, "pair head"]:
        sentences, first, second = pairs.places[:, :3].T
        is_query = first > second if way == "visible" else way == "original"
        places = np.stack([sentences, np.where(is_query, first, second), np.where(is_query, second, first)], 1)
        return torch.from_numpy(self._cache.scores(places, head)).float()

    def _read(self, first: WordPairs, second: WordPairs, way: OrientationName) -> _Read:
        pause()
        scores = [self._scores(pairs, way) for pairs in (first, second)]
        grid, groups = Grid.covering_all(scores), self._sets.searched.grouping.groups
        sides = (
            Side(coarse_bins(grid, own), torch.from_numpy(groups[pairs.places[:, 0]]), torch.from_numpy(pairs.weights))
            for pairs, own in zip((first, second), scores, strict=True)
        )
        return _Read(grid, *sides)

    def _map(self, read: dict[OrientationName, _Read]) -> HeadMap:
        filled = np.isin(np.arange(GROUPS), self._sets.searched.grouping.groups)
        seed = self._options.seed
        measure, *other = (divergence(x.first, x.second, filled, np.random.default_rng(seed)) for x in read.values())
        transposed = np.full(measure.bits.shape, self._orientation == "transposed")
        if other:
            measure, transposed = larger(measure, *other)
        return HeadMap(
            orientation=self._orientation,
            labels=("",),
            measure=measure,
            values=measure.bits,
            errors=None if measure.errors is None else measure.errors[0],
            noise=measure.noise,
            ceiling=measure.entropy,
            transposed=transposed,
            lacking={},
            treebank=None,
            counted=None,
            notes=(),
        )

    def _of_head(
        self, first: WordPairs, second: WordPairs, read: _Read, way: OrientationName, place: int
    ) -> dict[str, Any]:
        """The highest and the lowest are of all matches, with or without look-alikes."""
        sets = self._sets

        def weights(pairs: WordPairs) -> np.ndarray:
            return self._scores(pairs, way, place)[:, 0].double().exp().numpy()

        def median(pairs: WordPairs) -> float:
            return float(np.quantile(weights(pairs), 0.5, weights=pairs.weights, method="inverted_cdf"))

        def scored(at: int) -> ScoredPair:
            sentence, one, other = sets.asked.places[at, :3].tolist()
            example = sets.searched.examples[sentence]
            return ScoredPair(place=example.place, words=example.words, pair=(one, other), weight=own[at])

        own = weights(sets.asked)
        order = np.argsort(own, kind="stable")[: np.count_nonzero(~np.isnan(own))]
        points = coarse_points(read.grid, place)
        return {
            "grid": points.tolist(),
            "densities": (densities(read.first, read.second, place) / (points[1] - points[0])).tolist(),
            "medians": (median(first), median(second)),
            "highest": list(map(scored, order[::-1][:_EXTREMES])),
            "lowest": list(map(scored, order[:_EXTREMES])),
        }
