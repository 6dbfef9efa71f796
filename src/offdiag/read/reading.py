"""The options that say how to read the input, as opposed to how to score it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Reading:
    """None leaves a thing to be found."""

    truth_file: Any = None
    row_order: bool = False
    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    sheet: str | None = None
    label_separator: str | None = None
    ignore_case: bool = False
