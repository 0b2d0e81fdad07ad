"""Whether a paper's claim held."""

from collections.abc import Sequence

from ipbp_core.evaluation.verdicts import Verdict
from ipbp_core.export.tables import markdown_table
from ipbp_core.frozen import Frozen


class Claim(Frozen):
    claim: str
    verdict: Verdict
    """`held` only if every 95% interval lies on the claim's side of 0, `failed` only if one lies on the other."""
    evidence: str


def claims_table(claims: Sequence[Claim]) -> str:
    return markdown_table(("Claim", "Here", "Evidence"), [(x.claim, x.verdict, x.evidence) for x in claims])
