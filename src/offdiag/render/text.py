"""Lays out a document for a terminal."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import repeat
from os.path import commonprefix

from offdiag.render.blocks import Advice, Block, Bullets, Grid, Paragraph, Ranked

LINE_WIDTH = 100
_WITHIN_INTERVAL = re.compile(r"(?<=,) (?=[+-]|0\.|[\d.]+%\])")


def printable(text: str) -> str:
    """The text with escape codes, line breaks and other controls spelt out, so that it stays text."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or unicodedata.category(c) == "Zs" else ascii(c)[1:-1] for c in text)


def width(text: str) -> int:
    """Terminal cells: two for a wide character, none for a combining mark."""
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.category(c) in ("Mn", "Me") else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text
    )


def shortened(text: str, most: int) -> str:
    """Cut from the middle, since long names often differ only at their ends."""
    if width(text) <= most:
        return text
    kept = most - 3
    while width(short := f"{text[: (kept + 1) // 2]}...{text[len(text) - kept // 2 :]}") > most:
        kept -= 1
    return short


def told_apart(names: Iterable[str], most: int) -> list[str]:
    """Each name shortened. Those that would then look alike keep the part where they differ, or else stay whole."""
    whole = list(names)
    alike = defaultdict(set)
    for name in whole:
        alike[shortened(name, most)].add(name)
    short: dict[str, str] = {}
    for common, group in alike.items():
        short |= dict.fromkeys(group, common) if len(group) == 1 else _from_the_difference(group, most)
    uses = Counter(short.values())
    return [short[name] if uses[short[name]] == 1 else name for name in whole]


def _from_the_difference(names: set[str], most: int) -> dict[str, str]:
    shared = commonprefix(list(names))  # noqa: RUF071 (these are names, not paths)
    # A few shared letters stay, so that the word that differs can be read.
    start = max(0, len(shared) - most // 5)
    return {name: shortened("..." * bool(start) + name[start:], most) for name in names}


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
