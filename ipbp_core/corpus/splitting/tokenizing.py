"""One language's tokens."""

from ipbp_core.corpus.splitting.breaker import broken_tokens
from ipbp_core.corpus.splitting.conventions import Conventions
from ipbp_core.corpus.splitting.editing import edited
from ipbp_core.corpus.splitting.english import english_tokens
from ipbp_core.corpus.tokens import Token
from ipbp_core.languages import ENGLISH


def tokens_of(text: str, language: str, conventions: Conventions | None = None) -> list[Token]:
    """The text is one line with single spaces. The conventions are what a treebank of that language taught."""
    tokens = english_tokens(text) if language == ENGLISH else broken_tokens(text, language)
    return edited(tokens, conventions) if conventions else tokens
