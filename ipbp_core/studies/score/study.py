"""Scoring files of minimal pairs for the report card."""

import logging

from ipbp_core.inference.minimal_pairs import scorable, score_files
from ipbp_core.results.report_card import swapped_notes
from ipbp_core.studies.score.options import ScoreOptions
from ipbp_core.studies.score.result import ScoreSettings, ScoreStudy
from ipbp_core.studies.table import Subject

logger = logging.getLogger(__name__)


def run_score(subject: Subject, options: ScoreOptions) -> ScoreStudy:
    paradigms = options.paradigms(subject.context.settings)
    model = subject.held.language_model(options.precision or subject.held.stated or "auto")
    usable = [scorable(each, model, strict=options.strict) for each in paradigms]
    files = score_files(model, usable, options.limit, options.seed, progress=subject.context.progress)
    for note in (swapped := swapped_notes(files)):
        logger.warning(note)
    return ScoreStudy.of(
        files,
        model=model.record,
        settings=ScoreSettings(limit=options.limit, seed=options.seed, precision=model.precision),
        notes=tuple(dict.fromkeys([*(note for each in paradigms for note in each.notes), *swapped])),
    )
