"""Whether intervals bear out a claim."""

from collections.abc import Sequence
from typing import Literal

from ipbp_core.evaluation.bootstrap import Interval

Verdict = Literal["held", "failed", "not shown"]


def verdict(intervals: Sequence[Interval | None], sign: Literal[1, -1] = 1) -> Verdict:
    """Of the claim that each figure has this sign."""
    ends = [sorted(sign * end for end in each) for each in intervals if each]
    if any(high < 0 for _, high in ends):
        return "failed"
    return "held" if ends and len(ends) == len(intervals) and all(low > 0 for low, _ in ends) else "not shown"
