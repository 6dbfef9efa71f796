"""Lays out a document for a terminal."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from itertools import repeat

from offdiag.render.blocks import Advice, Block, Bullets, Grid, Paragraph, Ranked
from offdiag.shortening import one_among, short_forms, shortened, told_apart, width

__all__ = ["LINE_WIDTH", "one_among", "printable", "short_forms", "shortened", "to_text", "told_apart", "width"]

LINE_WIDTH = 100
_WITHIN_INTERVAL = re.compile(r"(?<=,) (?=[+-]|0\.|[\d.]+%\])")


def printable(text: str) -> str:
    """The text with escape codes, line breaks and other controls spelt out, so that it stays text."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or unicodedata.category(c) == "Zs" else ascii(c)[1:-1] for c in text)


def to_text(blocks: Sequence[Block]) -> str:
    return "\n\n".join("\n".join(_lines(block)) for block in blocks)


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
    lines = [""]
    # An interval stays on one line.
    for word in _WITHIN_INTERVAL.sub("\0", text).split(" "):
        if lines[-1] and len(lines[-1]) + len(word) > LINE_WIDTH:
            lines.append(indent)
        lines[-1] += word.replace("\0", " ") + " "
    return [line.rstrip() for line in lines]


def _grid(grid: Grid) -> list[str]:
    columns = []
    for at, cells in enumerate(zip(*([grid.header] if grid.headed else []), *grid.rows, strict=True)):
        joined, pad = "".join(cells), str.ljust if at in grid.text_columns else str.rjust
        if joined.isascii() and joined.isprintable():
            widest = max(map(len, cells))
            columns.append(list(map(pad, cells, repeat(widest))))
        else:
            safe = list(map(printable, cells))
            widest = max(map(width, safe))
            columns.append([pad(cell, widest + len(cell) - width(cell)) for cell in safe])
    return ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
