"""Lays out a document as Markdown, fit for a pull-request comment."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace

from offdiag.render.blocks import Advice, Block, Bullets, Paragraph, Ranked
from offdiag.render.text import printable

# GitHub refuses a comment of over 65,536 characters. The rest is room for a workflow's own marker or heading.
LONGEST_COMMENT = 65_000
_URGENCY = {"inconclusive": 1, "waived": 2, "pass": 3}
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


def to_comment(blocks: Sequence[Block], remedy: str) -> str:
    """The Markdown, with its longest parts cut if a comment could not hold it. `remedy` says where to see the rest."""
    whole = to_markdown(blocks)
    if len(whole) <= LONGEST_COMMENT:
        return whole
    closing = "\n\n" + _line(f"Cut to fit a comment. {remedy}.")
    room = LONGEST_COMMENT - len(closing)

    def cut_to(most: int) -> str:
        return to_markdown([part for block in blocks for part in _shortened(block, most)])

    longest = max(len(_entries(block)) for block in blocks)
    most = bisect_right(range(1, longest), room, key=lambda most: len(cut_to(most)))
    text = cut_to(max(most, 1))
    # Very many blocks, or one huge line, are too long even with one entry each.
    return (text if len(text) <= room else text[:room].rpartition("\n")[0]) + closing


def _entries(block: Block) -> Sequence[object]:
    if isinstance(block, Paragraph):
        return block.lines
    return block.items if isinstance(block, Bullets | Ranked) else block.rows


def _shortened(block: Block, most: int) -> list[Block]:
    left_out = len(_entries(block)) - most
    if left_out <= 0:
        return [block]
    rest = Paragraph([f"And {left_out:,} more."])
    if isinstance(block, Paragraph):
        return [replace(block, lines=block.lines[:most]), rest]
    if isinstance(block, Bullets):
        return [replace(block, items=block.items[:most]), rest]
    if isinstance(block, Ranked):
        return [replace(block, items=block.items[:most]), rest]
    rows, status = block.rows, block.status_column
    if status is not None:
        # A table that shows only passes would hide why the check failed.
        rows = sorted(rows, key=lambda row: _URGENCY.get(row[status].lower(), 0))
    return [replace(block, rows=rows[:most]), rest]


def _advice(rank: int, item: Advice) -> str:
    text = f"{rank}. {_line(item.text)}"
    if item.command is None:
        return text
    # Nothing is escaped within code, so its fence must be longer than any run of backticks in it.
    fence = "`" * (1 + max(map(len, re.findall("`+", item.command)), default=0))
    padding = " " * (len(fence) > 1)
    return f"{text}\n\n{' ' * len(f'{rank}. ')}Next: {fence}{padding}{printable(item.command)}{padding}{fence}"


def _block(block: Block) -> str:
    if isinstance(block, Paragraph):
        return "\n\n".join(
            f"**{escaped(line).strip()}**" if block.lead and not at else _line(line)
            for at, line in enumerate(block.lines)
        )
    if isinstance(block, Bullets):
        return "\n".join([f"**{escaped(block.title)}**\n", *(f"- {_line(item)}" for item in block.items)])
    if isinstance(block, Ranked):
        return "\n\n".join(_advice(rank, item) for rank, item in enumerate(block.items, 1))
    rule = [":--" if at in block.text_columns else "--:" for at in range(len(block.header))]
    rows = [map(escaped, block.header), rule, *(map(escaped, row) for row in block.rows)]
    return (f"**{escaped(block.title)}**\n\n" if block.title else "") + "\n".join(
        f"| {' | '.join(row)} |" for row in rows
    )
