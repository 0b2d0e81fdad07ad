"""One head's scores or attention weights on one sentence."""

from typing import Literal

from ipbp_core.export.charts import draw_matrix
from ipbp_core.export.svg import to_svg
from ipbp_core.model_record import FromModel
from ipbp_core.names import ScoresName
from ipbp_core.tabular import Rows


class HeadScores(FromModel):
    layer: int
    head: int
    words: tuple[str, ...]
    """ROOT, then the sentence's words."""
    scores: list[list[float]]
    """`[query][key]`: scaled query-key products before the mask and the softmax, unless `kind` is `weights`.
    A key beyond the layer's sliding window has the mean of its row's visible scores."""
    kind: Literal[ScoresName, "weights"]
    """Weights are taken after the softmax, summed over a key's pieces and averaged over a query's. What a row of them
    lacks of 1 went to pieces of no word, such as special tokens other than ROOT's."""
    causal: bool
    """If so, the model never uses the scores for keys after the query."""

    def to_svg(self) -> str:
        unit = "Attention weight" if self.kind == "weights" else f"Score, {self.kind}"
        shown = [
            [None if self._is_hidden(query, key) else value for key, value in enumerate(row)]
            for query, row in enumerate(self.scores)
        ]
        caption = f"IPBP, head {self.layer}.{self.head}: rows are queries and columns keys"
        notes = ["A grey cell is a score that the causal mask hides."] if self._is_hidden(0, 1) else []
        return to_svg([draw_matrix(shown, self.words, unit)], caption, notes)

    def _is_hidden(self, query: int, key: int) -> bool:
        return self.causal and self.kind != "weights" and key > query

    def _picture(self) -> str:
        return self.to_svg()

    def _rows(self) -> Rows:
        origin = {"layer": self.layer, "head": self.head, "kind": self.kind}
        for query, values in enumerate(self.scores):
            for key, value in enumerate(values):
                forms = {"query_form": self.words[query], "key_form": self.words[key]}
                yield (
                    {"query": query, "key": key}
                    | forms
                    | {"value": value}
                    | origin
                    | {"hidden": self._is_hidden(query, key)}
                )
