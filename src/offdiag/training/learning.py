"""Cross-validates an estimator on ever more of its training rows."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from offdiag.api.calls import compare, evaluate
from offdiag.api.signatures import public
from offdiag.api.types import Classifier, ClassLabel, Folds, Labels, Metrics, PerClass, Sampler, Values
from offdiag.arrays import Array
from offdiag.errors import InputError, quoted
from offdiag.inputs.options import TaskName
from offdiag.intervals.estimate import Estimate
from offdiag.results.learning_curve import LearningCurve
from offdiag.results.readings import readings
from offdiag.training.experiment import Experiment, fold_numbers
from offdiag.training.outputs import TrueLabels
from offdiag.training.scales import on_one_scale

DEFAULT_METRICS = ("accuracy", "f1_macro")


@public
def learning_curve(
    estimator: Classifier,
    X: Values,
    y: Values,
    *,
    train_sizes: Sequence[float] | Array = (0.1, 0.25, 0.5, 0.75, 1.0),
    cv: Folds = 5,
    groups: Values | None = None,
    resample: Literal["over", "under"] | Sampler | None = None,
    params: Mapping[str, object] | None = None,
    n_jobs: int | None = None,
    random_state: int | None = 0,
    progress: bool | None = None,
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
) -> LearningCurve:
    """Cross-validate on ever more training rows, to show whether more data would help.

    Parameters
    ----------
    train_sizes
        Numbers of rows, or fractions of the smallest training fold.
    metrics
        Names, or your own functions. By default, accuracy and macro F1.

    Returns
    -------
    LearningCurve
        The training and validation scores at each size, and the `gain` from the last step.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> od.learning_curve(DummyClassifier(), [[0]] * 20, [0, 1] * 10, train_sizes=[0.5, 1.0]).sizes
    [8, 16]
    """
    if metrics is None:
        metrics = DEFAULT_METRICS
    experiment = Experiment(locals())
    folds, random = experiment.folds, np.random.default_rng(random_state)
    sizes = _row_counts(train_sizes, min(len(train) for train, _ in folds))
    shuffled = [_stratified(train, experiment.target, random) for train, _ in folds]
    subsets = [[np.sort(rows[:size]) for rows in shuffled] for size in sizes]
    tests = experiment.validation_rows
    jobs = [(train, [train, test]) for trains in subsets for train, test in zip(trains, tests, strict=True)]
    results = experiment.fitter.run(jobs, n_jobs, progress)
    train_scores, validation_scores, scale_notes = [], [], []
    # Only the two largest sizes' predictions are kept, to be compared.
    latest: list[dict[str, Any]] = []
    for trains in subsets:
        on_train, on_test = zip(*islice(results, len(folds)), strict=True)
        trained, _ = on_one_scale(experiment.pooled(trains, on_train), fold_numbers(trains), experiment.options)
        tested, notes = on_one_scale(experiment.pooled(tests, on_test), fold_numbers(tests), experiment.options)
        scale_notes += [f"With {len(trains[0]):,} training rows: {note}" for note in notes]
        latest = [*latest[-1:], tested]
        train_scores.append(readings(evaluate(**trained)))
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
        [*experiment.notes(latest[-1]), *scale_notes],
    )


def _row_counts(train_sizes: Any, most: int) -> list[int]:
    def fits(size: Any) -> bool:
        largest = most if isinstance(size, Integral) else 1
        return isinstance(size, Real) and 0 < float(size) <= largest

    wanted = list(train_sizes) if np.ndim(train_sizes) == 1 else []
    if not wanted or not all(map(fits, wanted)):
        raise InputError(
            f"train_sizes is {quoted(train_sizes)}. It must list fractions up to 1.0, or whole numbers of rows up "
            f"to {most:,}, the size of the smallest training fold."
        )
    # As in NumPy and scikit-learn, the 1 in [0.5, 1] is a fraction.
    fractions = all(size <= 1 for size in wanted)
    return sorted({int(x) if isinstance(x, Integral) and not fractions else max(1, round(x * most)) for x in wanted})


def _stratified(rows: Array, target: TrueLabels, random: np.random.Generator) -> Array:
    """The rows shuffled so that they open with one of each class, and any first part has the whole's mix."""
    rows = random.permutation(rows)
    if target.multilabel:
        return rows
    _, classes, counts = np.unique(target.values[rows], return_inverse=True, return_counts=True)
    # Each class's rows are spread evenly from 0 to 1, so sorting by that place interleaves the classes.
    place = np.empty(len(rows))
    place[classes.argsort(kind="stable")] = np.concatenate([np.arange(count) / count for count in counts])
    return rows[place.argsort(kind="stable")]


def _by_metric(scores: list[dict[str, Estimate]]) -> dict[str, list[Estimate]]:
    return {name: [at_size[name] for at_size in scores] for name in scores[0]}


def _gain(before: dict[str, Any], after: dict[str, Any], names: Iterable[str]) -> dict[str, Estimate]:
    kinds = ("y_pred", "proba", "scores")
    paired: dict[str, Any] = {}
    for name, arguments in [("before", before), ("after", after)]:
        for kind in filter(arguments.__contains__, kinds):
            paired.setdefault(kind, {})[name] = arguments[kind]
    difference = compare(**paired, **{name: x for name, x in after.items() if name not in kinds})["after"]
    return {name: difference[name] for name in names if "[" not in name}
