"""Regular expressions for what is written alike in every language.

Where a pattern can fail after a run, the run is bounded, or the time would grow with the square of the text.
"""

UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
"""A character of a script that puts no spaces between words."""

WEB_ADDRESS = r"""(?:https?://|www\.)[^\s<>"。、，]*[^\s<>"。、，.,;:!?)\]'’”»]"""
MAIL_ADDRESS = r"[A-Za-z0-9_][A-Za-z0-9_.+-]{0,63}@[A-Za-z0-9_-]+(?:\.[A-Za-z0-9_-]+)+"
INITIALS = r"(?:[\p{Lu}\p{Ll}]\.){2,12}(?![\p{Lu}\p{Ll}])"
LIST_NUMBER = r"[0-9]{1,2}[.)]"
EMOTICON = r"(?<!\S)[:;]-?[()DP](?!\w)"
