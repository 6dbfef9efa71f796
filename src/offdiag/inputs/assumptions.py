"""What reading a batch assumed, where other batches could prove it wrong. A tally saves these names."""

from __future__ import annotations

from collections.abc import Set

from offdiag.errors import InputError, option
from offdiag.inputs.options import Options
from offdiag.inputs.targets import Targets

ONE_HOT = "one_hot"
# Unnamed score columns were taken for the classes 0, 1, 2...
ASSUMED_COLUMNS = "assumed_columns"
# Multilabel lists were read as indicators, though they could hold labels; or they did hold numbers as labels.
GUESSED_INDICATORS = "guessed_indicators"
LISTED_NUMBERS = "listed_numbers"
# The labels are taken as they are spelt, until the finished tally is checked for misreadings.
CLASSES_UNCHECKED = "classes_unchecked"
# The user has said that a value such as "a;b" is one class.
NEVER_JOINED = "never_joined"
# A third column was taken for counts, since no pair of labels repeats; or it was passed over, since some do.
COUNTS_FOUND = "counts_found"
COUNTS_PASSED_OVER = "counts_passed_over"
# The counts were found in a frame. Unlike a file, that may be a few rows of a longer table, whose pairs repeat.
COUNTS_FOUND_IN_FRAME = "counts_found_in_frame"


def assumptions_of(targets: Targets, options: Options, *, assumed_columns: bool) -> frozenset[str]:
    sets = [column for column in targets.columns if column and targets.multilabel]
    present = {
        ONE_HOT: targets.one_hot and options.task is None,
        ASSUMED_COLUMNS: assumed_columns,
        GUESSED_INDICATORS: any(column.guessed for column in sets),
        LISTED_NUMBERS: any(not x.is_matrix and x.labels and not isinstance(x.labels[0], str) for x in sets),
    }
    return checked_assumptions({name for name, found in present.items() if found})


def checked_assumptions(*each_batch: Set[str]) -> frozenset[str]:
    """All of them, unless one batch's prove another's wrong."""
    assumptions = frozenset[str]().union(*each_batch)
    in_frames = sum(COUNTS_FOUND_IN_FRAME in own for own in each_batch)
    if in_frames > 1 or {COUNTS_FOUND, COUNTS_PASSED_OVER} <= assumptions:
        raise InputError(
            "The data has a third column that may hold counts, and one batch cannot show whether it does. Name it "
            f"with {option('counts')}, or drop it."
        )
    if {GUESSED_INDICATORS, LISTED_NUMBERS} <= assumptions:
        raise InputError(
            "Some lists hold labels, and others, all [0, 1] or [1, 0], could be labels or 0/1 indicators. "
            "Pass labels as sets, and indicators as a NumPy array."
        )
    return assumptions
