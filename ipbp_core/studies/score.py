"""The report card on minimal pairs, with every head on."""

import logging
from typing import Literal, Self

from ipbp_core.attention.language_model import load_language_model
from ipbp_core.declaration import option
from ipbp_core.errors import first_few
from ipbp_core.export.tables import markdown_text
from ipbp_core.frozen import Count, Frozen
from ipbp_core.inference.minimal_pairs import scorable
from ipbp_core.inference.report_card import ReportCard, score_files, swapped_notes
from ipbp_core.options import PairFileOptions
from ipbp_core.studies.result import StudyResult, settings_text
from ipbp_core.studies.table import Subject
from ipbp_core.tabular import Rows

logger = logging.getLogger(__name__)


class ScoreOptions(PairFileOptions):
    limit: Count | None = option(None, "Pairs from each file", main=True, blank="all")
    """Use a random sample of this many pairs from each file."""


class ScoreSettings(Frozen):
    limit: int | None
    seed: int


class ScoreStudy(StudyResult, ReportCard):
    study: Literal["score"] = "score"
    settings: ScoreSettings
    notes: tuple[str, ...]

    @property
    def extent(self) -> int:
        return self.scored

    def as_attached(self) -> Self:
        return self._without_sentences()

    def _rows(self) -> Rows:
        for file in self.files:
            for at, margin in enumerate(file.margins):
                pair = vars(file.pairs[at]) if file.pairs else {}
                yield {"file": file.name, **pair, "margin": margin, "right": margin > 0, "model": self.model.name}

    def findings(self) -> list[str]:
        basis = f"The minimal pairs are those of {first_few((x.name for x in self.files), 3)}."
        by_file = (f"{x.name}: {x.summary}" for x in self.files if len(self.files) > 1)
        return [basis, self.summary, *by_file, *self.notes]

    def to_markdown(self) -> str:
        about = (
            "A pair's margin is log p(good) − log p(bad), and the pair is right if that is above 0. Brackets hold "
            f"exact 95% intervals. Settings: {settings_text(self.settings)}."
        )
        title = f"# Report card for {markdown_text(self.model.name)}"
        return "\n\n".join([title, *self._paragraphs(), *map(markdown_text, (*self.notes, about))]) + "\n"


def run_score(subject: Subject, options: ScoreOptions) -> ScoreStudy:
    """How often a language model prefers the good sentence of a minimal pair, and whether that beats chance."""
    paradigms = options.paradigms(subject.context.settings)
    model = load_language_model(subject.source, subject.context)
    model.give_up_gradients()
    usable = [scorable(each, model, strict=options.strict) for each in paradigms]
    files = score_files(model, usable, options.limit, options.seed, progress=subject.context.progress)
    for note in (swapped := swapped_notes(files)):
        logger.warning(note)
    return ScoreStudy.of(
        files,
        model=model.record,
        settings=ScoreSettings(limit=options.limit, seed=options.seed),
        notes=tuple(dict.fromkeys([*(note for each in paradigms for note in each.notes), *swapped])),
    )
