"""One head's scores on one sentence."""

from ipbp_core.export.heatmaps import draw_matrix
from ipbp_core.export.svg import to_svg
from ipbp_core.frozen import Frozen
from ipbp_core.options import ScoresName


class HeadScores(Frozen):
    layer: int
    head: int
    words: tuple[str, ...]
    """ROOT, then the sentence's words."""
    scores: list[list[float]]
    """`[query][key]`: scaled query-key products before the mask and the softmax."""
    kind: ScoresName
    causal: bool
    """If so, the model never uses the scores for keys after the query."""

    def to_svg(self) -> str:
        drawing = draw_matrix(self.scores, self.words, f"Score, {self.kind}")
        return to_svg([drawing], f"IPBP, head {self.layer}.{self.head}: rows are queries and columns keys")

    def _repr_svg_(self) -> str:
        return self.to_svg()
