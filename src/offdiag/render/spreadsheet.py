"""Writes records as CSV that a spreadsheet will not run."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Sequence
from typing import Any

from offdiag.render.text import printable

_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def _cell(value: Any) -> Any:
    if isinstance(value, int | float) or value is None:
        return None if value != value else value
    text = printable(str(value))
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@＝＋－＠")) and not _NUMBER.fullmatch(text) else text


def to_csv(records: Sequence[dict[str, Any]]) -> str:
    out = io.StringIO()
    columns = list(dict.fromkeys(name for record in records for name in record))
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(record.get(name)) for name in columns] for record in records)
    return out.getvalue().removesuffix("\n")
