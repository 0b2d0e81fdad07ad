"""Which language a text or a treebank is in."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache
from threading import Lock, Thread
from typing import Any, NamedTuple

from ipbp_core.corpus.treebank import Example
from ipbp_core.errors import IpbpError, StorageError
from ipbp_core.languages import ENGLISH, code_in_file_name, codes_in
from ipbp_core.text.conventions import VOWEL_POINTS

_READ_CHARACTERS = 2000
_READ_SENTENCES = 40
_NO_LANGUAGE = "zxx"
_ANCIENT_HEBREW = "hbo"
_SURE = 0.25
_CLOSE = 0.5
# Prior weights, against 1 for any other language.
_AROUND = 60
_EXPECTED = 20
_AMONG_SEVERAL = 3  # times as much for English and the language around, since a name or a single word says little
_WIDELY = 3
_WIDELY_WRITTEN = {
    *("ar", "bg", "bn", "cs", "da", "de", "el", "en", "es", "fa", "fi", "fr", "he", "hi", "hr", "hu"),
    *("id", "it", "ja", "ko", "nl", "no", "pl", "pt", "ro", "ru", "sv", "th", "tr", "uk", "vi", "zh"),
}
_REGIONAL = 0.1  # those with no two-letter code are mostly close kin of a far commoner language
_loading = Lock()


class Guess(NamedTuple):
    language: str | None
    rival: str | None = None
    """Another language that is nearly as likely, or likelier."""


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    try:
        return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    except OSError as error:
        raise StorageError(
            f"The language identifier cannot be unpacked into the temporary folder: {error.strerror}. "
            "Make room there, or set TMPDIR to another."
        ) from None


def load_identifier() -> Any:
    with _loading:
        return _identifier()


def prepare_identifier() -> None:
    """Unpack it on another core, while the caller imports torch. A failure shows when it is used."""

    def load() -> None:
        with suppress(IpbpError):
            load_identifier()

    Thread(target=load).start()


def identify(text: str, expected: Collection[str] = ()) -> str | None:
    return guess(text, expected).language


def guess(text: str, expected: Collection[str] = (), around: str | None = None) -> Guess:
    """The text's language. `around` is that of a longer text which it is part of.

    That language and the `expected` ones, which are a probe's, are favoured over the others. Text that is too short or
    too mixed to tell is in the likeliest of those, or in None if there are none.
    """
    text = text[:_READ_CHARACTERS]
    if _ANCIENT_HEBREW not in expected:
        text = VOWEL_POINTS.sub("", text)  # the identifier has seen them only in the Bible
    ranked: list[tuple[str, float]] = load_identifier().rank(text)
    weighed = {code: value * _prior(code, expected, around) for code, value in ranked if code != _NO_LANGUAGE}
    best, second = heapq.nlargest(2, weighed, key=weighed.__getitem__)
    unknown = [code for code in expected if code not in weighed]
    if unknown and best not in expected:
        return Guess(unknown[0])  # the identifier takes a language that it does not know for one that it does
    chosen: str | None = best
    if weighed[best] <= _SURE * sum(weighed.values()):
        chosen = max(filter(None, [around, *expected]), key=lambda code: weighed.get(code, 0), default=None)
    rival = second if chosen == best else best
    return Guess(chosen, rival if chosen and weighed[rival] > _CLOSE * weighed.get(chosen, 0) else None)


def _prior(code: str, expected: Collection[str], around: str | None) -> float:
    if code == around or code in expected:
        favoured = code in (ENGLISH, around) and len(expected) > 1
        return (_AROUND if code == around else _EXPECTED) * (_AMONG_SEVERAL if favoured else 1)
    if len(code) > 2:
        return _REGIONAL
    return _WIDELY if code in _WIDELY_WRITTEN else 1


def treebank_languages(examples: Sequence[Example], stated: str | None = None) -> dict[str, str | None]:
    """The language's code for each file that the examples come from, by `Example.treebank`.

    It is the one that the user `stated`, or the one in a UD file's name, or else the identifier's. Files that are named
    after different languages keep them, whatever was stated.
    """
    files: defaultdict[str, list[Example]] = defaultdict(list)
    for example in examples:
        files[example.treebank].append(example)
    named = {name: code_in_file_name(name) for name in files}
    given = codes_in(stated)
    if len(given) == 1 and len(set(named.values()) - {None}) < 2:
        return dict.fromkeys(files, given[0])
    return {name: named[name] or identify(_sample_text(own), given) for name, own in files.items()}


def _sample_text(examples: Sequence[Example]) -> str:
    step = max(1, len(examples) // _READ_SENTENCES)
    return " ".join(word for example in examples[::step] for word in example.words)
