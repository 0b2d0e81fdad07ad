"""Word and sentence F1 of the splitting of typed text, and the rate of the language note, on held-out sentences.

A treebank with a train file learns on that and is scored on its dev file. Any other learns on the first four fifths of
its one file and is scored on the last fifth. No model is needed.
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from alignment import Tokens, boundary_f1, word_f1

from ipbp_core.corpus.annotation import Token, read_tokens, text_of
from ipbp_core.corpus.conllu import Reading
from ipbp_core.corpus.files import open_text
from ipbp_core.corpus.sentence import Sentence
from ipbp_core.languages import ENGLISH, code_in_file_name, language_name
from ipbp_core.settings import Settings
from ipbp_core.text.language import identify
from ipbp_core.text.learning import learn
from ipbp_core.text.sentences import Languages, sentences_of

_LEAST_WORDS = 6
_COLUMNS = [
    *("Language", "Sentences", "Words, rules alone", "Words", "Sentence ends", "Stored kB"),
    *("English probe's note", "Identified"),
]


@dataclass(frozen=True)
class Split:
    language: str
    train: list[Sentence]
    held_out: list[Sentence]


def read(path: Path) -> list[Sentence]:
    with open_text(path, None) as file:
        return list(Reading(file).every())


def split_of(dev: Path) -> Split:
    language = code_in_file_name(dev.name)
    if not language:
        raise SystemExit(f"{dev} is not named as a UD file is, such as fr_gsd-ud-dev.conllu.")
    sentences = read(dev)
    if "-ud-dev" in dev.name and (train := dev.with_name(dev.name.replace("-ud-dev", "-ud-train"))).exists():
        return Split(language, read(train), sentences)
    cut = len(sentences) * 4 // 5
    return Split(language, sentences[:cut], sentences[cut:])


def tokens_in(sentence: Sentence) -> Tokens:
    return read_tokens(sentence.conllu, sentence.words)


def typed_tokens(sentence: Sentence) -> Tokens:
    """A handout's number that was set aside counts as one token, so that the two texts are the same."""
    return [*map(Token, filter(None, [sentence.set_aside])), *tokens_in(sentence)]


def running_text(sentences: Sequence[Sentence]) -> str:
    """With a blank line only where the treebank marks a new paragraph or document."""
    parts = []
    for sentence in sentences:
        tokens = tokens_in(sentence)
        starts = "# newpar" in sentence.conllu or "# newdoc" in sentence.conllu
        parts += ["\n\n" * starts, text_of(tokens), " " * tokens[-1].spaced]
    return "".join(parts)


def row(split: Split, every_language: Sequence[str]) -> list[str]:
    language = split.language
    conventions = learn(list(map(tokens_in, split.train)), language)
    gold = list(map(tokens_in, split.held_out))
    text = running_text(split.held_out)
    settings = Settings.read().model_copy(update={"max_words": len(text)})
    plain, taught = (
        list(map(typed_tokens, sentences_of(text, settings, languages=Languages(conventions=known, stated=language))))
        for known in ({}, {language: conventions})
    )
    texts = [text_of(tokens_in(each)) for each in split.held_out if len(each.words) >= _LEAST_WORDS]
    noted = sum(identify(each, [ENGLISH]) != ENGLISH for each in texts)
    identified = sum(identify(each, every_language) == language for each in texts)
    return [
        language_name(language),
        f"{len(gold):,}",
        *(f"{score:.1f}" for score in (word_f1(gold, plain), word_f1(gold, taught), boundary_f1(gold, taught))),
        f"{len(conventions.model_dump_json().encode()) / 1000:.1f}",
        *(f"{100 * count / len(texts):.1f}%" for count in (noted, identified)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="UD files, one for each language")
    splits = list(map(split_of, parser.parse_args().files))
    print(f"| {' | '.join(_COLUMNS)} |\n|---{'|---:' * (len(_COLUMNS) - 1)}|")
    for split in splits:
        print(f"| {' | '.join(row(split, [each.language for each in splits]))} |", flush=True)


if __name__ == "__main__":
    main()
