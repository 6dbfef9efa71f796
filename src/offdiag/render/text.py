"""Lays out a document for a terminal."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

from offdiag.render.blocks import Advice, Block, Bullets, Grid, Paragraph, Ranked
from offdiag.shortening import one_among, short_forms, shortened, told_apart, width

__all__ = ["LINE_WIDTH", "one_among", "printable", "short_forms", "shortened", "to_text", "told_apart", "width"]

LINE_WIDTH = 100
_WITHIN_INTERVAL = re.compile(r", (?=[+-]|0\.|[\d.]+%\])")


def printable(text: str) -> str:
    """The text with escape codes, line breaks and other controls spelt out, so that it stays text."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or unicodedata.category(c) == "Zs" else ascii(c)[1:-1] for c in text)


def to_text(blocks: Sequence[Block]) -> str:
    return "\n\n".join(map("\n".join, map(_lines, blocks)))


def _lines(block: Block) -> list[str]:
    if isinstance(block, Paragraph):
        return [line for text in block.lines for line in _wrapped(printable(text), "")]
    if isinstance(block, Bullets):
        return [
            printable(block.title),
            *(line for item in block.items for line in _wrapped(f"- {printable(item)}", "  ")),
        ]
    if isinstance(block, Ranked):
        return [line for rank, item in enumerate(block.items, 1) for line in _advice(rank, item)][:-1]
    return ([printable(block.title)] if block.title else []) + _grid(block)


def _advice(rank: int, item: Advice) -> list[str]:
    indent = " " * len(f"{rank}. ")
    command = [f"{indent}Next: {printable(item.command)}"] if item.command else []
    return [*_wrapped(f"{rank}. {printable(item.text)}", indent), *command, ""]


def _wrapped(text: str, indent: str) -> list[str]:
    if len(text) <= LINE_WIDTH:
        return [text]
    # An interval stays on one line.
    rest, lines, start = _WITHIN_INTERVAL.sub(",\0", text), [], 0
    while len(rest) > LINE_WIDTH:
        # The last space that fits, or else the first, since a word is never split.
        end = max(rest.rfind(" ", start, LINE_WIDTH + 1), rest.find(" ", start))
        if end < 0:
            break
        lines.append(rest[:end])
        rest, start = indent + rest[end + 1 :], len(indent)
    return [line.replace("\0", " ").rstrip() for line in (*lines, rest)]


def _grid(grid: Grid) -> list[str]:
    rows = [grid.header, *grid.rows] if grid.headed else grid.rows
    columns = list(zip(*rows, strict=True))
    joined = "".join(map("".join, rows))
    if joined.isascii() and joined.isprintable():
        # Each character is one place wide, so one pattern lays out every row.
        fields = [f"%{'-' * (at in grid.text_columns)}{max(map(len, cells))}s" for at, cells in enumerate(columns)]
        pattern = "  ".join(fields)
        return [(pattern % tuple(row)).rstrip() for row in rows]
    padded = []
    for at, cells in enumerate(columns):
        safe, pad = list(map(printable, cells)), str.ljust if at in grid.text_columns else str.rjust
        widest = max(map(width, safe))
        padded.append([pad(cell, widest + len(cell) - width(cell)) for cell in safe])
    return ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
