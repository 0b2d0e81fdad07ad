from . import evaluation, explanation, flows, head_scores, interventions, masking, parsing, reading, runtime, work

__all__ = [
    "evaluation",
    "explanation",
    "flows",
    "head_scores",
    "interventions",
    "masking",
    "parsing",
    "reading",
    "runtime",
    "work",
]
