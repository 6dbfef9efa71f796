"""Evaluate, compare, and choose a threshold, each in one call."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Literal

from offdiag.api.arguments import Given, count_whole, given_options, one_model, several_models
from offdiag.api.goal_types import typed_by_goal
from offdiag.api.headings import headed
from offdiag.api.signatures import public
from offdiag.api.types import (
    ByBins,
    ClassLabel,
    DataSource,
    Extract,
    Labels,
    Metrics,
    Paths,
    PerClass,
    PerModel,
    PerRow,
)
from offdiag.errors import InputError, option
from offdiag.inputs.options import TaskName
from offdiag.results.comparison import Comparison
from offdiag.results.handoff import COVERAGE, Handoff
from offdiag.results.report import Report
from offdiag.results.threshold import ThresholdChoice


@public
def evaluate(
    y_true: PerRow | None = None,
    y_pred: PerRow | None = None,
    *,
    data: DataSource | None = None,
    correct: PerRow | None = None,
    proba: PerRow | None = None,
    logits: PerRow | None = None,
    scores: PerRow | None = None,
    confidence: PerRow | None = None,
    id: PerRow | None = None,
    by: PerRow | None = None,
    cluster: PerRow | None = None,
    run: PerRow | None = None,
    judge: PerRow | None = None,
    sample_weight: PerRow | None = None,
    counts: PerRow | None = None,
    show: PerRow | None = None,
    labels: Labels | None = None,
    names: PerClass | None = None,
    positive: ClassLabel | None = None,
    threshold: float | PerClass | None = None,
    ignore: ClassLabel | Labels | None = None,
    exclude: ClassLabel | Labels | None = None,
    missing: Literal["error", "drop", "wrong"] = "error",
    unknown: Literal["wrong"] | None = None,
    extract: Extract | None = None,
    task: TaskName | None = None,
    scheme: str | None = None,
    strict: bool = False,
    class_axis: int | None = None,
    class_weight: PerClass | None = None,
    prevalence: PerClass | Literal["balanced"] | None = None,
    costs: PerClass | None = None,
    metrics: Metrics | None = None,
    interval: Literal["auto", "classic", "bootstrap"] | None = "auto",
    level: float = 0.95,
    bins: int | Iterable[float] | None = None,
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
    matrix: Literal["rows", "columns"] | None = None,
    log_score: str | None = None,
    log_filter: str | None = None,
    label_separator: str | None = None,
    ignore_case: bool | None = None,
    title: str | None = None,
) -> Report:
    """Report how good one model is, from its predictions, its scores or both.

    Parameters
    ----------
    title
        A name for the result, such as "Run 7". Without it, a page is named after its file.

    Returns
    -------
    Report
        Each metric with its interval. Print it, or index it by a metric's name.

    Examples
    --------
    >>> od.evaluate(["cat", "dog", "dog", "eel"], ["cat", "dog", "cat", "eel"])["accuracy"]
    Estimate(0.750 [0.289, 0.966])
    """
    given = given_options(locals())
    found = count_whole(one_model(given), given)
    return headed(Report(**vars(found)), title, data, truth_file)


@public
def compare(
    y_true: PerRow | None = None,
    y_pred: PerModel | None = None,
    *,
    data: DataSource | None = None,
    correct: PerModel | None = None,
    proba: PerModel | None = None,
    logits: PerModel | None = None,
    scores: PerModel | None = None,
    confidence: PerModel | None = None,
    id: PerRow | None = None,
    by: PerRow | None = None,
    cluster: PerRow | None = None,
    run: PerRow | None = None,
    model: PerRow | None = None,
    judge: PerRow | None = None,
    sample_weight: PerRow | None = None,
    counts: PerRow | None = None,
    show: PerRow | None = None,
    labels: Labels | None = None,
    names: PerClass | None = None,
    positive: ClassLabel | None = None,
    threshold: float | PerClass | None = None,
    ignore: ClassLabel | Labels | None = None,
    exclude: ClassLabel | Labels | None = None,
    missing: Literal["error", "drop", "wrong"] = "error",
    unknown: Literal["wrong"] | None = None,
    extract: Extract | None = None,
    task: TaskName | None = None,
    scheme: str | None = None,
    strict: bool = False,
    class_axis: int | None = None,
    class_weight: PerClass | None = None,
    prevalence: PerClass | Literal["balanced"] | None = None,
    costs: PerClass | None = None,
    metrics: Metrics | None = None,
    interval: Literal["auto", "classic", "bootstrap"] | None = "auto",
    level: float = 0.95,
    bins: int | Iterable[float] | None = None,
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
    matrix: Literal["rows", "columns"] | None = None,
    log_score: str | None = None,
    log_filter: str | None = None,
    label_separator: str | None = None,
    ignore_case: bool | None = None,
    title: str | None = None,
) -> Comparison:
    """Set two or more models against each other on the same rows. The first is the baseline.

    `y_pred` and each kind of score map a model's name to its output, and models with predictions come first.
    Or `data` maps each model's name to its file, and a plain column name then applies to every file.

    Parameters
    ----------
    title
        A name for the result, such as "Run 7". Without it, a page is named after its file.

    Returns
    -------
    Comparison
        Index it by a model's name, then by a metric's, for the difference from the baseline.

    Examples
    --------
    >>> od.compare([0, 1, 1, 0], {"old": [0, 0, 1, 1], "new": [0, 1, 1, 1]})["new"]["accuracy"].value
    0.25
    """
    given = given_options(locals())
    found = count_whole(several_models(given), given)
    return headed(Comparison(**vars(found)), title, data, truth_file)


@typed_by_goal
@public
def choose_threshold(
    y_true: PerRow | None = None,
    y_pred: PerRow | None = None,
    *,
    goal: str | None = None,
    subject_to: str | Sequence[str] | None = None,
    data: DataSource | None = None,
    correct: PerRow | None = None,
    proba: PerRow | None = None,
    logits: PerRow | None = None,
    scores: PerRow | None = None,
    confidence: PerRow | None = None,
    id: PerRow | None = None,
    by: PerRow | None = None,
    cluster: PerRow | None = None,
    sample_weight: PerRow | None = None,
    counts: PerRow | None = None,
    show: PerRow | None = None,
    labels: Labels | None = None,
    names: PerClass | None = None,
    positive: ClassLabel | None = None,
    threshold: float | PerClass | None = None,
    ignore: ClassLabel | Labels | None = None,
    exclude: ClassLabel | Labels | None = None,
    missing: Literal["error", "drop", "wrong"] = "error",
    unknown: Literal["wrong"] | None = None,
    extract: Extract | None = None,
    task: TaskName | None = None,
    class_axis: int | None = None,
    class_weight: PerClass | None = None,
    prevalence: PerClass | Literal["balanced"] | None = None,
    costs: PerClass | None = None,
    metrics: Metrics | None = None,
    interval: Literal["auto", "classic", "bootstrap"] | None = "auto",
    level: float = 0.95,
    bins: int | Iterable[float] | None = None,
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
    matrix: Literal["rows", "columns"] | None = None,
    log_score: str | None = None,
    log_filter: str | None = None,
    label_separator: str | None = None,
    ignore_case: bool | None = None,
) -> ThresholdChoice | Handoff:
    """Choose the cut for binary or multilabel scores, and say what to expect of it on new data.

    With goal="coverage", choose instead the confidence at or above which the model answers, and below which it hands
    off to a person. That suits binary and multiclass tasks.

    Parameters
    ----------
    goal
        "youden" (the default), any label metric, "cost" (the default with `costs`), or "coverage".
    subject_to
        Rules that the cut must meet, such as "precision >= 0.9". With .low, as in "accuracy.low >= 0.9", a rule
        must be proved to hold on new data.

    Returns
    -------
    ThresholdChoice or Handoff
        The `threshold`, and the metrics `expected` at it. For "coverage", a `Handoff`: the `threshold`, the
        `coverage`, and the `accuracy` on the rows that are answered.

    Examples
    --------
    >>> od.choose_threshold([0, 0, 1, 1] * 5, proba=[0.1, 0.2, 0.3, 0.9] * 5, goal="f1").threshold
    0.25
    """
    from offdiag.thresholds import choose

    given = given_options(locals())
    _refuse_unused(given, goal)
    found = count_whole(one_model(given), given, needs_scores=True)
    return choose(**vars(found), goal=goal, subject_to=subject_to)


def _refuse_unused(given: Given, goal: str | None) -> None:
    if goal == COVERAGE and "show" in given:
        raise InputError(f"show adds columns to a list of rows, and {option('goal', COVERAGE)} lists none. Drop it.")
    if goal != COVERAGE and (unused := [name for name in ("y_pred", "correct", "extract") if name in given]):
        raise InputError(
            f"{unused[0]} is for {option('goal', COVERAGE)}, which chooses when to hand off. Any other goal makes "
            f"the predictions from the scores, so drop {unused[0]}."
        )
