"""What the baseline study found."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import ValidationInfo, field_validator

from ipbp_core.analysis.depth import Depth
from ipbp_core.corpus.treebank import Example
from ipbp_core.evaluation.accuracy import Marks
from ipbp_core.evaluation.bootstrap import Bootstrap, Interval, interval, observed, verdict
from ipbp_core.export.tables import figure, markdown_table, markdown_text, p_value
from ipbp_core.frozen import Frozen
from ipbp_core.names import RARE_BELOW, DecoderName, PiecesName, ScoresName
from ipbp_core.studies.result import Claim, HeldOutStudyResult, claims_table, settings_text
from ipbp_core.tabular import Rows

_BEST = 10


class DirectionPoint(Frozen):
    label: str
    words: int
    """Held-out words with this gold label."""
    ahead_share: float
    """Of its training arcs, those whose governor follows the dependent."""
    look_ahead: bool
    original: float
    """Percent of its words with the right governor and label."""
    transposed: float
    best_original: bool
    """Among the ten labels with the highest score above 0, of those with at least 20 held-out words."""
    best_transposed: bool


class Direction(Frozen):
    points: tuple[DirectionPoint, ...]
    look_ahead_original: int
    """Look-ahead labels among the best ten."""
    look_ahead_transposed: int
    advantage: float | None
    """LAS points that transposing gains on look-ahead labels' words, less those that it gains on the others'."""
    advantage_interval: Interval | None
    reason: str | None
    """Why `advantage` or its interval is null."""


def compare_directions(train: Sequence[Example], original: Marks, transposed: Marks, bootstrap: Bootstrap) -> Direction:
    arcs = Counter(
        (label, governor > word)
        for tree in (example.tree.without_subtypes() for example in train)
        for word, (governor, label) in enumerate(zip(tree.governors, tree.labels, strict=True), 1)
    )
    words = dict(Counter(original.gold.tolist()).most_common())
    ahead = {label: arcs[label, True] / total for label in words if (total := arcs[label, True] + arcs[label, False])}
    scores = [
        {label: round(100 * float(marks.labelled[marks.gold == label].mean()), 2) for label in ahead}
        for marks in (original, transposed)
    ]
    best = [
        sorted((x for x in score if score[x] and words[x] >= RARE_BELOW), key=score.__getitem__, reverse=True)[:_BEST]
        for score in scores
    ]
    forward = [label for label, share in ahead.items() if share > 0.5]
    gains = transposed.labelled.astype(float) - original.labelled
    looks_ahead = np.isin(original.gold, forward)
    of_ahead, of_back = (
        bootstrap.percent(gains[side], original.sentences[side]) for side in (looks_ahead, ~looks_ahead)
    )
    advantage = of_ahead - of_back
    return Direction(
        points=tuple(
            DirectionPoint(
                label=label,
                words=words[label],
                ahead_share=round(share, 4),
                look_ahead=label in forward,
                original=scores[0][label],
                transposed=scores[1][label],
                best_original=label in best[0],
                best_transposed=label in best[1],
            )
            for label, share in ahead.items()
        ),
        look_ahead_original=len(set(best[0]) & set(forward)),
        look_ahead_transposed=len(set(best[1]) & set(forward)),
        advantage=observed(advantage),
        advantage_interval=interval(advantage),
        reason=None if interval(advantage) else "It needs two held-out sentences, and labels of both directions.",
    )


class BaselineSettings(Frozen):
    pieces: PiecesName
    scores: ScoresName
    subtypes: bool
    budget: int
    alpha: float
    decoder: DecoderName
    limit: int | None
    seed: int


class MethodRow(Frozen):
    """Percent of held-out words, with 95% bootstrap intervals over sentences."""

    method: str
    kind: Literal["baseline", "paper", "ours", "rival", "control", "variant"]
    uas: float
    las: float | None
    uas_interval: Interval | None
    las_interval: Interval | None
    uas_difference: float
    """From `ipbp`. Its interval is paired: both methods are scored on the same resamples."""
    las_difference: float | None
    uas_difference_interval: Interval | None
    las_difference_interval: Interval | None
    uas_no_punct: float | None
    las_no_punct: float | None
    reason: str | None
    """Why figures are null."""
    uuas: float | None = None
    """Percent of the gold arcs between two words, neither of them punctuation, that are found in either direction.

    A study that was stored before there were rivals has none.
    """
    uuas_interval: Interval | None = None
    uuas_difference: float | None = None
    uuas_difference_interval: Interval | None = None
    note: str | None = None
    """What a rival was fitted on, and what was chosen for it. Layers count from 0."""


AGAINST_POSTERIORS = {
    "raw": "Posteriors beat raw scores.",
    "head-ensemble": "Posteriors beat a few heads' averaged attention.",
}


def uas_evidence(row: MethodRow) -> str:
    return f"{row.method} {figure(row.uas_difference, row.uas_difference_interval, signed=True)}"


def claim_below_ipbp(rows: Sequence[MethodRow], claim: str, *methods: str) -> Claim:
    own = sorted((row for row in rows if row.method in methods), key=lambda row: -row.uas)
    return Claim(
        claim=claim,
        verdict=verdict([row.uas_difference_interval for row in own], -1),
        evidence=f"UAS difference from ipbp: {', '.join(map(uas_evidence, own))}.",
    )


class BudgetPoint(Frozen):
    method: str
    budget: int
    """(Class, head) pairs above the threshold. Each class keeps its top five whatever the budget."""
    uas: float
    las: float


class HeadImportance(Frozen):
    method: str
    values: list[list[list[float]]]
    """`[class][layer][head]`: what heads are chosen by. For `ipbp` that is normalised `binary` information."""
    agreement: tuple[float | None, ...]
    """For each class, Spearman's ρ over heads with `ipbp`'s values; null where either is the same for all heads."""
    shared_top_five: tuple[int, ...]
    mean_agreement: float | None
    """Over the classes that are not rare."""


class BaselineStudy(HeldOutStudyResult):
    study: Literal["baselines"] = "baselines"
    settings: BaselineSettings
    rows: tuple[MethodRow, ...]
    variants: tuple[MethodRow, ...]
    """The paper's pooling with one setting changed."""
    budget_curve: tuple[BudgetPoint, ...]
    classes: tuple[str, ...]
    """The labels by falling count, then `no-arc`."""
    rare: tuple[str, ...]
    importances: tuple[HeadImportance, ...]
    direction: Direction
    depth: Depth
    claims: tuple[Claim, ...]
    notes: tuple[str, ...] = ()

    @field_validator("claims")
    @classmethod
    def _one_rival_each(cls, claims: tuple[Claim, ...], info: ValidationInfo) -> tuple[Claim, ...]:
        """A stored study may judge both rivals of the posteriors in one claim, which fails if either of them wins."""
        rows = info.data.get("rows", ())

        def parted(claim: Claim) -> list[Claim]:
            if claim.claim != AGAINST_POSTERIORS["raw"] or "head-ensemble" not in claim.evidence:
                return [claim]
            return [claim_below_ipbp(rows, own, method) for method, own in AGAINST_POSTERIORS.items()]

        return tuple(each for claim in claims for each in parted(claim))

    def _rows(self) -> Rows:
        """The main table and the variants."""
        rows = self._with_origin((*self.rows, *self.variants), self.settings)
        return ({**row, "orientation": "transposed" if row["method"] == "transposed" else "original"} for row in rows)

    def findings(self) -> list[str]:
        key = "`ipbp` is the paper’s pooling, whose claims these are. The other names are methods set against it."
        return [self._basis, *self.notes, self._orientation_note, key]

    @property
    def _orientation_note(self) -> str:
        hidden = ", so it also reads scores that the causal mask hides" if self.model.causal else ""
        return f"The study keeps the paper’s orientation, original{hidden}."

    def to_markdown(self) -> str:
        settings = settings_text(self.settings)
        parts = [
            f"# Baselines for {markdown_text(self.model.name)}",
            markdown_text(
                f"Fitted on {self.train.sentences:,} sentences of {self.train.name} and scored on "
                f"{self.held_out.sentences:,} of {self.held_out.name}, with punctuation. Settings: {settings}. "
                "Brackets hold 95% bootstrap intervals over sentences; those of differences are paired. "
                "UUAS ignores direction, and leaves out punctuation and the arc to ROOT."
            ),
            *map(markdown_text, (*self.notes, self._orientation_note)),
            _methods(self.rows),
            "## The rivals",
            self._rivals(),
            "## The paper's claims",
            claims_table(self.claims),
            "## Variants of the paper's pooling",
            _methods(self.variants),
            "## UAS / LAS by head budget",
            self._budgets(),
            "## Agreement with mutual information",
            markdown_table(
                ("Method", "Mean Spearman's ρ over heads"),
                [(each.method, figure(each.mean_agreement, digits=2)) for each in self.importances[1:]],
            ),
            "## Direction",
            self._direction(),
            "## Layer and depth",
            self._depth(),
        ]
        return "\n\n".join(parts) + "\n"

    def _rivals(self) -> str:
        notes = [(row.method, row.note) for row in self.rows if row.kind == "rival"]
        if not notes:
            return "This study was run before there were rivals and UUAS. Run it again to get them."
        return markdown_table(("Method", "Fitted with"), notes)

    def _budgets(self) -> str:
        curves: dict[str, list[str]] = {}
        for point in self.budget_curve:
            curves.setdefault(point.method, []).append(f"{point.uas:.1f} / {point.las:.1f}")
        budgets = sorted({point.budget for point in self.budget_curve})
        return markdown_table(("Method", *budgets), [(method, *cells) for method, cells in curves.items()])

    def _direction(self) -> str:
        def cell(las: float, *, best: bool) -> str:
            return f"{figure(las)} (best ten)" if best else figure(las)

        rows = [
            (
                point.label,
                "look-ahead" if point.look_ahead else "look-back",
                point.words,
                cell(point.original, best=point.best_original),
                cell(point.transposed, best=point.best_transposed),
            )
            for point in self.direction.points
        ]
        return markdown_table(("Label", "Direction", "Words", "LAS, original", "LAS, transposed"), rows)

    def _depth(self) -> str:
        rows = [
            (
                f"{each.over} ({each.labels})",
                figure(each.pearson_r, each.pearson_interval, 2),
                p_value(each.pearson_p),
                figure(each.spearman_rho, each.spearman_interval, 2),
                " to ".join(figure(end, digits=2) for end in each.leave_one_out or [None]),
            )
            for each in self.depth.correlations
        ]
        return markdown_table(("Labels", "Pearson's r", "Its test", "Spearman's ρ", "r, one label left out"), rows)


def _methods(rows: tuple[MethodRow, ...]) -> str:
    cells = [
        (
            row.method,
            figure(row.uas, row.uas_interval),
            figure(row.las, row.las_interval),
            figure(row.uuas, row.uuas_interval),
            "" if row.method == "ipbp" else figure(row.uas_difference, row.uas_difference_interval, signed=True),
            "" if row.method == "ipbp" else figure(row.las_difference, row.las_difference_interval, signed=True),
        )
        for row in rows
    ]
    return markdown_table(("Method", "UAS", "LAS", "UUAS", "UAS difference from ipbp", "LAS difference"), cells)
