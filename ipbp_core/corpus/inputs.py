"""A file to parse: plain text or CoNLL-U."""

import logging
from pathlib import Path

from ipbp_core.corpus.blocks import COLUMNS, looks_like_conllu
from ipbp_core.corpus.files import open_text
from ipbp_core.corpus.reading import Reading
from ipbp_core.corpus.sentence import Sentence
from ipbp_core.corpus.splitting import Languages, sentences_of, with_languages
from ipbp_core.errors import InputError, quoted
from ipbp_core.options import SplitName
from ipbp_core.settings import Settings

logger = logging.getLogger(__name__)


def read_sentences(
    path: Path, settings: Settings, split: SplitName = "auto", languages: Languages | None = None
) -> list[Sentence]:
    with open_text(path, settings.max_file_bytes) as file:
        if not any(map(str.strip, file.chunks())):
            raise InputError(f"{path} is empty.")
        if not any(suffix.lower().startswith(".conll") for suffix in path.suffixes) and not looks_like_conllu(file):
            return sentences_of("".join(file.chunks()), settings, split, languages=languages)
        reading = Reading(file)
        sentences = list(reading.every())
    if not sentences:
        raise InputError(f"{path} has no sentences.")
    reading.warn_of_repairs()
    if others := [name for name in reading.columns if name not in COLUMNS]:
        logger.warning("%s: the output is plain CoNLL-U, so it leaves out %s.", path.name, quoted(" ".join(others)))
    return with_languages(sentences, languages) if languages else sentences
