"""What a user should know about a text's language and layout before trusting its trees."""

from collections.abc import Sequence

from ipbp_core.corpus.sentence import Sentence, main_script
from ipbp_core.corpus.splitting.text import LINES_HINT
from ipbp_core.languages import language_names, own_name
from ipbp_core.record import ProbeRecord

_NAMED_LANGUAGES = 4
_ONE_WRITING_SYSTEM = {"Han", "Hiragana", "Katakana"}


def unfitted_languages(sentences: Sequence[Sentence], record: ProbeRecord) -> list[str]:
    """Those of the sentences that the probe was not fitted on. There are none if its own are not known."""
    found = dict.fromkeys(each.language for each in sentences if record.languages)
    return [code for code in found if code and code not in record.languages]


def text_notes(sentences: Sequence[Sentence], record: ProbeRecord, suggested: str | None) -> list[str]:
    """`suggested` is the id of a probe that was fitted on the languages which this one lacks."""
    notes = []
    if unfitted := unfitted_languages(sentences, record):
        whole = all(each.language in unfitted for each in sentences)
        notes.append(
            f"{'This' if whole else 'Part of this'} text is read as {_listed(unfitted)}, and this probe was fitted on "
            f"{_listed(record.languages)}. Its accuracy and probabilities do not hold for a language that it was not "
            "fitted on." + (f" The probe {suggested} was fitted on {_listed(unfitted)}." if suggested else "")
        )
    if scripts := _unfitted_scripts([each for each in sentences if each.language not in unfitted], record):
        fitted_on = _listed(record.languages) if record.languages else record.language
        notes.append(
            f"This probe was fitted on {fitted_on or f'text in {record.script} script'}. Its accuracy and "
            f"probabilities do not hold for text in {' or '.join(scripts)} script."
        )
    if any(each.joins_lines for each in sentences):
        notes.append(f"A line with no final punctuation was joined to the next. {LINES_HINT}")
    return notes


def _listed(codes: Sequence[str]) -> str:
    return language_names(codes) if len(codes) <= _NAMED_LANGUAGES else f"{len(codes)} other languages"


def _unfitted_scripts(sentences: Sequence[Sentence], record: ProbeRecord) -> list[str]:
    """The identifier does not know every script, and a language can have two."""
    own = {record.script}
    if len(record.languages) > 1:  # the record names only the commonest script
        own |= {main_script([own_name(code)]) for code in record.languages}
    if own & _ONE_WRITING_SYSTEM:
        own |= _ONE_WRITING_SYSTEM
    scripts = {main_script(each.words) for each in sentences}
    return sorted(script for script in scripts if script and record.script and script not in own)
