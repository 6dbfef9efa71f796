"""Cross-validates an estimator on ever more of its training rows."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from numbers import Integral, Real
from typing import Any, Unpack

import numpy as np

from offdiag.api.arguments import Settings
from offdiag.api.calls import compare, evaluate
from offdiag.arrays import Array
from offdiag.errors import InputError, quoted
from offdiag.intervals.estimate import Estimate
from offdiag.results.learning_curve import LearningCurve
from offdiag.results.readings import readings
from offdiag.training.experiment import Experiment
from offdiag.training.outputs import Target

DEFAULT_METRICS = ("accuracy", "f1_macro")


def learning_curve(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    train_sizes: Sequence[float] | Array = (0.1, 0.25, 0.5, 0.75, 1.0),
    cv: Any = 5,
    groups: Any = None,
    resample: Any = None,
    params: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
    random_state: int | None = 0,
    progress: bool | None = None,
    sample_weight: Any = None,
    cluster: Any = None,
    **settings: Unpack[Settings],
) -> LearningCurve:
    """Training and validation scores against the number of training rows: would more data help?

    `train_sizes` holds numbers of rows, or fractions of the smallest training fold. The other options are
    those of `cross_validate`.
    """
    if settings.get("metrics") is None:
        settings["metrics"] = DEFAULT_METRICS
    experiment = Experiment(
        estimator,
        X,
        y,
        cv=cv,
        groups=groups,
        resample=resample,
        params=params,
        random_state=random_state,
        columns={"sample_weight": sample_weight, "cluster": cluster},
        settings=dict(settings),
    )
    folds, random = experiment.folds, np.random.default_rng(random_state)
    sizes = _row_counts(train_sizes, min(len(train) for train, _ in folds))
    shuffled = [_stratified(train, experiment.target, random) for train, _ in folds]
    subsets = [[np.sort(rows[:size]) for rows in shuffled] for size in sizes]
    tests = [test for _, test in folds]
    jobs = [(train, [train, test]) for trains in subsets for train, test in zip(trains, tests, strict=True)]
    results = experiment.fitter.run(jobs, n_jobs, progress)
    train_scores, validation_scores = [], []
    latest: list[dict[str, Any]] = []
    for trains in subsets:
        on_train, on_test = zip(*islice(results, len(folds)), strict=True)
        latest = [*latest[-1:], experiment.pooled(tests, on_test)]
        train_scores.append(readings(evaluate(**experiment.pooled(trains, on_train))))
        validation_scores.append(readings(evaluate(**latest[-1])))
    # Reaching the end closes the progress bar and the workers.
    next(results, None)
    return LearningCurve(
        sizes,
        _by_metric(train_scores),
        _by_metric(validation_scores),
        _gain(latest[0], latest[1], validation_scores[0]) if len(latest) == 2 else {},
        len(folds),
        experiment.options.level,
        list(experiment.notes(latest[-1])),
    )


def _row_counts(train_sizes: Any, most: int) -> list[int]:
    wanted = list(train_sizes) if np.ndim(train_sizes) == 1 else []
    if not wanted or not all(
        isinstance(size, Real) and 0 < float(size) <= (most if isinstance(size, Integral) else 1) for size in wanted
    ):
        raise InputError(
            f"train_sizes is {quoted(train_sizes)}. It must list fractions up to 1.0, or whole numbers of rows up "
            f"to {most:,}, the size of the smallest training fold."
        )
    # As in NumPy and scikit-learn, the 1 in [0.5, 1] is a fraction.
    fractions = all(size <= 1 for size in wanted)
    return sorted({int(x) if isinstance(x, Integral) and not fractions else max(1, round(x * most)) for x in wanted})


def _stratified(rows: Array, target: Target, random: np.random.Generator) -> Array:
    """The rows shuffled so that they open with one of each class, and any first part has the whole's mix."""
    rows = random.permutation(rows)
    if target.multilabel:
        return rows
    _, classes, counts = np.unique(target.values[rows], return_inverse=True, return_counts=True)
    place = np.empty(len(rows))
    place[classes.argsort(kind="stable")] = np.concatenate([np.arange(count) / count for count in counts])
    return rows[place.argsort(kind="stable")]


def _by_metric(scores: list[dict[str, Estimate]]) -> dict[str, list[Estimate]]:
    return {name: [at_size[name] for at_size in scores] for name in scores[0]}


def _gain(before: dict[str, Any], after: dict[str, Any], names: Iterable[str]) -> dict[str, Estimate]:
    paired: dict[str, Any] = {
        kind: {"before": before[kind], "after": after[kind]}
        for kind in ("y_pred", "proba", "scores")
        if kind in before and kind in after
    }
    difference = compare(**after | paired)["after"]
    return {name: difference[name] for name in names if "[" not in name}
