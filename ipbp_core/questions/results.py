"""What a question gives: its pairs before any model runs, and then its answer."""

from pydantic import computed_field

from ipbp_core.analysis.heads import RankedHead
from ipbp_core.errors import counted
from ipbp_core.export.charts import draw_curves, draw_heatmap
from ipbp_core.export.svg import to_svg
from ipbp_core.export.tables import csv_table, figure, markdown_table, markdown_text
from ipbp_core.frozen import Frozen
from ipbp_core.model_record import FromModel
from ipbp_core.names import ROOT_FORM, CellDirection, MapOrientation
from ipbp_core.results.parses import Arc, MultiwordToken
from ipbp_core.tabular import Rows, Tabular


class PairInSentence(Frozen):
    place: str
    """The sentence's file and line."""
    words: tuple[str, ...]
    pair: tuple[int, int]
    """The ids of its two words. They count from 1, and 0 is ROOT."""

    @property
    def marked(self) -> str:
        words = enumerate((ROOT_FORM, *self.words))
        return " ".join(f"[{word}]" if at in self.pair else word for at, word in words if at or at in self.pair)


class DrawnPair(PairInSentence):
    named: dict[str, int]
    """The id of each word that has a name."""
    tree: tuple[Arc, ...] | None
    """Null for a marked sentence."""
    upos: tuple[str, ...]
    multiword_tokens: tuple[MultiwordToken, ...]
    no_space_after: tuple[int, ...]


class ScoredPair(PairInSentence):
    weight: float
    """The share of the looking word's attention that goes to the other, from 0 to 1."""


class _Asked(Frozen):
    treebank: str
    """The name of the treebank, or of the file of marked sentences."""
    sentences: int
    """How many were searched."""
    pattern: str | None
    against: str | None
    pair: tuple[str, str]
    matches: int
    """How many different pairs of words were found."""
    contrasts: int
    """How many different pairs they are told from."""
    coverage: float | None
    """The share of the matches that have look-alikes to be told from; null against a second set."""
    notes: tuple[str, ...]


class Preview(_Asked, Tabular):
    names: tuple[str, ...]
    """Of all the pattern's words."""
    shown: tuple[DrawnPair, ...]
    """A few of the matches. Those in short sentences come first."""
    shown_contrasts: tuple[DrawnPair, ...]
    refusal: str | None
    """Why the question cannot be answered, such as that it has too few matches."""
    is_read: bool
    """Whether the model's scores for these sentences are kept, so that the answer needs no model."""

    def _rows(self) -> Rows:
        return ({"place": each.place, "sentence": each.marked} for each in self.shown)

    def _notes(self) -> list[str]:
        found = f"{self.treebank} has {counted(self.matches, 'such pair')}."
        return list(filter(None, [found, self.refusal, *self.notes]))


class HeadAnswer(RankedHead):
    """One head, as it looks in its cell's direction."""

    grid: tuple[float, ...]
    """Natural logs of attention weights."""
    densities: tuple[tuple[float, ...], tuple[float, ...]]
    """Of the matches and of the contrasts, at each point of the grid."""
    medians: tuple[float, float]
    """The median weight of each of the two sets."""
    highest: tuple[ScoredPair, ...]
    lowest: tuple[ScoredPair, ...]


class Answer(_Asked, FromModel):
    probe: str
    precision: str = "float32"
    """That in which the model read the sentences."""
    orientation: MapOrientation
    layer_numbers: tuple[int, ...]
    """The model's own number for each layer of the tables."""
    values: list[list[float]]
    """`[layer][head]`, in bits from 0 to 1: what the head's attention tells about which set a pair is from."""
    errors: list[list[float]]
    """The values' standard errors, by leaving out groups of whole documents."""
    directions: list[list[CellDirection]] | None
    """Which way each head looks: `original` is from the pair's first word, and `transposed` from its second. It is null
    for a causal model, whose later word always looks at the earlier."""
    noise_floor: float
    """The largest value of any head in five shuffles of the two sets."""
    best: tuple[RankedHead, ...]
    """The ten heads with the most information, the best first."""
    ties: int
    """How many other heads are tied with the first."""
    chosen: HeadAnswer
    """The head that was asked for, or else the best."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def summary(self) -> str:
        best = self.best[0]
        task = f"these {self.matches:,} pairs from {self.contrasts:,} {self._others}"
        if (best.value or 0) <= self.noise_floor:
            return f"No head tells {task} by more than the noise floor of {self.noise_floor:.2f} bits."
        tied = f" It is tied with {counted(self.ties, 'other head')}." if self.ties else ""
        return (
            f"Head {best.layer}.{best.head} is best at telling {task}, as {self._looking(best.direction)}. It gives "
            f"{figure(best.value, best.interval, 2)} of a possible 1 bit.{tied}"
        )

    @property
    def _others(self) -> str:
        return "pairs of the second set" if self.coverage is None else "look-alikes"

    def _looking(self, direction: CellDirection | None) -> str:
        query, key = self.pair[::-1] if direction == "transposed" else self.pair
        return f"{query} looks at {key}" if direction else "the later word looks at the earlier"

    @property
    def _origin(self) -> str:
        applied = f", applied to {self.applied_to}" if self.applied_to else ""
        return f"IPBP, probe {self.probe}{applied}, {counted(self.sentences, 'sentence')} of {self.treebank}"

    def _question(self) -> list[str]:
        """A pattern keeps its lines, since a comment runs to the end of one."""
        against = self.against and f"against\n{self.against}"
        return "\n".join(filter(None, [self.pattern, against, f"pair {','.join(self.pair)}"])).splitlines()

    def to_markdown(self) -> str:
        chosen = self.chosen
        heads = [
            (f"{x.layer}.{x.head}", figure(x.value, x.interval, 3), self._looking(x.direction), "yes" * bool(x.tied))
            for x in self.best
        ]
        parts = [
            markdown_text(self.summary),
            "\n".join(f"    {line}" for line in (self._origin, *self._question())),
            markdown_table(("Head", "Bits (95% interval)", "Direction", "Tied with the first"), heads),
            f"In head {chosen.layer}.{chosen.head}, the median attention weight is {chosen.medians[0]:.2%} for these "
            f"pairs and {chosen.medians[1]:.2%} for the {self._others}.",
            f"The noise floor is {self.noise_floor:.3f} bits.",
        ]
        for title, pairs in (("highest", chosen.highest), ("lowest", chosen.lowest)):
            parts.append("\n".join([f"Its {title} weights:\n", *(f"    {x.weight:7.2%}  {x.marked}" for x in pairs)]))
        return "\n\n".join([*parts, *map(markdown_text, self.notes)]) + "\n"

    def to_svg(self) -> str:
        chosen = self.chosen
        directions = [self.directions] if self.directions and self.orientation == "either" else None
        dotted = f"Dot: {self._looking('transposed')}. No dot: {self._looking('original')}."
        curves = dict(zip(("these pairs", self._others), chosen.densities, strict=True))
        drawings = [
            draw_heatmap(
                [self.values], [""], "Bits", layer_numbers=self.layer_numbers, directions=directions, dotted=dotted
            ),
            draw_curves(chosen.grid, curves, "Log of the attention weight", f"Head {chosen.layer}.{chosen.head}"),
        ]
        return to_svg(drawings, self._origin, [*self._notes(), *self._question()])

    def to_csv(self) -> str:
        return csv_table(self._rows())

    def _rows(self) -> Rows:
        asked = {name: getattr(self, name) for name in ("noise_floor", "matches", "contrasts", "probe", "treebank")}
        asked |= {"pattern": self.pattern, "against": self.against, "pair": ",".join(self.pair)}
        for row, layer in enumerate(self.layer_numbers):
            for head, value in enumerate(self.values[row]):
                cell = {"layer": layer, "head": head, "value": value, "standard_error": self.errors[row][head]}
                yield cell | {"direction": self.directions[row][head] if self.directions else None} | asked

    def _notes(self) -> list[str]:
        return [self.summary, *self.notes]

    def _picture(self) -> str:
        return self.to_svg()
