"""The classification report, as scikit-learn lays it out."""

from __future__ import annotations

from numbers import Integral
from typing import Any

from offdiag.errors import InputError
from offdiag.sklearn.columns import plain_array, read_labels
from offdiag.sklearn.exceptions import warn
from offdiag.sklearn.label_counts import LabelPairs, count_labels
from offdiag.sklearn.parameters import expect, expect_array, expect_flag, expect_zero_division
from offdiag.sklearn.per_class import measure

COLUMNS = ("precision", "recall", "f1-score", "support")
ACCURACY = "accuracy"
# A name, then one number for each of COLUMNS.
PrintedLine = tuple[Any, float, float, float, float]


def classification_report(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    target_names: Any = None,
    sample_weight: Any = None,
    digits: int = 2,
    output_dict: bool = False,
    zero_division: str | float = "warn",
) -> Any:
    """Precision, recall, F1 and support for each class and on average: text, or a dict if `output_dict`."""
    expect(isinstance(digits, Integral) and digits >= 0, "digits", digits, "a whole number, zero or more")
    expect_flag("output_dict", output_dict)
    expect_zero_division(zero_division)
    chosen = None if labels is None else read_labels(labels)
    counted = count_labels(_typed(y_true, "y_true"), _typed(y_pred, "y_pred"), sample_weight)
    classes = counted.classes if chosen is None else chosen
    names = list(map(str, classes)) if target_names is None else _names(target_names, len(classes), chosen is None)

    *values, support = measure(counted, chosen, None, zero_division)
    assert support is not None
    lines: list[PrintedLine] = list(zip(names, *(column.tolist() for column in (*values, support)), strict=False))
    headings = {how: f"{how} avg" for how in ("micro", "macro", "weighted")}
    if not isinstance(counted, LabelPairs):
        headings["samples"] = "samples avg"
    elif chosen is None or set(chosen.tolist()) >= set(counted.classes.tolist()):
        headings["micro"] = ACCURACY
    averages: list[PrintedLine] = [
        (heading, *measure(counted, chosen, how, zero_division)[:3], support.sum().item())
        for how, heading in headings.items()
    ]
    if output_dict:
        return _as_dict(lines, averages)
    return _as_text(lines, averages, int(digits), max(digits, *map(len, [*names, "weighted avg"])))


def _typed(given: Any, name: str) -> Any:
    """A list of mixed numbers as an array: one 1.0 among integers changes how every class is printed."""
    numbers = isinstance(given, list) and given and not isinstance(given[0], str)
    return plain_array(given, name) if numbers and len(set(map(type, given))) > 1 else given


def _names(target_names: Any, size: int, inferred: bool) -> list[Any]:
    expect_array("target_names", target_names)
    names = list(target_names)
    if len(names) != size:
        problem = f"target_names has {len(names):,} entries, but there are {size:,} classes."
        if inferred:
            raise InputError(f"{problem} Pass labels= to say which class each name belongs to.")
        warn(f"{problem} Only those that pair up are listed.")
    return names


def _as_dict(lines: list[PrintedLine], averages: list[PrintedLine]) -> dict[Any, Any]:
    table: dict[Any, Any] = {
        name: dict(zip(COLUMNS, map(float, numbers), strict=True)) for name, *numbers in lines + averages
    }
    if averages[0][0] == ACCURACY:
        table[ACCURACY] = averages[0][1]
    return table


def _as_text(lines: list[PrintedLine], averages: list[PrintedLine], digits: int, width: int) -> str:
    def cells(line: PrintedLine) -> list[str]:
        return [line[0], *(f"{ratio:.{digits}f}" for ratio in line[1:4]), str(line[4])]

    footer = list(map(cells, averages))
    if footer[0][0] == ACCURACY:
        footer[0][1:3] = "", ""
    return "\n".join(
        "".join(f"{name:>{width}}  {' '.join(cell.rjust(9) for cell in rest)}\n" for name, *rest in block)
        for block in ([["", *COLUMNS]], list(map(cells, lines)), footer)
    )
