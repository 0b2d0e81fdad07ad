"""A file to parse: plain text or CoNLL-U."""

import logging
from pathlib import Path

from ipbp_core.corpus.files import read_text
from ipbp_core.corpus.reading import looks_like_conllu, read_conllu
from ipbp_core.corpus.sentence import Sentence
from ipbp_core.corpus.splitting import sentences_of
from ipbp_core.errors import InputError
from ipbp_core.options import SplitName

logger = logging.getLogger(__name__)


def read_sentences(path: Path, split: SplitName = "auto") -> list[Sentence]:
    """Every sentence of the file. An unreadable one is an error, because leaving it out would lose text."""
    text = read_text(path)
    if not text.strip():
        raise InputError(f"{path} is empty.")
    if not any(suffix.lower().startswith(".conll") for suffix in path.suffixes) and not looks_like_conllu(text):
        return sentences_of(text, split)
    reading = read_conllu(text, path.name)
    if reading.unreadable:
        raise InputError(f"{reading.unreadable[0]}. Mend it and parse again.")
    if not reading.sentences:
        raise InputError(f"{path} has no sentences.")
    for warning in reading.warnings(path.name):
        logger.warning(warning)
    return reading.sentences
