"""A file to parse: plain text or CoNLL-U."""

import logging
from pathlib import Path, PurePath

from ipbp_core.corpus.blocks import looks_like_conllu
from ipbp_core.corpus.files import TextFile, open_text
from ipbp_core.corpus.layouts import COLUMNS
from ipbp_core.corpus.reading import Reading, is_wordless, without_words
from ipbp_core.corpus.sentence import Sentence
from ipbp_core.corpus.splitting import Languages, sentences_of, with_languages
from ipbp_core.corpus.treebank import refuse_text_as_path
from ipbp_core.errors import InputError, quoted
from ipbp_core.options import SplitName
from ipbp_core.settings import Settings

logger = logging.getLogger(__name__)


def read_sentences(
    path: Path, settings: Settings, split: SplitName = "auto", languages: Languages | None = None
) -> list[Sentence]:
    refuse_text_as_path(path)
    with open_text(path, settings.max_file_bytes) as file:
        return sentences_in(file, settings, split, languages)


def sentences_in(file: TextFile, settings: Settings, split: SplitName, languages: Languages | None) -> list[Sentence]:
    if not any(map(str.strip, file.chunks())):
        raise InputError(f"{file.name} is empty.")
    if not any(x.lower().startswith(".conll") for x in PurePath(file.name).suffixes) and not looks_like_conllu(file):
        return sentences_of("".join(file.chunks()), settings, split, languages=languages)
    reading = Reading(file)
    sentences = list(reading.every())
    if not sentences:
        raise InputError(f"{file.name} has no sentences.")
    if wordless := [sentence for sentence in sentences if is_wordless(sentence.words)]:
        if not any(map(str.isalnum, "".join(word for sentence in sentences for word in sentence.words))):
            raise without_words(file.name)
        logger.warning("%s has _ in place of its words, so its tree means nothing.", wordless[0].place)
    reading.warn_of_repairs()
    if others := [name for name in reading.columns if name not in COLUMNS]:
        logger.warning("%s: the output is plain CoNLL-U, so it leaves out %s.", file.name, quoted(" ".join(others)))
    return with_languages(sentences, languages) if languages else sentences
