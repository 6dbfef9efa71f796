"""The blocks that a document is made of. They hold raw text; each format escapes it in its own way."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Paragraph:
    lines: Sequence[str]
    # The first thing to read.
    lead: bool = False


@dataclass(frozen=True)
class Grid:
    title: str | None
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    # The columns that hold text and align left. The rest hold numbers.
    text_columns: Sequence[int] = (0,)
    # Whether plain text needs the header to make sense of the rows.
    headed: bool = True


@dataclass(frozen=True)
class Bullets:
    title: str
    items: Sequence[str]


Block = Paragraph | Grid | Bullets
