"""A small file that lists the classes, or maps each to a name or a number."""

from __future__ import annotations

import ast
import json
import re
from collections import Counter
from itertools import product
from pathlib import Path
from typing import Any

from offdiag.errors import InputError, listed, quoted
from offdiag.read import cells
from offdiag.read.formats.dialect import MARKUP, Dialect
from offdiag.read.formats.opening import reading_errors
from offdiag.read.formats.text import TextFile
from offdiag.read.names import parse_name, words

MAX_MAPPING_BYTES = 64 * 2**20
_HEADER_WITHIN = 20
_HEADINGS = {"name", "names", "class", "classes", "label", "labels", "category", "id", "index"}


def read_mapping(path: Path, encoding: str | None, *, of_groups: bool = False) -> dict[str, Any] | list[Any]:
    """JSON; or a class and its value on each line; or one value a line, in the order of the classes.

    A table `of_groups` may have no third column, since a class's name would be taken for its group.
    """
    with reading_errors(str(path)):
        if path.stat().st_size > MAX_MAPPING_BYTES:
            raise InputError(f"{path} is above the limit of {MAX_MAPPING_BYTES >> 20} MB for a list of classes.")
        text = "".join(TextFile(str(path), path, gzipped=False).decoded(encoding).lines()).strip()
    if path.suffix.lower() == ".json" or re.match(r'[\[{]\s*"', text):
        return parse_json(text, str(path))
    if re.match(r"\{\s*(\d+\s*:|')|\[\s*'", text):
        return _parse_printed(text, path)
    lines = [line.strip() for line in text.split("\n") if not MARKUP.fullmatch(line)] or [""]
    filled = [line for line in lines if line.strip("\t;,")]

    def rows_of(chosen: list[str], separator: str) -> list[list[str]]:
        rows = _rows(path, chosen, separator)
        if of_groups and separator in "\t;," and len(columns := list(filter(None, rows[0]))) > 2:
            raise InputError(f"{path} has the columns {listed(columns)}. Keep two: the class, and then its group.")
        return rows

    for at, separator in product(range(len(filled[:_HEADER_WITHIN])), "\t;,"):
        if sum(map(_is_heading, filled[at].replace('"', "").split(separator))) > 1:
            return _pairs(path, _below_header(path, rows_of(filled[at:], separator)), separator)
    for separator in "\t;,=: ":
        # A name may hold a comma or a space, so those separate only in a .csv file or after a code.
        coded = all(re.match(rf'"?n?\d+"?{separator}', line) for line in filled[1:] or filled)
        tabular = separator in "\t;=" or (separator == "," and path.suffix.lower() == ".csv")
        if filled and (coded or tabular) and all(separator in line for line in filled):
            rows = rows_of(filled, separator)
            return _pairs(path, _below_header(path, rows) if _has_header(rows) else rows, separator)
    return _one_a_line(path, lines)


def _rows(path: Path, lines: list[str], separator: str) -> list[list[str]]:
    return [list(map(cells.plain, row)) for _, row in Dialect(separator).rows(str(path), lines) if row]


def _is_heading(text: str) -> bool:
    return text[:1] != '"' and bool(words(text)) and _HEADINGS.issuperset(words(text))


def _has_header(rows: list[list[str]]) -> bool:
    first = parse_name(rows[0][0])
    above_codes = len(rows) > 1 and rows[1][0].isdigit() and not rows[0][0].isdigit()
    return bool(first.role and not first.rest) or not rows[0][0] or above_codes


def _below_header(path: Path, rows: list[list[str]]) -> list[list[str]]:
    """The two columns that matter, without an index before them or a description after."""
    header, *below = rows
    if len(header) <= 2:
        return below
    named = [at for at, name in enumerate(header) if name]
    kept = named if len(named) == 2 else [at for at in named if _is_heading(header[at])]
    if len(kept) != 2:
        raise InputError(f"{path} has the columns {listed(header)}. Keep two: the class, and its name or value.")
    return [[cell for at, cell in enumerate(row) if at in kept] or [""] for row in below]


def _pairs(path: Path, rows: list[list[str]], separator: str) -> dict[str, Any]:
    joint = ", " if separator == "," else separator
    found = {row[0]: joint.join(filter(None, row[1:])) for row in rows}
    if len(found) < len(rows):
        [(repeated, _)] = Counter(row[0] for row in rows).most_common(1)
        raise InputError(f"{path} lists {quoted(repeated)} more than once.")
    return found


def _one_a_line(path: Path, lines: list[str]) -> list[str]:
    """Here a line too many would give every later class its neighbour's name."""
    if "" in lines:
        raise InputError(f"Line {lines.index('') + 1} of {path} is empty, which would shift the classes after it.")
    uncoded = [line for line in lines if not re.match(r"\d+[\t;,]\s*\D", line)]
    if 0 < len(uncoded) * 2 <= len(lines):
        raise InputError(f"Most lines of {path} hold a class and a value, but {quoted(uncoded[0])} does not.")
    if _is_heading(lines[0]) and path.suffix.lower() not in (".csv", ".tsv"):
        raise InputError(
            f"The first line of {path}, {quoted(lines[0])}, could be a header, which would shift the classes "
            "after it. Delete it, or put it in double quotes if it is a class."
        )
    return [cells.unquoted(cells.plain(line)) for line in lines[_is_heading(lines[0]) :]]


def parse_json(text: str, source: str) -> dict[str, Any] | list[Any]:
    def unrepeated(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for key, value in pairs:
            if key in own and own[key] != value:
                raise InputError(f"{source} lists {quoted(key)} more than once.")
            own[key] = value
        return own

    try:
        found = json.loads(text, object_pairs_hook=unrepeated)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not valid JSON: {error}") from None
    # A Hugging Face config.json holds the names among much else.
    found = found.get("id2label", found) if isinstance(found, dict) else found
    if not isinstance(found, dict | list):
        raise InputError(f"{source} must hold a JSON list or object.")
    if isinstance(found, dict) and all(map(str.isdecimal, found)):
        # Saved with sorted keys, "10" stands before "2".
        return dict(sorted(found.items(), key=lambda item: (len(item[0]), item[0])))
    return found


def _parse_printed(text: str, path: Path) -> dict[str, Any] | list[Any]:
    """A dict or a list as Python prints it."""
    try:
        return parse_json(json.dumps(ast.literal_eval(text)), str(path))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise InputError(f"{path} starts as a Python dict or list, but is not a whole one.") from None
