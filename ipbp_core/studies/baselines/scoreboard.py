"""Every method's figures on the same resamples of the held-out sentences, and the verdicts that follow."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from ipbp_core.analysis.depth import Depth
from ipbp_core.evaluation.accuracy import GoldEdges, Marks
from ipbp_core.evaluation.bootstrap import Bootstrap, interval, observed, verdict
from ipbp_core.evaluation.correlation import spearman
from ipbp_core.export.tables import figure, p_value
from ipbp_core.studies.baselines.importances import Importance
from ipbp_core.studies.baselines.result import (
    AGAINST_POSTERIORS,
    Direction,
    HeadImportance,
    MethodRow,
    claim_below_ipbp,
    uas_evidence,
)
from ipbp_core.studies.result import Claim
from ipbp_core.tables.measures import falling

SELECTIONS = ("probeless", "iou", "lasso", "ridge", "elasticnet", "v-information")


class Scoreboard:
    def __init__(self, marks: Mapping[str, Marks], edges: GoldEdges, bootstrap: Bootstrap) -> None:
        self._marks = marks
        self._edges = edges
        self._bootstrap = bootstrap

    def percent(self, method: str, metric: str) -> np.ndarray:
        """The observed `uas`, `las` or `uuas`, and then each resample's."""
        marks = self._marks[method]
        if metric == "uuas":
            return self._bootstrap.percent(self._edges.found(marks.governors), self._edges.sentences)
        return self._bootstrap.percent(marks.attached if metric == "uas" else marks.labelled, marks.sentences)

    def row(self, method: str, kind: str, note: str | None = None) -> MethodRow:
        marks = self._marks[method]
        words = ~marks.punctuation
        has = {"uas": True, "las": marks.has_labels, "uuas": len(self._edges.sentences) > 0}
        figures: dict[str, Any] = {}
        for name, is_defined in has.items():
            score = self.percent(method, name) if is_defined else None
            difference = None if score is None else score - self.percent("ipbp", name)
            figures |= {name: observed(score), f"{name}_interval": interval(score)}
            figures |= {f"{name}_difference": observed(difference), f"{name}_difference_interval": interval(difference)}
        for name, right in (("uas", marks.attached), ("las", marks.labelled)):
            is_defined = has[name] and bool(words.any())
            figures[f"{name}_no_punct"] = round(100 * float(right[words].mean()), 2) if is_defined else None
        reasons = {
            "This method predicts no labels.": not has["las"],
            "An interval needs at least two sentences.": not figures["uas_interval"],
            "Every word is punctuation.": not words.any(),
            "No arc joins two words that are not punctuation.": not has["uuas"],
        }
        reason = " ".join(text for text, applies in reasons.items() if applies) or None
        return MethodRow.model_validate({"method": method, "kind": kind, "reason": reason, "note": note, **figures})


def head_importances(
    importances: Mapping[str, Importance], layers: int, common: Sequence[bool]
) -> tuple[HeadImportance, ...]:
    information = importances["ipbp"].ranking.numpy()
    found = []
    for method, importance in importances.items():
        values = importance.ranking.numpy()
        both = np.stack([values, information], 1).astype(float)
        agreement = spearman(both)[:, 0, 1]
        averaged = agreement[np.array(common) & ~np.isnan(agreement)]
        rounded = np.array([float(f"{value:.3g}") for value in values.flat])
        found.append(
            HeadImportance(
                method=method,
                values=rounded.reshape(len(values), layers, -1).tolist(),
                agreement=tuple(None if np.isnan(rho) else round(rho, 3) for rho in agreement.tolist()),
                shared_top_five=tuple(len({*a} & {*b}) for a, b in falling(both)[..., :5]),
                mean_agreement=round(float(averaged.mean()), 3) if len(averaged) else None,
            )
        )
    return tuple(found)


def judge_claims(rows: Sequence[MethodRow], direction: Direction, depth: Depth) -> tuple[Claim, ...]:
    row = {each.method: each for each in rows}

    below_ipbp = partial(claim_below_ipbp, rows)
    mixed = row["ipbp-mixed"]
    best = depth.correlations[0]
    by_words = verdict([direction.advantage_interval])
    by_count = "held" if direction.look_ahead_transposed > direction.look_ahead_original else "failed"
    return (
        below_ipbp("Mutual information beats the other ways of selecting heads.", *SELECTIONS),
        *(below_ipbp(claim, method) for method, claim in AGAINST_POSTERIORS.items()),
        below_ipbp("Reading labels finds arcs better than reading arcs alone.", "arc-only"),
        below_ipbp("The dependent as the query beats the transposed reading.", "transposed"),
        Claim(
            claim="Adding positive information helps.",
            verdict=verdict([mixed.uas_difference_interval, mixed.las_difference_interval]),
            evidence=f"UAS difference from ipbp: {uas_evidence(mixed)}; LAS "
            f"{figure(mixed.las_difference, mixed.las_difference_interval, signed=True)}.",
        ),
        Claim(
            claim="Transposing favours look-ahead labels.",
            verdict=by_words if by_words == by_count else "not shown",
            evidence=f"Look-ahead labels among the best ten: {direction.look_ahead_transposed} transposed, "
            f"{direction.look_ahead_original} original. LAS gain on look-ahead words less that on the others: "
            f"{figure(direction.advantage, direction.advantage_interval, signed=True)}.",
        ),
        Claim(
            claim="Relations higher in the tree sit in later layers.",
            verdict=depth.verdict,
            evidence=best.reason
            or f"Over the {best.labels} best labels, r = {figure(best.pearson_r, best.pearson_interval, 2)}, "
            f"{p_value(best.pearson_p)} and ρ = {figure(best.spearman_rho, best.spearman_interval, 2)}.",
        ),
    )


def judge_attention(board: Scoreboard) -> Claim:
    """This claim is not the paper's. The estimator is the same on both sides, so only its input differs."""
    uas, las = (board.percent("joint", metric) - board.percent("hidden-joint", metric) for metric in ("uas", "las"))
    uas_text, las_text = (figure(observed(each), interval(each), signed=True) for each in (uas, las))
    return Claim(
        claim="Attention tells more than hidden states (ours, not the paper's).",
        verdict=verdict([interval(uas), interval(las)]),
        evidence=f"joint less hidden-joint: UAS {uas_text}; LAS {las_text}.",
    )
