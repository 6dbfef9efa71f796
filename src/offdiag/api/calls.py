"""Evaluate, compare, and choose a threshold, each in one call."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from offdiag.api.arguments import (
    Arguments,
    one_model,
    options_of,
    reading_of,
    refuse_unknown,
    several_models,
)
from offdiag.inputs.batch import Batch
from offdiag.read import Counted, Reading, count_rows
from offdiag.results.comparison import Comparison
from offdiag.results.report import Report
from offdiag.results.threshold import ThresholdChoice


def _count(batch: Batch, arguments: Mapping[str, Any], *, needs_scores: bool = False) -> Counted:
    refuse_unknown(arguments, Arguments.__annotations__)
    options, reading = options_of(arguments), Reading(**reading_of(arguments))
    return count_rows(batch, arguments.get("data"), options, reading, streaming=False, needs_scores=needs_scores)


def evaluate(y_true: Any = None, y_pred: Any = None, **arguments: Unpack[Arguments]) -> Report:
    """Report how good one model is, with an interval on every number.

    Pass predictions, scores (`proba`, `logits` or `scores`), or both. Beside `data`, which is a path, a data
    frame or a Spark, Dask, Polars or DuckDB source, pass the names of the columns.
    """
    found = _count(one_model(y_true, y_pred, arguments), arguments)
    return Report(found.state, found.options, notes=found.notes, origin=found.origin, source=found.source)


def compare(y_true: Any = None, y_pred: Any = None, **arguments: Unpack[Arguments]) -> Comparison:
    """Set two or more models against each other on the same rows. The first is the baseline.

    `y_pred`, `proba`, `logits`, `scores` and `confidence` each map a model's name to its output. Those in
    `y_pred` come first.
    """
    found = _count(several_models(y_true, y_pred, arguments), arguments)
    return Comparison(found.state, found.options, notes=found.notes, origin=found.origin, source=found.source)


def choose_threshold(
    y_true: Any = None,
    *,
    goal: str | None = None,
    subject_to: str | Sequence[str] | None = None,
    **arguments: Unpack[Arguments],
) -> ThresholdChoice:
    """Choose the cut for binary or multilabel scores, and say what to expect of it on new data.

    `goal` is "youden" (the default), any label metric, or "cost" (the default with `costs`). `subject_to` holds
    rules such as "precision >= 0.9".
    """
    from offdiag.thresholds import choose

    found = _count(one_model(y_true, None, arguments), arguments, needs_scores=True)
    context = {"notes": found.notes, "origin": found.origin, "source": found.source}
    return choose(found.state, found.options, goal=goal, subject_to=subject_to, **context)  # type: ignore[arg-type]
