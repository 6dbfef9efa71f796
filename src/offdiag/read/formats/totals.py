"""A row of totals below the data, which would count as a record."""

from __future__ import annotations

import re

from offdiag.errors import InputError, listed, quoted
from offdiag.read import cells
from offdiag.read.formats.file import Scan
from offdiag.read.workspace import Workspace, literal

# So many rows at the end may be totals and the footnotes below them.
LAST_ROWS = 20
_TOTAL = re.compile(r"(?i)(grand |sub)?totals?(:| \(.*\))?|sum|average|mean|accuracy:?|gesamt|summe|合计|总计")
_NOTE = re.compile(r"(?i)[*†#]|(notes?|sources?|注|备注|来源)\s*([:：]|$)|(generated|exported|created|printed)\b")


def is_footnote(row: list[str]) -> bool:
    filled = [cell.strip() for cell in row if cell.strip()]
    return len(row) > 1 and (len(filled) < 2 or bool(_NOTE.match(filled[0])))


def check_totals(name: str, head: list[list[str]], tail: list[list[str]], scan: Scan, space: Workspace) -> None:
    """`head` and `tail` are the first and the last rows. Totals stand last, or above footnotes."""
    for below, row in enumerate(reversed(tail)):
        which = f"The row of {name} above its footnote" if below else f"The last row of {name}"
        _check_word(which, row[:200], scan, space)
        _check_sums(which, row[:200], head[: -1 - below], scan, space)
        if not is_footnote(row):
            return


def may_end_in_totals(rows: list[list[str]]) -> bool:
    """False where `check_totals` would find nothing to look into."""
    *above, last = rows
    return is_footnote(last) or bool(_TOTAL.fullmatch(_first_word(last))) or len(_possible_sums(last, above)) > 1


def _first_word(row: list[str]) -> str:
    return next((cell.strip() for cell in row if cell.strip()), "")


def _possible_sums(row: list[str], above: list[list[str]]) -> dict[int, float]:
    """A sum is far larger than any of its terms. The first rows rule out nearly every file."""
    return {
        at: total
        for at, total in enumerate(map(cells.number, row if len(above) > 3 else ()))
        if total and 0 < total < 1e300 and all(3 * (cells.number(each[at]) or 0) < total for each in above)
    }


def _check_word(which: str, row: list[str], scan: Scan, space: Workspace) -> None:
    word = _first_word(row)
    if len(row) > 1 and _TOTAL.fullmatch(word):
        holds_word = " OR ".join(f"trim(c{at}) = {literal(word)}" for at in range(len(row)))
        if space.value(f"SELECT count(*) FROM ({scan.sql}) WHERE {holds_word}") == 1:
            raise InputError(f"{which} starts with {quoted(word)}: delete this row of totals.")


def _check_sums(which: str, row: list[str], above: list[list[str]], scan: Scan, space: Workspace) -> None:
    tests = []
    for at, total in _possible_sums(row, above).items():
        value = f"try_cast(replace(c{at}, ',', '.') AS DOUBLE)"
        tests.append(f"abs(sum({value}) - {2 * total}) < 0.01 AND count_if(3 * {value} >= {total}) = 1")
    if len(tests) > 1 and sum(map(bool, space.run(f"SELECT {', '.join(tests)} FROM ({scan.sql})")[0])) > 1:
        raise InputError(f"{which}, {listed(row)}, holds the sums of the rows above: delete it.")
