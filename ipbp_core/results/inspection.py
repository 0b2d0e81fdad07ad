"""A probe's trees beside a treebank's own, and each head's strongest pairs, kept so that they can be searched."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice, repeat
from typing import Literal, get_args

from pydantic import Field, computed_field

from ipbp_core.corpus.annotation import Tag, unspaced_words
from ipbp_core.corpus.matching import Matcher
from ipbp_core.corpus.pattern import PatternError
from ipbp_core.corpus.sentence import Tree, base_label, is_right_to_left
from ipbp_core.corpus.treebank import Example, upos_of
from ipbp_core.errors import InputError, counted, require_choice, require_range
from ipbp_core.evaluation.accuracy import Marks, Outcome
from ipbp_core.evaluation.construction import Construction, ConstructionWords
from ipbp_core.export.svg import to_svg
from ipbp_core.export.tables import figure
from ipbp_core.export.trees import draw_tree, label_of
from ipbp_core.frozen import Frozen
from ipbp_core.head_ids import Head
from ipbp_core.model_record import ModelRecord
from ipbp_core.names import (
    LOOKING,
    MAP_ORIENTATIONS,
    ROOT_LABEL,
    STRONGEST_KEPT,
    UNTAGGED,
    MapOrientation,
    OrientationName,
    StrongEntry,
)
from ipbp_core.options import ConstructionOptions
from ipbp_core.record import (
    NOT_CAUSAL,
    hidden_scores_notes,
)
from ipbp_core.results.evaluation import Evaluation
from ipbp_core.results.parses import Arc, MultiwordToken
from ipbp_core.tabular import Rows, Tabular

ErrorName = Literal["any", "governor", "label", "none"]

ANY_LABEL = ""
_NO_TAGS = "This evaluation is from an earlier release, which kept no lemmas, tags or features. Run it again for those."
_ONE_DIRECTION = "This evaluation kept only the pairs in which the dependent looks at its governor."


class ScoredSentence(Frozen, Tabular):
    number: int
    """Its place among the scored sentences, from 1."""
    place: str
    """Its file and line."""
    gold: tuple[Arc, ...]
    predicted: tuple[Arc, ...]
    wrong: tuple[int, ...]
    """The words with a wrong governor or, subtypes apart, a wrong label."""
    matched: tuple[int, ...] = ()
    """The words that a search found."""
    multiword_tokens: tuple[MultiwordToken, ...] = ()
    no_space_after: tuple[int, ...] = ()
    """As in a parse."""
    seen: bool | None = None
    """Whether the probe was fitted on this sentence; null if it cannot tell."""

    def to_svg(self) -> str:
        backward = is_right_to_left([word.form for word in self.gold])
        trees = [
            draw_tree(words, right_to_left=backward, marked=self.wrong, tokens=self.multiword_tokens)
            for words in (self.gold, self.predicted)
        ]
        notes = ["The probe was fitted on this sentence, so it is a seen one."] if self.seen else []
        return to_svg(trees, f"{self.place}: gold above, predicted below", notes)

    def _picture(self) -> str:
        return self.to_svg()

    @classmethod
    def of(cls, number: int, example: Example, outcome: Outcome, *, seen: bool | None) -> "ScoredSentence":
        def arcs(tree: Tree, **more: Sequence[object] | None) -> tuple[Arc, ...]:
            columns = {"form": example.words, "head": tree.governors, "deprel": tree.labels} | more
            given = {name: own for name, own in columns.items() if own}
            return tuple(Arc(**dict(zip(given, row, strict=True))) for row in zip(*given.values(), strict=True))

        gold = arcs(
            outcome.gold,
            upos=[None if tag == UNTAGGED else tag for tag in upos_of(example)],
            subtype=[label.partition(":")[2] or None for label in example.subtyped],
        )
        tags = outcome.tags.predicted if outcome.tags else ()
        predicted = arcs(
            outcome.predicted,
            probability=[round(each, 4) for each in outcome.probabilities or ()],
            label_probability=[round(each, 4) for each in outcome.label_probabilities or ()],
            upos=[upos for upos, _ in tags],
            subtype=[subtype for _, subtype in tags],
        )
        wrong = (word for word, pair in enumerate(zip(gold, predicted, strict=True), 1) if _error(*pair) != "none")
        return cls(
            number=number,
            place=example.place,
            gold=gold,
            predicted=predicted,
            wrong=tuple(wrong),
            multiword_tokens=MultiwordToken.among(example.tokens),
            no_space_after=unspaced_words(example.tokens),
            seen=seen,
        )

    def _rows(self) -> Rows:
        for word, (gold, predicted) in enumerate(zip(self.gold, self.predicted, strict=True), 1):
            yield {
                "sentence": self.number,
                "id": word,
                "form": gold.form,
                "gold_head": gold.head,
                "gold_deprel": gold.deprel,
                "head": predicted.head,
                "deprel": predicted.deprel,
                "probability": predicted.probability,
                "error": _error(gold, predicted),
                "matched": word in self.matched,
                "place": self.place,
                "seen": self.seen,
            }


class Found(Frozen, Tabular):
    total: int
    """Sentences that match, of which `sentences` is one page."""
    sentences: tuple[ScoredSentence, ...]
    orientation: OrientationName | None
    notes: tuple[str, ...]
    """These two are the evaluation's."""
    construction: Construction | None = None
    """The scores on all the words that the search's pattern finds, whatever its other conditions are."""

    def _rows(self) -> Rows:
        return _word_rows(self.sentences, self.orientation)

    def _notes(self) -> list[str]:
        found = f"The search found {counted(self.total, 'sentence')}, and this page has {len(self.sentences):,}."
        return [found, *([self.construction.summary] if self.construction else []), *self.notes]


class StrongPair(Frozen, Tabular):
    sentence: int
    """Its `number`."""
    words: tuple[str, ...]
    dependent: int
    governor: int
    """0 is ROOT."""
    label: str
    """The pair's gold label, or `no-arc`."""
    score: float
    orientation: OrientationName
    """Which word is the query: the dependent (`original`), the governor (`transposed`) or the later (`visible`)."""
    notes: tuple[str, ...]

    def _rows(self) -> Rows:
        return [{name: value for name, value in self if name != "notes"}]

    def _notes(self) -> Sequence[str]:
        return [f"The head looks {LOOKING[self.orientation]}.", *self.notes]


class Inspection(Frozen, Tabular):
    format_version: Literal[1] = 1
    evaluation: Evaluation
    model: ModelRecord
    sentences: tuple[ScoredSentence, ...]
    strongest: dict[str, list[list[StrongEntry]]]
    """What `pairs` reads."""
    strongest_visible: dict[str, list[list[StrongEntry]]] | None = None
    """The same for a causal model's visible scores."""
    strongest_transposed: dict[str, list[list[StrongEntry]]] | None = None
    """The same for an encoder's heads as they look from the governor."""
    from_governor: dict[str, tuple[int, ...]] = Field(default_factory=dict)
    """For each of the probe's labels, and under an empty name for all together, the places of the heads that have more
    `binary` information as they look from the governor."""
    tags: tuple[tuple[Tag, ...], ...] | None = None
    entities: tuple[tuple[tuple[int, ...], ...], ...] | None = None
    """What a pattern reads of each sentence besides its gold tree."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def seen(self) -> bool:
        """Whether these sentences are training text, as in `evaluation`."""
        return self.evaluation.seen

    @computed_field  # type: ignore[prop-decorator]
    @property
    def seen_sentences(self) -> int | None:
        """How many of them the probe was fitted on, as in `evaluation`."""
        return self.evaluation.seen_sentences

    def find(
        self,
        *,
        word: str | None = None,
        label: str | None = None,
        predicted: str | None = None,
        error: ErrorName | None = None,
        pattern: str | None = None,
        scored: str | Sequence[str] | None = None,
        min_words: int = 1,
        max_words: int | None = None,
        offset: int = 0,
        limit: int = 20,
    ) -> Found:
        """The sentences in which one word meets every condition given.

        Args:
            word: Its form, in any case.
            label, predicted: Its gold label and its predicted one. One with no subtype takes in all its subtypes.
            error: A wrong `governor`; a wrong `label` under the right governor; `any` of the two; or `none` in the
                whole sentence.
            pattern: It is a word that this pattern finds in the gold trees. The result then has their accuracy.
            scored: The pattern's names for those words; by default the dependents of its arcs.
        """
        if error is not None:
            require_choice("kind of error", error, get_args(ErrorName))
        require_range("offset", offset, 0)
        require_range("limit", limit, 0)
        form = _folded(word.strip()) if word else None
        words, construction = self._construction(ConstructionOptions.checked(pattern=pattern, scored=scored or None))
        in_pattern = iter(words.chosen.tolist()) if words else repeat(True)

        def fits(gold: Arc, guess: Arc) -> bool:
            return (
                (not label or label in (label_of(gold), _plain(gold)))
                and (not predicted or predicted in (label_of(guess), _plain(guess)))
                and (not error or _error(gold, guess) in (("governor", "label") if error == "any" else (error,)))
                and (not form or form == _folded(gold.form))
            )

        is_of_words = form or label or predicted or words or error not in (None, "none")
        found = []
        for each in self.sentences:
            offered = list(islice(in_pattern, len(each.gold)))
            sized = min_words <= len(each.gold) and (max_words is None or len(each.gold) <= max_words)
            if sized and not (error == "none" and each.wrong):
                pairs = enumerate(zip(each.gold, each.predicted, strict=True), 1)
                if matched := tuple(at for at, pair in pairs if offered[at - 1] and fits(*pair)):
                    found.append((each, matched if is_of_words else ()))
        page = (each.model_copy(update={"matched": matched}) for each, matched in found[offset : offset + limit])
        scores = self.evaluation
        return Found(
            total=len(found),
            sentences=tuple(page),
            orientation=scores.orientation,
            notes=scores.notes,
            construction=construction,
        )

    def _construction(self, options: ConstructionOptions) -> tuple[ConstructionWords, Construction] | tuple[None, None]:
        if not options.pattern:
            return None, None
        matcher, marks = self._searchable
        try:
            words = ConstructionWords.find(matcher, options.pattern, options.scored)
        except PatternError as error:
            raise error if self.tags else InputError(f"{error} {_NO_TAGS}") from None
        if words.notes and not self.tags:
            words = replace(words, notes=(*words.notes, _NO_TAGS))
        return words, words.score(marks)

    @cached_property
    def _searchable(self) -> tuple[Matcher, Marks]:
        outcomes = [Outcome(_tree_of(each.gold), _tree_of(each.predicted)) for each in self.sentences]
        examples = [
            Example(tuple(word.form for word in each.gold), outcome.gold, tags=tags, entities=entities)
            for each, outcome, tags, entities in zip(
                self.sentences, outcomes, self.tags or repeat(()), self.entities or repeat(()), strict=False
            )
        ]
        return Matcher(examples, self.evaluation.treebank.name), Marks.of(outcomes)

    def pairs(
        self, layer: int, head: int, label: str | None = None, *, orientation: MapOrientation | None = None
    ) -> tuple[StrongPair, ...]:
        """The ten pairs with this head's highest scores: of those with one gold label, or of any two words.

        By default an encoder's head is read in the direction that the probe's `binary` map gives it for the label.
        """
        index = Head(layer, head).place(self.model)
        read, strongest = self._kept(index, label, orientation)
        notes = hidden_scores_notes(read, causal=self.model.causal)
        if orientation != "original" and not self.model.causal and not self.strongest_transposed:
            notes += (f"{_ONE_DIRECTION} Run it again for both directions.",)
        names = [base_label(label)] if label else [name for name in strongest if name != ROOT_LABEL]
        entries = [(name, entry) for name in names if name in strongest for entry in strongest[name][index]]
        return tuple(
            StrongPair(
                sentence=sentence + 1,
                words=tuple(word.form for word in self.sentences[sentence].gold),
                dependent=dependent,
                governor=governor,
                label=name,
                score=score,
                orientation=read,
                notes=notes,
            )
            for name, (sentence, dependent, governor, score) in sorted(entries, key=lambda each: -each[1][3])[
                :STRONGEST_KEPT
            ]
        )

    def _kept(
        self, place: int, label: str | None, chosen: MapOrientation | None
    ) -> tuple[OrientationName, dict[str, list[list[StrongEntry]]]]:
        model = self.model
        chosen = chosen or ("visible" if self.strongest_visible else "original" if model.causal else "either")
        require_choice("orientation", chosen, MAP_ORIENTATIONS)
        if model.causal and chosen in ("either", "transposed"):
            raise InputError(f"{model.name} is causal, so its pairs are kept only under `visible` and `original`.")
        if not model.causal and chosen == "visible":
            raise InputError(f"{model.name} {NOT_CAUSAL}")
        if chosen == "either":
            names = (label, base_label(label), ANY_LABEL) if label else (ANY_LABEL,)
            turned = next((self.from_governor[name] for name in names if name in self.from_governor), ())
            chosen = "transposed" if place in turned else "original"
        kept = {"original": self.strongest, "transposed": self.strongest_transposed, "visible": self.strongest_visible}
        if (strongest := kept[chosen]) is None:
            raise InputError(f"{_ONE_DIRECTION} Run it again for the orientation {chosen}.")
        return chosen, strongest

    def _rows(self) -> Rows:
        return _word_rows(self.sentences, self.evaluation.orientation)

    def _notes(self) -> list[str]:
        scores = self.evaluation
        figures = f"UAS is {figure(scores.uas)} and LAS is {figure(scores.las)}"
        return [f"On {scores.treebank.name}, {figures} ({scores.origin}).", *scores.notes]


def _word_rows(sentences: Sequence[ScoredSentence], orientation: OrientationName | None) -> Rows:
    return (dict(row, orientation=orientation) for sentence in sentences for row in sentence._rows())


def _tree_of(words: Sequence[Arc]) -> Tree:
    return Tree(tuple(word.head for word in words), tuple(word.deprel for word in words))


def _plain(arc: Arc) -> str:
    return base_label(arc.deprel)


def _error(gold: Arc, predicted: Arc) -> ErrorName:
    return "governor" if gold.head != predicted.head else "label" if _plain(gold) != _plain(predicted) else "none"


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold())
