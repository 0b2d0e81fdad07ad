"""A text's tokens: by ICU's word breaker and a treebank's conventions, or by the rules of English treebanks."""

from collections.abc import Container, Sequence

import regex
from icu4py.breakers import SentenceBreaker, WordBreaker

from ipbp_core.corpus.annotation import Token
from ipbp_core.languages import ENGLISH
from ipbp_core.text.conventions import CHINESE_PRONOUNS, HONORIFIC, Conventions, edited, folded

UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
"""A character of a script that puts no spaces between words."""

# An address ends where a script starts that would not be set off from it. It holds brackets only in pairs.
_IN_ADDRESS = rf"""[^\s<>"()\[\]\u3000-\u303f\uff00-\uffef\p{{Hangul}}{UNSPACED[1:-1]}]"""
WEB_ADDRESS = rf"(?:https?://|www\.)(?:{_IN_ADDRESS}|\({_IN_ADDRESS}*+\)|\[{_IN_ADDRESS}*+\])+(?<![.,;:!?'’”»])"
MAIL_ADDRESS = r"[A-Za-z0-9_][A-Za-z0-9_.+-]{0,63}@[A-Za-z0-9_-]+(?:\.[A-Za-z0-9_-]+)+"
INITIALS = r"(?:[\p{Lu}\p{Ll}]\.){2,12}(?![\p{Lu}\p{Ll}])"
LIST_NUMBER = r"[0-9]{1,2}[.)]"
EMOTICON = r"(?<!\S)[:;]-?[()DP](?!\w)"
FINAL = regex.compile(r"[\p{Sentence_Terminal}…]+")
PAUSES = {",", ";", ":", "،", "、", "､", "，"}
OPENERS = {"The", "A", "An", "It", "I", "He", "She", "We", "They", "You", "This", "That", "There", "But", "Then"}
"""English words that start a sentence if they have a capital. A treebank teaches many more."""

_SHORT_WORD = regex.compile(r"[\p{Lu}\p{Ll}]{1,5}")
_CUT_SHORT = regex.compile(r"\p{L}{1,2}(?i:[b-df-hj-np-tv-xzбвгджзк-нп-тф-щ])")
_INITIAL = regex.compile(r"\p{Lu}")
_UNSPEAKABLE = regex.compile(r"Prof|(?i:[b-df-hj-np-tv-xz])[b-df-hj-np-tv-xz]*")

_ANYWHERE = rf"{WEB_ADDRESS}|{MAIL_ADDRESS}|(?<![\p{{L}}.]){INITIALS}|[.!?]{{2,}}|-{{2,}}|``|''|{EMOTICON}"
_WHOLE = regex.compile(f"({_ANYWHERE})")
# A French pronoun after its verb keeps the hyphen, as in `a -t-il`.
_INVERTED = r"(?<=\p{L})(?<![Rr]endez)(?:-t)?-(?:je|tu|ils?|elles?|on|nous|vous|ce|moi|toi)\b"
# ICU's dictionary has whole Chinese phrases that hold a pronoun. A few true words, as 其他 and 他人, hold one too.
_PRONOUN = f"(?<![其吉自迷])[{CHINESE_PRONOUNS}][们們]?+(?![人国國])"
_WHOLE_IN = {
    language: regex.compile(f"({_ANYWHERE}|{own})")
    for language, own in {"fr": _INVERTED, "zh": _PRONOUN, "ja": HONORIFIC}.items()
}
_SCRIPT_CHANGE = regex.compile(rf"(?<={UNSPACED})(?=[\p{{LC}}0-9])|(?<=[\p{{LC}}0-9])(?={UNSPACED})")
_BLANK = regex.compile(r"[\s\p{Cf}]*")
_INSIDE_WORD = regex.compile(rf"[[\p{{L}}\p{{Nd}}\p{{M}}]--{UNSPACED}]{{2}}", regex.V1)
# These languages write an elided word as a word of its own, with its apostrophe.
_ELIDED = {
    "fr": regex.compile(r"(?i)(?:[cdjlmnstç]|(?:jus|lors|puis|quoi)?qu)['’](?=\p{L})"),
    "it": regex.compile(r"\p{L}{1,10}['’](?=\p{L})"),
    "ca": regex.compile(r"(?i)[dlmnst]['’](?=\p{L})"),
}

TITLES = "Mr|Mrs|Ms|Dr|Prof|St|Mt|Gen|Gov|Sen|Rep|Rev|Lt|Col|Capt|Sgt|Fig|vs|cf|approx"
_MONTHS = "Jan|Feb|Aug|Sept|Sep|Oct|Nov|Dec"
TRAILING = r"Jr|Sr|Inc|Ltd|Co|Corp|Dept|Ave|Ph\.D|etc"
"""Abbreviations that end a name or a list, and so can end a sentence."""
_PREFIXES = "e|re|co|non|anti|pre|post|mid|semi|multi|ex|un|counter|pro|sub"
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}_]--{UNSPACED}]"
_RUN = rf"{_LETTER}+(?:\p{{Cf}}+{_LETTER}+)*"
_CITING = r"(?:[(\[,;]\ ?|\b(?i:see|in|on|at|of|to|and|from|cf\.)\ )"

_TOKEN = regex.compile(
    rf"""
      {WEB_ADDRESS} | {MAIL_ADDRESS}
    | ^{LIST_NUMBER}(?=\ )
    | (?:{TITLES}|{_MONTHS}|{TRAILING}|al)\.(?!\.)
    | {INITIALS}
    | (?:\p{{Lu}}\p{{Ll}}{{1,3}} | (?<={_CITING})\p{{Ll}}{{1,4}} | [a-z--[aeiouy]]{{1,3}})
      \.(?=(?:\ [(\[]?)?[0-9])                                      # a short word that a number completes: No. 3
      (?!\ {LIST_NUMBER}\ \p{{Lu}}\p{{Ll}}{{1,20}}\ the\ )
    | (?:[0-9]{{1,4}}-){{2,4}}[0-9]{{1,4}}\b                        # a date or a telephone number, and so no range
    | [0-9]{{3}}-[02-9][0-9]{{3}}(?<!00)\b
    | (?<![\w.)\]!?])\.[0-9]+                                       # .05
    | \p{{N}}{{1,40}}(?:[.,:/]\p{{N}}+)+
    | (?i:(?:{_PREFIXES})-)?{_RUN}                                  # a word, also notes.pdf and v2.0
      (?:(?:['’&]|\.(?=\p{{Ll}})|(?<=[0-9])\.(?=[0-9])){_RUN}){{0,30}}
    | [:;]-?[()DP](?!\w)                                            # emoticon
    | [.!?]+ | -+ | \*+ | =+
    | (?P<unspaced>{UNSPACED}(?:{UNSPACED}|\p{{M}})*)
    | \p{{Regional_Indicator}}{{1,2}}                               # a flag; \X is quadratic on a run of them
    | (?![\s\p{{Cf}}])\X                                            # any other character, or a whole emoji
    """,
    regex.VERBOSE | regex.V1,
)
# With no apostrophe, a clitic is split off only where the whole is no other word, as `its`, `well` and `cant` can be.
_CLITIC = regex.compile(
    r"""
      (?<=\p{L})n['’]t$ | (?<=\w)['’](?:s|m|d|re|ve|ll)$ | (?<=^can)not$ | (?<=^gon|^wan)na$
    | (?<=^(?:do|does|did|is|are|was|were|ai|has|have|had|ca|wo|could|would|should|must|need))nt$
    | (?<=^(?-i:[Ii]))(?-i:m)$ | (?<=^(?:i|you|we|they|could|would|should))ve$ | (?<=^(?:you|they))(?:re|ll|d)$
    | (?<=^(?:he|she|that|what|there))s$
    """,
    regex.VERBOSE | regex.IGNORECASE | regex.V1,
)
_LONGEST_WITH_CLITIC = 50
_SPACE = regex.compile(r"\p{Cf}*+ ")


def _with_abbreviations(tokens: Sequence[Token], language: str, plain: Container[str]) -> list[Token]:
    """Each abbreviation takes its full stop."""
    joined: list[Token] = []
    start = 0
    for index, token in enumerate(tokens):
        if token.form == "." and closes_abbreviation(tokens, start, index, language, plain):
            token = token._replace(form=f"{joined.pop().form}.")
        elif FINAL.fullmatch(token.form):
            start = index + 1
        joined.append(token)
    return joined


def closes_abbreviation(tokens: Sequence[Token], start: int, stop: int, language: str, plain: Container[str]) -> bool:
    """Whether the sentence from `start` goes on after the full stop at `stop`, because of the short word before it.

    `plain` are the words that a treebank showed to be neither names nor abbreviations.
    """
    if not 0 < stop < len(tokens) - 1 or tokens[stop - 1].spaced or not _SHORT_WORD.fullmatch(tokens[stop - 1].form):
        return False
    word = tokens[stop - 1].form
    following = tokens[stop + 1].form
    before = tokens[stop - 2].form if stop > 1 else " "
    is_unit = before[-1].isdigit() or before in ("°", "/", "-")
    if following[0].islower() or following in PAUSES:
        # Someone who starts this sentence with a capital would start the next with one.
        has_capital = any(token.form[0].isupper() for token in tokens[start : min(start + 2, stop)])
        return bool(_UNSPEAKABLE.fullmatch(word) or (is_unit and len(word) < 4) or (has_capital and word not in plain))
    if is_unit or not following[0].isalnum():
        return False  # a unit, as in `5 km`, can end a sentence
    if _INITIAL.fullmatch(word):
        return not starts_sentence(tokens, stop + 1, language, plain) and (word, language) != ("I", ENGLISH)
    if language == ENGLISH:
        return False  # its own rules have found the others
    if _UNSPEAKABLE.fullmatch(word) or (following[0].isdigit() and _CUT_SHORT.fullmatch(word) and word not in plain):
        return True
    # ICU's lists also match a word's last letters. They hold plain words too, but those are in lower case.
    is_listed = _reads_on(word, language) and not _reads_on(word[1:], language)
    return is_listed and (word.istitle() or following[0].isdigit())


def starts_sentence(tokens: Sequence[Token], index: int, language: str, plain: Container[str]) -> bool:
    """A plain word with a capital does, unless it is an initial or starts a name, as `Le` does in `M. Le Pen`."""
    word = tokens[index].form
    after = tokens[index + 1].form if index + 1 < len(tokens) else " "
    if len(word) == 1 and after == ".":
        return False
    if language == ENGLISH and word in OPENERS:
        return True
    return word.istitle() and folded(word) in plain and (language == "de" or not after.istitle())


def _reads_on(word: str, language: str) -> bool:
    return len(list(SentenceBreaker(f"{word}. A", f"{language}@ss=standard"))) == 1


def _broken_tokens(text: str, language: str) -> list[Token]:
    tokens: list[Token] = []
    for piece in _pieces(text, language):
        if piece.startswith(" ") and tokens:
            tokens[-1] = tokens[-1]._replace(spaced=True)
        if _BLANK.fullmatch(piece):
            continue
        form = piece.lstrip()
        if language in _ELIDED and (elided := _ELIDED[language].match(form)):
            tokens.append(Token(elided[0], spaced=False))
            form = form[elided.end() :]
        tokens.append(Token(form, spaced=False))
    return tokens


def _pieces(text: str, language: str) -> list[str]:
    """ICU would cut an address at every slash, and a Korean word at a digit. It would join Thai to a Latin word."""
    pieces: list[list[str]] = []
    for index, part in enumerate(_WHOLE_IN.get(language, _WHOLE).split(text)):
        if index % 2:
            pieces.append([part])
        elif part:
            broken = (piece for run in _SCRIPT_CHANGE.split(part) for piece in WordBreaker(run, language))
            for position, piece in enumerate(broken):
                if position and _INSIDE_WORD.match(pieces[-1][-1][-1] + piece[0]):
                    pieces[-1].append(piece)
                else:
                    pieces.append([piece])
    return ["".join(each) for each in pieces]


def _english_tokens(text: str) -> list[Token]:
    tokens: list[Token] = []
    for match in _TOKEN.finditer(text):
        words = [each.form for each in _broken_tokens(match[0], "und")] if match["unspaced"] else _clitics_off(match[0])
        tokens += [Token(word, spaced=False) for word in words[:-1]]
        tokens.append(Token(words[-1], spaced=bool(_SPACE.match(text, match.end()))))
    return tokens


def _clitics_off(word: str) -> list[str]:
    clitics = []
    while len(word) < _LONGEST_WITH_CLITIC and (clitic := _CLITIC.search(word)):
        clitics.append(clitic[0])
        word = word[: clitic.start()]
    return [word, *reversed(clitics)]


def tokens_of(text: str, language: str, conventions: Conventions | None = None) -> list[Token]:
    """The text is one line with single spaces. The conventions are what a treebank of that language taught."""
    tokens = _english_tokens(text) if language == ENGLISH else _broken_tokens(text, language)
    tokens = _with_abbreviations(tokens, language, conventions.plain_words if conventions else ())
    return edited(tokens, conventions) if conventions else tokens
