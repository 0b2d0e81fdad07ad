"""English tokens, by the conventions of English Universal Dependencies. These rules beat ICU's breaker there."""

import regex

from ipbp_core.corpus.splitting.breaker import broken_tokens
from ipbp_core.corpus.splitting.patterns import INITIALS, LIST_NUMBER, MAIL_ADDRESS, UNSPACED, WEB_ADDRESS
from ipbp_core.corpus.tokens import Token

_TITLES = "Mr|Mrs|Ms|Dr|Prof|St|Mt|Gen|Gov|Sen|Rep|Rev|Lt|Col|Capt|Sgt|Fig|vs|cf|approx"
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
    | (?:{_TITLES}|{_MONTHS}|{TRAILING}|al)\.(?!\.)
    | {INITIALS}
    | (?!I\.)\p{{Lu}}\.(?=\ \p{{Lu}})                               # an initial
    | (?:\p{{Lu}}\p{{Ll}}{{1,3}} | (?<={_CITING})\p{{Ll}}{{1,4}} | [a-z--[aeiouy]]{{1,3}})
      \.(?=\ ?[0-9])(?!\ {LIST_NUMBER}\ \p{{Lu}}\p{{Ll}}{{1,20}}\ the\ ) # a short word that a number completes: No. 3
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


def english_tokens(text: str) -> list[Token]:
    tokens: list[Token] = []
    for match in _TOKEN.finditer(text):
        words = [each.form for each in broken_tokens(match[0], "und")] if match["unspaced"] else _clitics_off(match[0])
        tokens += [Token(word, spaced=False) for word in words[:-1]]
        tokens.append(Token(words[-1], spaced=bool(_SPACE.match(text, match.end()))))
    return tokens


def _clitics_off(word: str) -> list[str]:
    clitics = []
    while len(word) < _LONGEST_WITH_CLITIC and (clitic := _CLITIC.search(word)):
        clitics.append(clitic[0])
        word = word[: clitic.start()]
    return [word, *reversed(clitics)]
