"""What a score says beside attachment, in sentences for the command and the report."""

from ipbp_core.names import DOUBTFUL_BELOW
from ipbp_core.record import Accuracy


def tags_and_doubts(score: Accuracy) -> list[str]:
    """A figure that is null gets no sentence."""
    said = []
    if score.upos is not None:
        said.append(f"{score.upos:.1f}% of UPOS tags are right.")
    if score.subtypes is not None:
        said.append(f"Of the words with the right label, {score.subtypes:.1f}% have the right subtype or rightly none.")
    if score.calibration_error is not None:
        labelled = score.labelled_calibration_error
        both = "" if labelled is None else f", and {labelled:.3f} for governors with their labels"
        said.append(f"The expected calibration error is {score.calibration_error:.3f} for governors{both}.")
    if score.doubtful is not None:
        caught = "" if score.errors_doubted is None else f", and they hold {score.errors_doubted:.0f}% of the errors"
        said.append(f"{score.doubtful:.0f}% of arcs are doubtful, with a probability below {DOUBTFUL_BELOW}{caught}.")
    return said
