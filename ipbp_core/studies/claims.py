"""Whether a paper's claim held."""

from collections.abc import Sequence
from typing import Literal

from ipbp_core.evaluation.bootstrap import Interval
from ipbp_core.export.tables import markdown_table
from ipbp_core.frozen import Frozen

Verdict = Literal["held", "failed", "not shown"]


class Claim(Frozen):
    claim: str
    verdict: Verdict
    """`held` only if every 95% interval lies on the claim's side of 0, `failed` only if one lies on the other."""
    evidence: str


def verdict(intervals: Sequence[Interval | None], sign: Literal[1, -1] = 1) -> Verdict:
    """Of the claim that each figure has this sign."""
    ends = [sorted(sign * end for end in each) for each in intervals if each]
    if any(high < 0 for _, high in ends):
        return "failed"
    return "held" if ends and len(ends) == len(intervals) and all(low > 0 for low, _ in ends) else "not shown"


def claims_table(claims: Sequence[Claim]) -> str:
    return markdown_table(("Claim", "Here", "Evidence"), [(x.claim, x.verdict, x.evidence) for x in claims])
