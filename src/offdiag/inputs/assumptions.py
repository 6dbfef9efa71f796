"""What reading a batch assumed, where other batches could prove it wrong. A tally saves these names."""

from __future__ import annotations

from collections.abc import Set

from offdiag.errors import InputError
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


def assumptions_of(targets: Targets, options: Options, *, assumed_columns: bool) -> frozenset[str]:
    sets = [column for column in targets.columns if column and targets.multilabel]
    present = {
        ONE_HOT: targets.one_hot and options.task is None,
        ASSUMED_COLUMNS: assumed_columns,
        GUESSED_INDICATORS: any(column.guessed for column in sets),
        LISTED_NUMBERS: any(not x.is_matrix and x.labels and not isinstance(x.labels[0], str) for x in sets),
    }
    return checked_assumptions({name for name, found in present.items() if found})


def checked_assumptions(assumptions: Set[str]) -> frozenset[str]:
    if {GUESSED_INDICATORS, LISTED_NUMBERS} <= assumptions:
        raise InputError(
            "Some lists hold labels, and others, all [0, 1] or [1, 0], could be labels or 0/1 indicators. "
            "Pass labels as sets, and indicators as a NumPy array."
        )
    return frozenset(assumptions)
