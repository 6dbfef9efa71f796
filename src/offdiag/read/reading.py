"""What a caller asks of the reader, and what it gets back."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal

from offdiag.errors import InputError, called, quoted
from offdiag.inputs.batch import Batch
from offdiag.inputs.options import Options
from offdiag.tally.state import State


@dataclass(frozen=True)
class Reading:
    """The options that say how to read the input, as opposed to how to score it. None leaves one to be found."""

    truth_file: Any = None
    row_order: bool = False
    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    sheet: str | None = None
    records: str | None = None
    skip_lines: int | None = None
    matrix: Literal["rows", "columns"] | None = None
    log_score: str | None = None
    log_filter: str | None = None
    label_separator: str | None = None
    ignore_case: bool = False

    def __post_init__(self) -> None:
        for name in ("encoding", "separator", "sheet", "records", "log_score", "log_filter", "label_separator"):
            if (value := getattr(self, name)) is not None and not (value and isinstance(value, str)):
                raise InputError(f"{called(name)} takes text, but it is {quoted(value)}.")
        for name in ("row_order", "header", "ignore_case"):
            if not isinstance(value := getattr(self, name), bool | None):
                raise InputError(f"{called(name)} is {quoted(value)}. It must be True or False.")
        if self.matrix is not None and not (isinstance(self.matrix, str) and self.matrix in ("rows", "columns")):
            raise InputError(
                f"{called('matrix')} is {quoted(self.matrix)}. It says where a saved matrix has the true classes: "
                "in its 'rows' or its 'columns'."
            )
        lines = self.skip_lines
        if lines is not None and (isinstance(lines, bool) or not isinstance(lines, Integral) or lines < 0):
            raise InputError(f"{called('skip_lines')} is {quoted(lines)}. It must be a whole number, 0 or more.")


@dataclass(frozen=True)
class Request:
    """All that one call asks of its data."""

    # Its fields hold the names of columns, or None for those to be found.
    given: Batch
    options: Options
    reading: Reading
    # Whether more batches may follow, so that nothing may be guessed from this one.
    streaming: bool
    # Whether the caller will ask for a metric of scores.
    needs_scores: bool
    # Whether labels in the options are text from a command line, and so take the data's type.
    options_are_text: bool
    # Whether files pair on only the ids that they share, for a caller that reports the rest.
    partial: bool = False


@dataclass(frozen=True)
class Counted:
    state: State
    # As given, with labels in the data's own type, and `bins` if the scores had to be binned.
    options: Options
    notes: Sequence[str] = ()
    origin: str | None = None
    # Opens the input anew and reads its rows in order, with their ids and the columns to show.
    source: Callable[[], Iterable[Batch]] | None = None
