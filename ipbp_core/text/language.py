"""Which language a text or a treebank is in."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cache
from threading import Lock
from typing import Any

from ipbp_core.corpus.treebank import Example
from ipbp_core.errors import StorageError
from ipbp_core.languages import ENGLISH, code_in_file_name, codes_in

_READ_CHARACTERS = 2000
_READ_SENTENCES = 40
_NO_LANGUAGE = "zxx"
_SURE = 0.25
# Prior weights, against 1 for any other language.
_AROUND = 200
_EXPECTED = 12
_ENGLISH = 3  # among several expected languages, since a name or a single word says little
_REGIONAL = 0.1  # those with no two-letter code are mostly close kin of a far commoner language
_loading = Lock()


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


def identify(text: str, expected: Collection[str] = (), around: str | None = None) -> str | None:
    """The text's language. `around` is that of a longer text which it is part of.

    That language and the `expected` ones, which are a probe's, are favoured over the others.
    Text that is too short or too mixed to tell is in `around`, or in the likeliest of the `expected` languages. With
    neither, it gives None.
    """
    ranked: list[tuple[str, float]] = load_identifier().rank(text[:_READ_CHARACTERS])
    weighed = {code: value * _prior(code, expected, around) for code, value in ranked if code != _NO_LANGUAGE}
    best = max(weighed, key=weighed.__getitem__)
    unknown = [code for code in expected if code not in weighed]
    if unknown and best not in expected:
        return unknown[0]  # the identifier takes a language that it does not know for one that it does
    if weighed[best] > _SURE * sum(weighed.values()):
        return best
    return around or max(expected, key=lambda code: weighed.get(code, 0), default=None)


def _prior(code: str, expected: Collection[str], around: str | None) -> float:
    if code == around:
        return _AROUND
    if code in expected:
        return _EXPECTED * (_ENGLISH if code == ENGLISH and len(expected) > 1 else 1)
    return 1 if len(code) == 2 else _REGIONAL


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
