"""Turns what a user asks for, such as "f1" or ("recall", "cat"), into a metric and a class."""

from __future__ import annotations

import math
from typing import Any

from offdiag.errors import InputError, quoted
from offdiag.intervals.analysis import Analysis
from offdiag.intervals.estimate import Estimate
from offdiag.metrics.selection import supported


def split_key(key: Any) -> tuple[str, Any]:
    name, label = key if isinstance(key, tuple) and len(key) == 2 else (key, None)
    if not isinstance(name, str):
        raise InputError(f"Ask for a metric, as in ['f1_macro'] or ['recall', label]; {quoted(key)} is neither.")
    return name, label


def answer(analysis: Analysis, name: str, label: Any = None, level: float | None = None) -> Estimate:
    metric, classes = supported(name, analysis.sample), analysis.sample.classes
    if level is not None and not 0 < level < 1:
        raise InputError(f"level is {quoted(level)}. It must lie between 0 and 1, such as 0.95.")
    if not metric.averages:
        if label is not None:
            raise InputError(f"{name} is one number for all classes, so it has no value for {quoted(label)}.")
        return analysis.estimate(metric, None, level)
    if label is not None:
        return analysis.estimate(metric, classes.find(label), level)
    if classes.positive is not None:
        return analysis.estimate(metric, classes.positive, level)
    if classes.positive_label is not None:
        return Estimate(math.nan, reason=f"the positive class, {classes.positive_label}, is in no row")
    if classes.task == "binary" and "ovo" in metric.averages:
        # Between two classes, ROC AUC is the same whichever is positive.
        return answer(analysis, f"{name}_macro", None, level)
    positive = ", or pass positive= to say which class the bare name means" if classes.task == "binary" else ""
    raise InputError(
        f"{name} has a value for each class. Ask for {name}_macro, {name}_micro or {name}_weighted; or name a "
        f"class, as in report[{name!r}, {quoted(classes.label(0))}] or the rule {name}[{classes.name(0)}]{positive}."
    )
