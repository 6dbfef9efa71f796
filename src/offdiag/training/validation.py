"""One report from out-of-fold predictions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Literal

from offdiag.api.calls import evaluate
from offdiag.api.signatures import public
from offdiag.api.types import ByBins, Classifier, ClassLabel, Folds, Labels, Metrics, PerClass, Sampler, Values
from offdiag.inputs.options import TaskName
from offdiag.results.notes import counted
from offdiag.results.report import Report
from offdiag.training.experiment import Experiment, fold_numbers
from offdiag.training.scales import on_one_scale


@public
def cross_validate(
    estimator: Classifier,
    X: Values,
    y: Values,
    *,
    cv: Folds = 5,
    groups: Values | None = None,
    resample: Literal["over", "under"] | Sampler | None = None,
    params: Mapping[str, object] | None = None,
    n_jobs: int | None = None,
    random_state: int | None = 0,
    progress: bool | None = None,
    by: Values | None = None,
    cluster: Values | None = None,
    sample_weight: Values | None = None,
    labels: Labels | None = None,
    names: PerClass | None = None,
    positive: ClassLabel | None = None,
    threshold: float | PerClass | None = None,
    ignore: ClassLabel | Labels | None = None,
    exclude: ClassLabel | Labels | None = None,
    missing: Literal["error", "drop", "wrong"] = "error",
    unknown: Literal["wrong"] | None = None,
    task: TaskName | None = None,
    class_weight: PerClass | None = None,
    prevalence: PerClass | Literal["balanced"] | None = None,
    costs: PerClass | None = None,
    metrics: Metrics | None = None,
    interval: Literal["auto", "classic", "bootstrap"] | None = "auto",
    level: float = 0.95,
    bins: int | Iterable[float] | None = None,
    by_bins: ByBins | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
) -> Report:
    """Fit a clone on each fold, and report on all validation rows together.

    `sample_weight` weights the report alone. To weight the fit, use `params={"sample_weight": w}`.

    Returns
    -------
    Report
        On the out-of-fold predictions. Its slices are the folds, or `by`.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> od.cross_validate(DummyClassifier(), [[0]] * 20, [0, 1, 1, 1] * 5)["accuracy"].value
    0.75
    """
    experiment = Experiment(locals())
    jobs = [(train, [test]) for train, test in experiment.folds]
    rows = experiment.validation_rows
    arguments = experiment.pooled(rows, [part for (part,) in experiment.fitter.run(jobs, n_jobs, progress)])
    fold = fold_numbers(rows)
    arguments, scale_notes = on_one_scale(arguments, fold, experiment.options)
    arguments.setdefault("by", {"fold": fold})
    report = evaluate(**arguments)
    origin = f"Out-of-fold predictions of {type(estimator).__name__}, from {counted(len(rows), 'fold')}."
    notes = [*experiment.notes(arguments), *scale_notes]
    return Report(report._sample.state, report._sample.options, notes=notes, origin=origin, source=report._source)
