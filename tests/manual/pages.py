"""The manual's pages, read as Markdown."""

import re
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def _tokens(page):
    for token in MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8")):
        yield token
        yield from token.children or ()


def blocks(page):
    """Each block of code, as its language, its text and the number of lines above that text."""
    return [(token.info, token.content, token.map[0] + 1) for token in _tokens(page) if token.type == "fence"]


def code_spans(page):
    return [token.content for token in _tokens(page) if token.type == "code_inline"]


def links(page):
    return [token.attrs[name] for token in _tokens(page) for name in ("href", "src") if name in token.attrs]


def anchors(page):
    """The headings, as GitHub writes them in an address."""
    tokens = list(_tokens(page))
    headings = [tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
