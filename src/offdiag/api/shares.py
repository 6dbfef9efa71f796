"""The calls that need only a judge's verdicts and some true labels."""

from __future__ import annotations

from typing import Literal

from offdiag.api.arguments import Given, count_whole, given_options, one_model
from offdiag.api.signatures import public
from offdiag.api.types import ByBins, DataSource, Labels, Paths, PerClass, PerRow
from offdiag.errors import InputError, called
from offdiag.inputs.containers import library_of
from offdiag.read import Counted
from offdiag.results.base import Record
from offdiag.results.shares import Shares
from offdiag.results.to_label import rows_to_label


@public
def class_shares(
    y_true: PerRow | None = None,
    *,
    judge: PerRow,
    data: DataSource | None = None,
    id: PerRow | None = None,
    by: PerRow | None = None,
    sample_weight: PerRow | None = None,
    counts: PerRow | None = None,
    labels: Labels | None = None,
    names: PerClass | None = None,
    level: float = 0.95,
    by_bins: ByBins | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    truth_file: Paths | None = None,
    row_order: bool = False,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    records: str | None = None,
    skip_lines: int | None = None,
    ignore_case: bool | None = None,
) -> Shares:
    """How common each class is, from a cheap judge's verdict on every row and the true labels of a few.

    It assumes that the labelled rows were drawn at random, or at random within each verdict, as `to_label` draws them.

    Returns
    -------
    Shares
        Each class's share, corrected for the judge's errors. Print it, or index it by a class.

    Examples
    --------
    >>> human = ["pass"] * 27 + ["fail"] * 13 + [None] * 360
    >>> verdicts = (["pass"] * 30 + ["fail"] * 10) * 10
    >>> round(od.class_shares(human, judge=verdicts)["pass"], 3)
    0.675
    """
    found = _count(given_options(locals()))
    return Shares(found.state, found.options, notes=found.notes, origin=found.origin)


@public
def to_label(
    count: int,
    y_true: PerRow | None = None,
    y_pred: PerRow | None = None,
    *,
    judge: PerRow,
    data: DataSource | None = None,
    id: PerRow | None = None,
    show: PerRow | None = None,
    sample_weight: PerRow | None = None,
    seed: int = 0,
    truth_file: Paths | None = None,
    row_order: bool = False,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    records: str | None = None,
    skip_lines: int | None = None,
    ignore_case: bool | None = None,
) -> list[Record]:
    """Draw the rows to label next: at random within each verdict, and most where that narrows the intervals most.

    Parameters
    ----------
    count
        How many rows to draw.
    y_true
        The true labels so far, if there are any. Rows that have one are not drawn again.
    y_pred
        A model's predictions, if there are any. A verdict that they often contradict gets more labels.
    seed
        The same seed draws the same rows.

    Returns
    -------
    list of dict
        In random order, each with its "row", its "id", the columns of `show`, and a "label" of None to fill in.

    Examples
    --------
    >>> verdicts = ["pass"] * 900 + ["fail"] * 100
    >>> drawn = od.to_label(40, judge=verdicts)
    >>> list(drawn[0]), sum(verdicts[each["row"]] == "fail" for each in drawn)
    (['row', 'label'], 9)
    """
    given = given_options(locals())
    has_truth = y_true is not None or truth_file is not None
    stand_in = judge if y_pred is None or data is not None else y_pred
    found = _count(given if has_truth else {"y_true": stand_in} | given)
    return rows_to_label(found.state, found.options, found.source, count, seed, has_truth=has_truth)


def _count(given: Given) -> Counted:
    """Counting needs a model, so a column stands in for one."""
    if "judge" not in given:
        raise InputError(f"{called('judge')} is missing: pass the judge's verdict on every row.")
    # In memory the verdicts may be text beside classes that are numbers, which no model's answers can be.
    in_memory = "data" not in given or library_of(given["data"]) in ("pandas", "polars", "pyarrow")
    stand_in = given["y_true"] if in_memory and "y_true" in given else given["judge"]
    given = {"y_pred": stand_in, **given, "missing": "wrong", "unknown": "wrong"}
    return count_whole(one_model(given), given)
