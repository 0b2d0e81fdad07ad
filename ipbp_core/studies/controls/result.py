"""What the control study found. Its fields use the paper's word `probe` for a method of ranking heads."""

from typing import Literal, Self

from pydantic import model_validator

from ipbp_core.evaluation.bootstrap import Interval
from ipbp_core.frozen import Frozen
from ipbp_core.options import DirectionName, RankingName, SetName
from ipbp_core.record import TreebankRecord
from ipbp_core.studies.claims import Claim
from ipbp_core.studies.result import HeldOutStudyResult

BySet = dict[SetName, list[float]]
"""A figure for every head, layer by layer, for each set that has instances."""


class ControlSettings(Frozen):
    weight: float
    """λ."""
    direction: DirectionName
    forms: Literal["wordnet", "treebank"]
    """Where the forms for `rws` came from."""
    grammar_checked: bool
    """Whether a LanguageTool server confirmed each `rws` sentence as ungrammatical."""
    corpus: str
    """Where co-occurrences for `uncommon` were counted."""
    mask_token: str
    limit: int | None
    seed: int


class AccuracyRow(Frozen):
    """The mean held-out ACC@3 of the five heads that one condition ranks best on the training split."""

    probe: RankingName
    condition: str
    relation: str
    """`all` is the mean over the relations that have every set."""
    set: SetName
    acc_at_3: float | None
    """In percent. On `rws` and `rlm` lower is better."""
    interval: Interval | None
    """95%, by bootstrap over held-out sentences, with the five heads fixed."""
    change: float | None
    """From the condition `none`. Its interval is paired."""
    change_interval: Interval | None
    instances: int
    reason: str | None
    """Why figures are null."""


class Consistency(Frozen):
    """Spearman's ρ over heads, averaged over pairs of rankings and over relations."""

    condition: str
    rho: float | None
    interval: Interval | None
    """1.96 bootstrap standard errors either side. `mi` has none, since its densities are not resampled."""
    change: float | None
    change_interval: Interval | None
    least: float | None
    """Of any one pair, averaged over relations."""
    most: float | None


class Agreement(Consistency):
    """Between the paper's probes, on the training split."""

    matrix: list[list[float | None]]
    """Between all of `probes`, `mi` included."""


class Robustness(Consistency):
    """Between one probe's rankings on the held-out split and on each of its slices."""

    probe: RankingName
    layer_shares: list[float]
    """Percent of the slices' top five heads in each layer."""


class Coverage(Frozen):
    relation: str
    split: Literal["train", "held-out"]
    set: SetName
    instances: int
    share: float
    """Percent of the real instances that have a counterpart in this set."""
    chance: float | None
    """ACC@3 of a random ranking; null with no instances."""


class HeadFigures(Frozen):
    """One probe's score for each head in percent: ACC@3, or under `mi` the share of entropy removed."""

    relation: str
    probe: RankingName
    train: BySet
    slices: dict[str, BySet]
    """On each held-out slice that has at least ten instances."""
    held_out: BySet
    """Always ACC@3."""


class Sample(Frozen):
    relation: str
    set: SetName
    words: tuple[str, ...]
    governor: int
    dependent: int


class ControlFindings(HeldOutStudyResult):
    study: Literal["controls"] = "controls"
    coreference: TreebankRecord | None
    """The file that was split by document for `coref`, if one was named."""
    settings: ControlSettings
    relations: tuple[str, ...]
    probes: tuple[RankingName, ...]
    skipped: dict[str, str]
    """The relations that could not be studied, each with the cause."""
    notes: tuple[str, ...]
    rows: tuple[AccuracyRow, ...]
    agreement: tuple[Agreement, ...]
    robustness: tuple[Robustness, ...]
    coverage: tuple[Coverage, ...]
    claims: tuple[Claim, ...]
    samples: tuple[Sample, ...]
    """Each real instance is followed by its counterparts."""
    samples_from: Literal["treebank", "built-in"]
    heads: tuple[HeadFigures, ...]

    @model_validator(mode="after")
    def _every_head(self) -> Self:
        tables = [table for each in self.heads for table in (each.train, each.held_out, *each.slices.values())]
        sizes = {len(figures) for table in tables for figures in table.values()}
        ranked = {each.relation for each in self.heads}
        if sizes != {self.model.layers * self.model.heads} or ranked != set(self.relations):
            raise ValueError("a relation or a head has no figure")
        if not all("real" in table for each in self.heads for table in (each.train, *each.slices.values())):
            raise ValueError("the figures on real instances are missing")
        return self
