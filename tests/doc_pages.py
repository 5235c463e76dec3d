"""Read the manual's Markdown: its code blocks, tables, headings and links."""

import re
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = sorted(
    page.relative_to(ROOT).as_posix() for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"))
)


def text_of(page):
    return (ROOT / page).read_text("utf-8")


def _tokens(text):
    return MarkdownIt().enable("table").parse(text)


def code_blocks(text):
    """Language, code and the number of the first line. An indented block has no language."""
    found = (token for token in _tokens(text) if token.type in ("fence", "code_block"))
    return [(token.info, token.content, token.map[0] + 2) for token in found]


def inline_code(text):
    return re.findall(r"`([^`]+)`", re.sub(r"(?s)```.*?```", "", text))


def links(text):
    inline = (child for token in _tokens(text) for child in token.children or ())
    return [target for child in inline if (target := child.attrGet("href") or child.attrGet("src"))]


def anchors(text):
    """As GitHub makes them from headings, and those written as HTML."""
    found = set(re.findall(r'<a (?:id|name)="([^"]+)"', text))
    for token, following in pairwise(_tokens(text)):
        if token.type == "heading_open":
            title = "".join(child.content for child in following.children)
            found.add(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-"))
    return found


def sections(text, level=2):
    """The text under each heading of that level, up to the next that is as high."""
    pattern = rf"(?ms)^{'#' * level} ([^\n]+)\n(.*?)(?=^#{{1,{level}}} |\Z)"
    return dict(re.findall(pattern, text))


def rows(text, first_column):
    """The rows, as lists of cells, of all tables whose first column has that title."""
    tables = []
    for token, following in pairwise(_tokens(text)):
        if token.type == "table_open":
            tables.append([])
        elif token.type == "tr_open":
            tables[-1].append([])
        elif token.type in ("th_open", "td_open"):
            tables[-1][-1].append(following.content)
    return [row for head, *body in tables if head[0] == first_column for row in body]
