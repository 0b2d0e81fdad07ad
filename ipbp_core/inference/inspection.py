"""A probe's trees beside a treebank's own, to browse and to search."""

import unicodedata
from typing import Literal, get_args

from ipbp_core.corpus.sentence import base_label, is_right_to_left
from ipbp_core.corpus.tokens import unspaced_words
from ipbp_core.corpus.treebank import Example
from ipbp_core.errors import InputError, counted, require_choice, require_range
from ipbp_core.evaluation.accuracy import Outcome
from ipbp_core.evaluation.strongest import KEPT, Entry
from ipbp_core.export.svg import to_svg
from ipbp_core.export.tables import figure
from ipbp_core.export.trees import draw_tree
from ipbp_core.frozen import Frozen
from ipbp_core.head_ids import Head
from ipbp_core.inference.evaluation_result import Evaluation
from ipbp_core.inference.parses import Arc, MultiwordToken
from ipbp_core.options import ROOT_LABEL
from ipbp_core.record import NOT_CAUSAL, ModelRecord
from ipbp_core.tabular import Rows, Tabular

ErrorName = Literal["any", "governor", "label", "none"]
KeptOrientation = Literal["original", "visible"]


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
    """As in a parse. A result that version 0.1.0 stored has neither these nor its multiword tokens."""

    def to_svg(self) -> str:
        backward = is_right_to_left([word.form for word in self.gold])
        trees = [
            draw_tree(words, right_to_left=backward, marked=self.wrong, tokens=self.multiword_tokens)
            for words in (self.gold, self.predicted)
        ]
        return to_svg(trees, f"{self.place}: gold above, predicted below")

    def _picture(self) -> str:
        return self.to_svg()

    @classmethod
    def of(cls, number: int, example: Example, outcome: Outcome) -> "ScoredSentence":
        chances = [round(each, 4) for each in outcome.probabilities or ()]
        gold, predicted = (
            tuple(
                Arc(form=form, head=head, deprel=label, probability=None if tree is outcome.gold else chance)
                for form, head, label, chance in zip(example.words, tree.governors, tree.labels, chances, strict=True)
            )
            for tree in (outcome.gold, outcome.predicted)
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
            }


class Found(Frozen, Tabular):
    total: int
    """Sentences that match, of which `sentences` is one page."""
    sentences: tuple[ScoredSentence, ...]

    def _rows(self) -> Rows:
        return (row for sentence in self.sentences for row in sentence._rows())

    def _notes(self) -> list[str]:
        return [f"The search found {counted(self.total, 'sentence')}, and this page has {len(self.sentences):,}."]


class StrongPair(Frozen, Tabular):
    sentence: int
    """Its `number`."""
    words: tuple[str, ...]
    dependent: int
    """The query, unless under `visible` it is the earlier word."""
    governor: int
    """0 is ROOT."""
    label: str
    """The pair's gold label, or `no-arc`."""
    score: float

    def _rows(self) -> Rows:
        return [dict(self)]


class Inspection(Frozen, Tabular):
    format_version: Literal[1] = 1
    evaluation: Evaluation
    model: ModelRecord
    sentences: tuple[ScoredSentence, ...]
    strongest: dict[str, list[list[Entry]]]
    """What `pairs` reads."""
    strongest_visible: dict[str, list[list[Entry]]] | None = None
    """The same for a causal model's visible scores."""

    def find(
        self,
        *,
        word: str | None = None,
        label: str | None = None,
        predicted: str | None = None,
        error: ErrorName | None = None,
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
        """
        if error is not None:
            require_choice("kind of error", error, get_args(ErrorName))
        require_range("offset", offset, 0)
        require_range("limit", limit, 0)
        form = _folded(word.strip()) if word else None

        def fits(gold: Arc, guess: Arc) -> bool:
            return (
                (not label or label in (gold.deprel, _plain(gold)))
                and (not predicted or predicted in (guess.deprel, _plain(guess)))
                and (not error or _error(gold, guess) in (("governor", "label") if error == "any" else (error,)))
                and (not form or form == _folded(gold.form))
            )

        found = []
        for each in self.sentences:
            sized = min_words <= len(each.gold) and (max_words is None or len(each.gold) <= max_words)
            if sized and not (error == "none" and each.wrong):
                pairs = enumerate(zip(each.gold, each.predicted, strict=True), 1)
                if matched := tuple(at for at, pair in pairs if fits(*pair)):
                    found.append((each, matched if form or label or predicted or error not in (None, "none") else ()))
        page = (each.model_copy(update={"matched": matched}) for each, matched in found[offset : offset + limit])
        return Found(total=len(found), sentences=tuple(page))

    def pairs(
        self, layer: int, head: int, label: str | None = None, *, orientation: KeptOrientation = "original"
    ) -> tuple[StrongPair, ...]:
        """The ten pairs with this head's highest scores: of those with one gold label, or of any two words."""
        index = Head(layer, head).place(self.model)
        require_choice("orientation", orientation, get_args(KeptOrientation))
        strongest = self.strongest_visible if orientation == "visible" else self.strongest
        if strongest is None:
            not_kept = "This evaluation kept no pairs for visible scores. Run it again."
            raise InputError(not_kept if self.model.causal else f"{self.model.name} {NOT_CAUSAL}")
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
            )
            for name, (sentence, dependent, governor, score) in sorted(entries, key=lambda each: -each[1][3])[:KEPT]
        )

    def _rows(self) -> Rows:
        return (row for sentence in self.sentences for row in sentence._rows())

    def _notes(self) -> list[str]:
        scores = self.evaluation
        return [f"On {scores.treebank.name}, UAS is {figure(scores.uas)} and LAS is {figure(scores.las)}."]


def _plain(arc: Arc) -> str:
    return base_label(arc.deprel)


def _error(gold: Arc, predicted: Arc) -> ErrorName:
    return "governor" if gold.head != predicted.head else "label" if _plain(gold) != _plain(predicted) else "none"


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold())
