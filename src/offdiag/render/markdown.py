"""Lays out a document as Markdown, fit for a pull-request comment."""

from __future__ import annotations

import re
from collections.abc import Sequence

from offdiag.render.blocks import Block, Bullets, Paragraph
from offdiag.render.text import printable

# An underscore inside a word, and a bracket that opens no link, mean nothing in Markdown and are left alone.
_MARKUP = re.compile(r"[\\`*|~$]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[:])|(?<=\])[(\[]|\[(?=[\^!])")
_BLOCK_START = re.compile(r"^(\s*\d*)([#>+=.)-])")
# What a forge would turn into a mention, a reference or a link. A word joiner keeps it text, and does not show.
_AUTOLINK = re.compile(r"(@|#(?=\d)|:(?=//)|\bwww(?=\.))", re.IGNORECASE)


def escaped(text: str) -> str:
    text = _MARKUP.sub(lambda found: "\\" + found[0], printable(text))
    return _AUTOLINK.sub(r"\1&#8288;", text.replace("&", "&amp;").replace("<", "&lt;"))


def _line(text: str) -> str:
    return _BLOCK_START.sub(r"\1\\\2", escaped(text).lstrip())


def to_markdown(blocks: Sequence[Block]) -> str:
    return "\n\n".join(map(_block, blocks))


def _block(block: Block) -> str:
    if isinstance(block, Paragraph):
        return "\n\n".join(
            f"**{escaped(line).strip()}**" if block.lead and not at else _line(line)
            for at, line in enumerate(block.lines)
        )
    if isinstance(block, Bullets):
        return "\n".join([f"**{escaped(block.title)}**\n", *(f"- {_line(item)}" for item in block.items)])
    rule = [":--" if at in block.text_columns else "--:" for at in range(len(block.header))]
    rows = [map(escaped, block.header), rule, *(map(escaped, row) for row in block.rows)]
    return (f"**{escaped(block.title)}**\n\n" if block.title else "") + "\n".join(
        f"| {' | '.join(row)} |" for row in rows
    )
