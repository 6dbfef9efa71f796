"""One report from out-of-fold predictions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np

from offdiag.api.arguments import Settings
from offdiag.api.calls import evaluate
from offdiag.results.notes import counted
from offdiag.results.report import Report
from offdiag.training.experiment import Experiment, pooled_order


def cross_validate(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    groups: Any = None,
    resample: Any = None,
    params: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
    random_state: int | None = 0,
    progress: bool | None = None,
    sample_weight: Any = None,
    cluster: Any = None,
    by: Any = None,
    **settings: Unpack[Settings],
) -> Report:
    """Fit a clone on each fold, and report on all validation rows together. The slices are the folds, or `by`.

    `groups` keeps each group within one fold and makes it a `cluster`. `resample` is "over", "under" or an
    imbalanced-learn sampler, and touches training rows only. `params` go to `fit`; `sample_weight` weights
    the report alone. The other options are those of `evaluate`.
    """
    experiment = Experiment(
        estimator,
        X,
        y,
        cv=cv,
        groups=groups,
        resample=resample,
        params=params,
        random_state=random_state,
        columns={"sample_weight": sample_weight, "cluster": cluster, "by": by},
        settings=dict(settings),
    )
    jobs = [(train, [test]) for train, test in experiment.folds]
    rows = [test for _, test in experiment.folds]
    arguments = experiment.pooled(rows, [part for (part,) in experiment.fitter.run(jobs, n_jobs, progress)])
    fold = np.repeat(np.arange(1, len(rows) + 1), list(map(len, rows)))[pooled_order(rows)]
    arguments.setdefault("by", {"fold": fold})
    report = evaluate(**arguments)
    origin = f"Out-of-fold predictions of {type(estimator).__name__}, from {counted(len(rows), 'fold')}."
    notes = list(experiment.notes(arguments))
    return Report(report._sample.state, report._sample.options, notes=notes, origin=origin, source=report._source)
