"""A text as a causal model read it: each word's surprisal, and the tree of each prefix."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from ipbp_core.errors import LimitError, require_range
from ipbp_core.export.prefixes import draw_steps
from ipbp_core.export.svg import to_svg
from ipbp_core.export.tables import csv_table
from ipbp_core.frozen import Frozen
from ipbp_core.model_record import FromModel
from ipbp_core.tabular import Rows

_MOST_DRAWN_WORDS = 20_000
_NEGATIVE_NUMBER = re.compile(r"-\d{1,15}(\.\d{1,15})?", re.ASCII)


class ReadWord(Frozen):
    id: int
    form: str
    surprisal: float
    """−log₂ p(word | the text before it), in bits. It is the sum over the word's pieces, with the space before it."""
    pieces: int
    """How many pieces begin in this word. With none, its surprisal is 0, and has been counted with the word before."""
    moved: float | None
    """How far it moved the earlier words' probabilities, in arcs: the sum of their total variation distances. To
    govern a word that waited moves nothing. It is null if there is no tree for this word."""


class PrefixArc(Frozen):
    """One word in the tree of one prefix."""

    head: int | None
    """The governor's id, 0 for ROOT, or null if the word waits for a governor that has not come."""
    deprel: str
    probability: float
    """That this is the governor, or that the word rightly waits."""
    revised: bool
    """Whether the prefix's last word overturned this word's governor, or the label of an arc that it already had."""


Prefixes = tuple[tuple[PrefixArc, ...], ...]


class ReadText(Frozen):
    """One sentence."""

    words: tuple[ReadWord, ...]
    prefixes: Prefixes
    """The tree of the first word, of the first two, and so on, up to 100. It is empty without the study `prefixes`."""
    right_to_left: bool
    columns: dict[str, str]
    """Its row in a table of stimuli."""

    def _word_rows(self) -> Iterator[dict[str, Any]]:
        whole = self.prefixes[-1] if len(self.prefixes) == len(self.words) else None
        for at, word in enumerate(self.words):
            prefix = self.prefixes[at] if at < len(self.prefixes) else None
            yield {
                "word_id": word.id,
                **{name: getattr(word, name) for name in ("form", "surprisal", "pieces")},
                **{name: prefix and getattr(prefix[-1], name) for name in ("head", "deprel", "probability")},
                "waiting": prefix and sum(each.head is None for each in prefix),
                "revised": prefix and sum(each.revised for each in prefix),
                "moved": word.moved,
                **{f"final_{name}": whole and getattr(whole[at], name) for name in ("head", "deprel")},
            }


class Reading(FromModel):
    sentences: tuple[ReadText, ...]
    probe: str
    accuracy: str | None
    """How often such trees are right, in words. It is null if there are no trees."""
    notes: tuple[str, ...]

    def _rows(self) -> Rows:
        """The user's columns keep their names, and one of ours gives way."""
        for number, sentence in enumerate(self.sentences, 1):
            for own in sentence._word_rows():
                row: dict[str, Any] = dict(sentence.columns)
                for name, value in {"sentence_id": number, **own, "probe": self.probe}.items():
                    while name in row:
                        name = f"ipbp_{name}"
                    row[name] = value
                yield row

    def _notes(self) -> tuple[str, ...]:
        return self.notes

    def to_csv(self) -> str:
        """One row for each word. A negative number in the user's columns stays a number."""

        def cell(value: Any) -> Any:
            return Decimal(value) if isinstance(value, str) and _NEGATIVE_NUMBER.fullmatch(value) else value

        return csv_table({name: cell(value) for name, value in row.items()} for row in self.to_records())

    def to_svg(self, step: int | None = None) -> str:
        """Each sentence after each of its words, one under another. With `step`, only after that many words."""
        require_range("step", step, 1, max(len(each.words) for each in self.sentences))
        sizes = [len(each.words) for each in self.sentences]
        return self._svg([[min(step, size)] if step else range(1, size + 1) for size in sizes])

    def _svg(self, steps: Sequence[Sequence[int]]) -> str:
        if (drawn := sum(map(sum, steps))) > _MOST_DRAWN_WORDS:
            raise LimitError(
                f"This picture would have {drawn:,} words, and {_MOST_DRAWN_WORDS:,} are allowed. Draw fewer "
                "sentences, or only one `step`."
            )
        drawings = [
            drawing
            for each, own in zip(self.sentences, steps, strict=False)
            for drawing in draw_steps(each.words, each.prefixes, own, right_to_left=each.right_to_left)
        ]
        return to_svg(drawings, f"IPBP, probe {self.probe}, word by word", [self.accuracy or "", *self.notes])

    def _picture(self) -> str | None:
        """A notebook shows one sentence as a picture, and more as a table."""
        return None if self.sentences[1:] else self._svg([[len(self.sentences[0].words)]])
