"""Typed text to sentences of words, by the conventions of English Universal Dependencies and for every model alike."""

from collections.abc import Iterable
from dataclasses import replace
from typing import get_args
from unicodedata import normalize

import regex

from ipbp_core.corpus.given_words import CONTROL, Tokens, Words, from_given, from_tokens
from ipbp_core.corpus.sentence import Sentence, require_unicode
from ipbp_core.errors import InputError, LimitError, require_choice
from ipbp_core.options import SplitName
from ipbp_core.settings import Settings

_TITLES = "Mr|Mrs|Ms|Dr|Prof|St|Mt|Gen|Gov|Sen|Rep|Rev|Lt|Col|Capt|Sgt|Fig|vs|cf|approx"
_SHORTENINGS = "Jr|Sr|Inc|Ltd|Co|Corp|Dept|Ave|Ph\\.D|Jan|Feb|Aug|Sept|Sep|Oct|Nov|Dec|etc|al"
_PREFIXES = "e|re|co|non|anti|pre|post|mid|semi|multi|ex|un|counter|pro|sub"
_LETTER = r"[[\p{L}\p{N}\p{M}_]--\p{Han}]"
_RUN = rf"{_LETTER}+(?:\p{{Cf}}+{_LETTER}+)*"

# Where an alternative can fail after a run, the run is bounded, or the time would grow with the square of the text.
_TOKEN = regex.compile(
    rf"""
      (?:https?://|www\.)[^\s<>"]*[^\s<>".,;:!?)\]'’”]              # web address
    | \w[\w.+-]{{0,63}}@[\w-]+(?:\.[\w-]+)+                         # e-mail address
    | (?:{_TITLES}|{_SHORTENINGS})\.(?!\.)
    | (?:\p{{L}}\.){{2,12}}(?!\p{{L}})                              # U.S., e.g.
    | (?!I\.)\p{{Lu}}\.(?=\ \p{{Lu}})                               # an initial
    | \p{{N}}{{1,40}}(?:[.,:/]\p{{N}}+)+
    | (?i:(?:{_PREFIXES})-)?{_RUN}(?:(?:['’&]|\.(?=(?:com|org|net|edu|gov)\b)){_RUN})*
    | [:;]-?[()DP](?!\w)                                            # emoticon
    | [.!?]+ | -+ | \*+ | =+
    | \p{{Regional_Indicator}}{{1,2}}                               # a flag; \X is quadratic on a run of them
    | (?![\s\p{{Cf}}])\X                                            # any other character, or a whole emoji
    """,
    regex.VERBOSE | regex.V1,
)
_CLITIC = regex.compile(r"(?i)(?<=\p{L})n['’]t$|(?<=\w)['’](?:s|m|d|re|ve|ll)$|(?<=^can)not$|(?<=^gon|^wan)na$")
_BLANK_LINE = regex.compile(r"(?>\r\n|[\r\n])[^\S\r\n]*+[\r\n]|\u2029")
_FINAL = regex.compile(r"[.!?]+|[…。！？؟।]")
_CLOSING = set("\"'”’»)]」』")
_ENDS_SENTENCE_TOO = regex.compile(rf"(?:{_SHORTENINGS})\.|(?:\p{{L}}\.)+")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]")
_OPENERS = {"The", "A", "An", "It", "I", "He", "She", "We", "They", "You", "This", "That", "There", "But", "Then"}


def sentences_of(
    text: str | Words | Iterable[Words], settings: Settings, split: SplitName = "auto", most: int | None = None
) -> list[Sentence]:
    """The sentences of a text, or those whose words are given. `most` is a server's limit on their number."""
    require_choice("way of splitting", split, get_args(SplitName))
    if not isinstance(text, str):
        return from_given(text, settings, most)
    require_unicode(text)
    found = (_by_convention if split == "auto" else _as_typed)(normalize("NFC", text))
    if not found:
        raise InputError("The text is blank. Type a sentence.")
    if most and len(found) > most:
        raise LimitError(
            f"The text has {len(found):,} sentences, and one request may have {most:,} (IPBP_MAX_SENTENCES). "
            "Send it in parts."
        )
    sentences = (from_tokens(tokens, number, settings) for number, tokens in enumerate(found, 1))
    return [replace(x, roughly_split=split == "auto" and bool(_UNSPACED.search("".join(x.words)))) for x in sentences]


def _as_typed(text: str) -> list[Tokens]:
    """Each line is a sentence, and white space alone separates words."""
    lines = (CONTROL.sub(" ", line).split() for line in text.splitlines())
    return [[(word, True) for word in words] for words in lines if words]


def _by_convention(text: str) -> list[Tokens]:
    """Sentences end at final punctuation or a blank line. Any other white space only separates words."""
    paragraphs = (" ".join(CONTROL.sub(" ", each).split()) + " " for each in _BLANK_LINE.split(text))
    return [sentence for each in paragraphs for sentence in _sentences(_tokens(each))]


def _tokens(text: str) -> Tokens:
    tokens: Tokens = []
    for match in _TOKEN.finditer(text):
        word = match[0]
        spaced = text[match.end() : match.end() + 1] == " "
        clitics = []
        while len(word) < 50 and (clitic := _CLITIC.search(word)):
            clitics.append((clitic[0], spaced))
            word = word[: clitic.start()]
            spaced = False
        tokens += [(word, spaced), *reversed(clitics)]
    return tokens


def _sentences(tokens: Tokens) -> list[Tokens]:
    sentences = []
    start = 0
    final = ""
    for index, (word, spaced) in enumerate(tokens):
        following = tokens[index + 1][0] if index + 1 < len(tokens) else ""
        if _FINAL.fullmatch(word):
            final = word
        elif word not in _CLOSING:
            final = ""
        # A lower-case word carries on after an ellipsis or a quoted question, but not after a plain full stop.
        carries_on = following[:1].islower() and (word in _CLOSING or final.startswith(("..", "…")))
        separate = spaced or (final in ("。", "！", "？") and following not in _CLOSING)
        ends = bool(final) and separate and not carries_on and following not in (",", ";", ":")
        if ends or not following or (following in _OPENERS and _ENDS_SENTENCE_TOO.fullmatch(word)):
            sentences.append(tokens[start : index + 1])
            start = index + 1
            final = ""
    return sentences
