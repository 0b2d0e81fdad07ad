"""The report card as a study's result."""

from typing import Literal, Self

from ipbp_core.errors import first_few
from ipbp_core.export.tables import markdown_text
from ipbp_core.frozen import Frozen
from ipbp_core.results.report_card import ReportCard
from ipbp_core.studies.result import StudyResult, settings_text
from ipbp_core.tabular import Rows


class ScoreSettings(Frozen):
    limit: int | None
    seed: int
    precision: str = "float32"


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
