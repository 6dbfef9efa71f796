"""The blocks that a document is made of. They hold raw text; each format escapes it in its own way."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Paragraph:
    lines: Sequence[str]
    # The first thing to read.
    lead: bool = False
    # The verdict that it states, such as "fail" or "better", which a page colours.
    status: str = ""


@dataclass(frozen=True)
class Grid:
    title: str | None
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    # The columns that hold text and align left. The rest hold numbers.
    text_columns: Sequence[int] = (0,)
    # Whether plain text needs the header to make sense of the rows.
    headed: bool = True
    # Whether it is the confusion matrix, which a page draws for itself.
    is_matrix: bool = False
    # The column, if any, that holds the outcomes of rules, which a page colours.
    status_column: int | None = None


@dataclass(frozen=True)
class Bullets:
    title: str
    items: Sequence[str]


@dataclass(frozen=True)
class Advice:
    text: str
    # What to type next. It is never wrapped or escaped, so that it can be copied.
    command: str | None


@dataclass(frozen=True)
class Ranked:
    """A numbered list."""

    items: Sequence[Advice]


Block = Paragraph | Grid | Bullets | Ranked


@dataclass(frozen=True)
class Document:
    """What a result says: its conclusions, then its tables, then notes."""

    opening: Sequence[Paragraph]
    body: Sequence[Block] = ()
    notes: Sequence[str] = ()

    @property
    def closing(self) -> list[Bullets]:
        return [Bullets("Notes", self.notes)] if self.notes else []

    @property
    def blocks(self) -> list[Block]:
        return [*self.opening, *self.body, *self.closing]
