"""Typed text to sentences of words, by each language's conventions and for every model alike."""

from ipbp_core.corpus.splitting.text import Languages, sentences_of, with_languages

__all__ = ["Languages", "sentences_of", "with_languages"]
