"""What reading a batch assumed, where other batches could prove it wrong. A tally saves these names."""

from __future__ import annotations

from collections.abc import Set

from offdiag.errors import InputError, option

ONE_HOT = "one_hot"
# Unnamed score columns were taken for the classes 0, 1, 2...
ASSUMED_COLUMNS = "assumed_columns"
# Score columns had no names, so they were put in the order of the sorted classes.
UNNAMED_COLUMNS = "unnamed_columns"
# Nothing said which class a lone column of scores speaks for, so it was taken for the positive one.
POSITIVE_COLUMN = "positive_column"
# A lone column speaks for the class that is not the positive one, so its scores were turned round.
OTHER_CLASS_COLUMN = "other_class_column"
# In that step, some probabilities were so small that 1 less each is exactly 1.
ROUNDED_TO_ONE = "rounded_to_one"
# The scores were found by their name, and not pointed out by the user.
SCORES_FOUND = "scores_found"
# A column was taken for the truth or the prediction, though a mere feature could have its name and its values.
MAY_BE_FEATURE = "may_be_feature"
# Multilabel lists were read as indicators, though they could hold labels; or they did hold numbers as labels.
GUESSED_INDICATORS = "guessed_indicators"
LISTED_NUMBERS = "listed_numbers"
# The labels are taken as they are spelt, until the finished tally is checked for misreadings.
CLASSES_UNCHECKED = "classes_unchecked"
# No task was given, and some labels are spelt like the tags of spans.
MAY_BE_TAGS = "may_be_tags"
# The user has said that a value such as "a;b" is one class.
NEVER_JOINED = "never_joined"
# A third column was taken for counts, since no pair of labels repeats; or it was passed over, since some do.
COUNTS_FOUND = "counts_found"
COUNTS_PASSED_OVER = "counts_passed_over"
# The counts were found in a frame. Unlike a file, that may be a few rows of a longer table, whose pairs repeat.
COUNTS_FOUND_IN_FRAME = "counts_found_in_frame"


def doubtful_column(role: str, name: str) -> str:
    """A column was taken for "y_true" or "y_pred" on weak evidence, which an unlikely result would overturn."""
    return f"doubtful {role} {name}"


def doubtful_columns(assumptions: Set[str]) -> list[list[str]]:
    """The role and the name of each."""
    return [each.split(" ", 2)[1:] for each in sorted(assumptions) if each.startswith("doubtful ")]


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
