"""A small file that lists the classes, or maps each to a name or a number."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

from offdiag.errors import InputError, quoted
from offdiag.files.delimited import Dialect
from offdiag.files.names import parse_name
from offdiag.files.opening import reading_errors
from offdiag.files.text import TextFile

MAX_MAPPING_BYTES = 64 * 2**20


def read_mapping(path: Path, encoding: str | None) -> dict[str, Any] | list[Any]:
    """JSON; or a class and its value on each line; or one value a line, in the order of the classes."""
    with reading_errors(str(path)):
        if path.stat().st_size > MAX_MAPPING_BYTES:
            raise InputError(f"{path} is above the limit of {MAX_MAPPING_BYTES >> 20} MB for a list of classes.")
        text = "".join(TextFile(str(path), path, gzipped=False).decoded(encoding, whole=True).lines()).strip()
    if path.suffix.lower() == ".json" or re.match(r'[\[{]\s*"', text):
        return parse_json(text, str(path))
    lines = [line.strip() for line in text.split("\n")]
    filled = list(filter(None, lines))
    for separator in "\t;,=: ":
        # A name may hold a comma or a space, so those separate only in a .csv file or after a code.
        coded = all(re.match(rf'"?n?\d+"?{separator}', line) for line in filled[1:] or filled)
        tabular = separator in "\t;=" or (separator == "," and path.suffix.lower() == ".csv")
        if filled and (coded or tabular) and all(separator in line for line in filled):
            return _pairs(path, [row for _, row in Dialect(separator).rows(str(path), filled)], separator)
    if "" in lines:
        raise InputError(f"Line {lines.index('') + 1} of {path} is empty, which would shift the classes after it.")
    return lines


def _pairs(path: Path, rows: list[list[str]], separator: str) -> dict[str, Any]:
    first = parse_name(rows[0][0])
    if (
        (first.role and not first.rest)
        or not rows[0][0]
        or (len(rows) > 1 and rows[1][0].isdigit() > rows[0][0].isdigit())
    ):
        rows = rows[1:]
    joint = ", " if separator == "," else separator
    found = {row[0].strip(): joint.join(row[1:]).strip() for row in rows}
    if len(found) < len(rows):
        keys = [row[0].strip() for row in rows]
        raise InputError(f"{path} lists {quoted(max(found, key=keys[:5000].count))} more than once.")
    return found


def parse_json(text: str, source: str) -> dict[str, Any] | list[Any]:
    try:
        found = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not valid JSON: {error}") from None
    # A Hugging Face config.json holds the names among much else.
    found = found.get("id2label", found) if isinstance(found, dict) else found
    if not isinstance(found, dict | list):
        raise InputError(f"{source} must hold a JSON list or object.")
    return found
