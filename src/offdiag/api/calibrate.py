"""Fit a calibration in one call."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

from offdiag.api.arguments import Given, count_whole, given_options, one_model
from offdiag.api.calibration import Calibration
from offdiag.api.signatures import public
from offdiag.api.types import ClassLabel, DataSource, Labels, Paths, PerClass, PerRow
from offdiag.calibration.fitting import fit
from offdiag.errors import InputError, called
from offdiag.inputs.options import TaskName
from offdiag.results.report import Report
from offdiag.tally.slices import sliced_by


@public
def calibrate(
    y_true: PerRow | Report | None = None,
    y_pred: PerRow | None = None,
    *,
    method: Literal["none", "temperature", "sigmoid", "multinomial", "spline"] | None = None,
    data: DataSource | None = None,
    correct: PerRow | None = None,
    proba: PerRow | None = None,
    logits: PerRow | None = None,
    scores: PerRow | None = None,
    confidence: PerRow | None = None,
    id: PerRow | None = None,
    cluster: PerRow | None = None,
    sample_weight: PerRow | None = None,
    counts: PerRow | None = None,
    labels: Labels | None = None,
    names: PerClass | None = None,
    positive: ClassLabel | None = None,
    threshold: float | PerClass | None = None,
    ignore: ClassLabel | Labels | None = None,
    missing: Literal["error", "drop", "wrong"] = "error",
    task: TaskName | None = None,
    prevalence: PerClass | Literal["balanced"] | None = None,
    interval: Literal["auto", "classic", "bootstrap"] | None = "auto",
    level: float = 0.95,
    truth_file: Paths | None = None,
    row_order: bool = False,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    records: str | None = None,
    skip_lines: int | None = None,
    log_score: str | None = None,
    log_filter: str | None = None,
    label_separator: str | None = None,
    ignore_case: bool | None = None,
) -> Calibration:
    """Fit a map from a model's scores to probabilities that mean what they say.

    In place of `y_true` and the scores, it takes a `Report` that has them.

    Parameters
    ----------
    method
        By default cross-validation chooses, and leaves the scores alone unless a method clearly helps.
    threshold
        The cut on `proba` at which changed predictions are counted.
    missing
        What a missing value does: `"error"` or `"drop"`. A row with no score cannot count as `"wrong"`.
    prevalence
        `"balanced"` or a mapping of shares: the probabilities are shifted from these rows' mix of classes to that one.

    Returns
    -------
    Calibration
        The `method`, and how much it helps on held-out rows. Its `apply` takes new scores.

    Examples
    --------
    >>> od.calibrate([0, 0, 1, 0, 1, 1] * 50, proba=[0.01, 0.01, 0.01, 0.99, 0.99, 0.99] * 50).method
    'temperature'
    """
    given = given_options(locals())
    if isinstance(y_true, Report):
        return _of_report(y_true, method, given)
    found = count_whole(one_model(given), given, needs_scores=True)
    return Calibration.of(fit(found.state, found.options, method=method, notes=found.notes, origin=found.origin))


def _of_report(report: Report, method: str | None, given: Given) -> Calibration:
    """One fit for all its rows, whatever slices it has."""
    if others := given.keys() - {"y_true"}:
        raise InputError(f"A report brings its own rows and options. Give {called(min(others))} to od.evaluate.")
    sample = report._sample
    state = sliced_by(sample.state, []) if sample.layout.by else sample.state
    options = replace(sample.options, metrics=None, by_bins=None)
    if sample.layout.models[0].kind != "proba":
        # A cut on other scores means nothing for the probabilities that come out.
        options = replace(options, threshold=None)
    return Calibration.of(fit(state, options, method=method, notes=report._given_notes, origin=report.origin))
