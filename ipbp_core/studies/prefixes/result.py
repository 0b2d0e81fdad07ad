"""The scores of the study of prefixes, and the arrays that it keeps for `read`."""

from typing import Literal

from pydantic import Field

from ipbp_core.errors import counted
from ipbp_core.export.tables import figure, markdown_table, markdown_text
from ipbp_core.frozen import Frozen
from ipbp_core.names import MOST_REFINED_LABELS, PREFIXES, PiecesName
from ipbp_core.record import ReliabilityBin
from ipbp_core.studies.result import HeldOutStudyResult, settings_text
from ipbp_core.tabular import Rows

WordsName = Literal["all", "newest", "waiting"]

_WORDS = {"all": "All words", "newest": "The newest word", "waiting": "Words that wait"}


class PrefixSettings(Frozen):
    pieces: PiecesName
    centred: bool
    precision: str
    temperature: float = Field(ge=0.01)
    control_sentences: int | None
    limit: int | None
    seed: int


class PrefixScore(Frozen):
    """In percent. A word is right if it has the gold governor, or waits while that has not come. The root does not."""

    weights: Literal["trained", "untrained"]
    scored: WordsName
    words: int
    uas: float
    uas_interval: tuple[float, float] | None
    """95%, by bootstrap over sentences."""
    las: float | None
    calibration_error: float | None
    """The expected calibration error of `probability`, over 10 equal bins."""
    reliability: tuple[ReliabilityBin, ...]


class PrefixStudy(HeldOutStudyResult):
    study: Literal["prefixes"] = "prefixes"
    settings: PrefixSettings
    scores: tuple[PrefixScore, ...]
    notes: tuple[str, ...]
    labels: tuple[str, ...] = Field(max_length=MOST_REFINED_LABELS)
    tensors: str
    """What `read` finds its trees with: a deflated safetensors file, in base64. It holds no sentence."""

    @property
    def extent(self) -> int:
        return self.train.sentences

    @property
    def summary(self) -> str:
        uas = {(each.weights, each.scored): f"{each.uas:.1f}%" for each in self.scores}
        said = (
            f"On random prefixes of {self.held_out.name}, {uas['trained', 'all']} of all words and "
            f"{uas['trained', 'newest']} of the newest ones got the right governor, or rightly waited for it."
        )
        if self.settings.control_sentences:
            said += (
                f" The untrained model, fitted on {counted(self.settings.control_sentences, 'sentence')}, got "
                f"{uas['untrained', 'all']} and {uas['untrained', 'newest']}."
            )
        return said

    def findings(self) -> list[str]:
        return [self._basis, self.summary, *self.notes]

    def to_markdown(self) -> str:
        rows = [
            (_WORDS[x.scored], x.weights, f"{x.words:,}", figure(x.uas, x.uas_interval), figure(x.las), error)
            for x in self.scores
            for error in [figure(x.calibration_error, digits=3)]
        ]
        about = (
            f"Each sentence gave {PREFIXES} prefixes. A word that waits is not right if it is the root, nor the other "
            f"way round. Brackets hold 95% intervals. Settings: {settings_text(self.settings)}."
        )
        table = markdown_table(("Scored", "Weights", "Words", "UAS", "LAS", "Calibration error"), rows)
        title = f"# The trees of prefixes in {markdown_text(self.model.name)}"
        return "\n\n".join([title, *map(markdown_text, self.findings()), table, markdown_text(about)]) + "\n"

    def _rows(self) -> Rows:
        rows = self._with_origin(self.scores, self.settings)
        return ({name: value for name, value in row.items() if name != "reliability"} for row in rows)
