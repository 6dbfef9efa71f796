"""`@od.metric`: a user's own metric, recognised by the names of its parameters."""

from __future__ import annotations

import inspect
import math
import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, overload

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError, listed
from offdiag.metrics.counts import Counts
from offdiag.metrics.kinds import ClassRatio, Metric, UserMetric
from offdiag.metrics.registry import find, register
from offdiag.tally.tasks import OneLabel, Task

Function = TypeVar("Function", bound=Callable[..., Any])
COUNTS = {"tp", "fp", "fn", "tn"}
PROBABILITIES = {"proba", "y_proba", "y_prob"}
RAW_SCORES = {"scores", "y_score"}
_LOSS = re.compile(r"(?!neg_|negative_)(?:.*_)?(?:loss|err|errors?|cost)(?:_rate)?")
UNBOUNDED = (-math.inf, math.inf)
_own: dict[str, Callable[..., Any]] = {}
Range = tuple[float, float]


@overload
def metric(
    function: Function, /, *, name: str | None = ..., range: Range = ..., higher_is_better: bool = ...
) -> Function: ...
@overload
def metric(
    *, name: str | None = ..., range: Range = ..., higher_is_better: bool = ...
) -> Callable[[Function], Function]: ...
def metric(
    function: Any = None, /, *, name: str | None = None, range: Range = UNBOUNDED, higher_is_better: bool = True
) -> Any:
    """Register your own metric, which then works wherever a name does, interval included.

    Parameters
    ----------
    function : callable, optional
        It is returned unchanged; leave it out to get a decorator. Its parameters say what it is given:

        - any of `tp, fp, fn, tn`: arrays with one entry for each class. It gains `_macro` and the other averages.
        - `matrix`: the confusion matrix, truth in rows.
        - `y_true, y_pred`, or `y_true, proba`, or `y_true, scores`; each optionally with `sample_weight`.
    name : str, optional
        By default the function's. It may replace an alias, such as "iou", but not a built-in metric.
    range : (float, float), optional
        The lowest and highest possible values. The interval stays within them.
    higher_is_better : bool, default True
        False for a loss.

    Returns
    -------
    callable
        The function, or a decorator if none is given.

    Examples
    --------
    >>> @od.metric(range=(0, 1), higher_is_better=False)
    ... def miss_rate(tp, fn):
    ...     return fn / (tp + fn)
    >>> od.evaluate([1, 1, 1, 1, 0], [1, 1, 1, 0, 0])["miss_rate"].value
    0.25
    """

    def decorate(function: Function) -> Function:
        built = _build(function, name or getattr(function, "__name__", ""), range, higher_is_better)
        if built.name not in _own and (taken := find(built.name)) and not taken.alias_of:
            raise InputError(f"{built.name!r} is already a metric. Give yours another, with @od.metric(name=...).")
        _own[register(built).name] = function
        return function

    return decorate if function is None else decorate(function)


def own_function(name: str) -> Callable[..., Any] | None:
    """The user's function behind a metric's name, if it is one of theirs."""
    return _own.get(name)


def metric_names(metrics: Any) -> list[str] | None:
    """The names of metrics given as names or functions. A function is registered if it is not yet."""
    if metrics is None:
        return None
    names = []
    for entry in metrics if isinstance(metrics, Iterable) and not isinstance(metrics, str) else [metrics]:
        if callable(entry) and entry not in _own.values():
            # As scikit-learn names its functions.
            metric(entry, higher_is_better=not _LOSS.fullmatch(getattr(entry, "__name__", "")))
        names.append(next(name for name, own in _own.items() if own is entry) if callable(entry) else entry)
    return names


def _build(function: Callable[..., Any], name: str, range: Range, higher_is_better: bool) -> Metric:
    if not re.fullmatch(r"[^\W\d]\w*", name):
        raise InputError(f"A metric's name must be one word, and {name!r} is not. Use od.metric(function, name=...).")
    if not range[0] < range[1]:
        raise InputError(f"range is {range!r}. It must be (lowest, highest).")
    known = {*COUNTS, *PROBABILITIES, *RAW_SCORES, "matrix", "y_true", "y_pred", "sample_weight"}
    signature = inspect.signature(function).parameters.values()
    parameters = tuple(
        p.name for p in signature if p.name in known or (p.default is p.empty and p.kind < p.VAR_POSITIONAL)
    )
    facts: dict[str, Any] = {
        "name": name,
        "meaning": (inspect.getdoc(function) or "Your own metric.").splitlines()[0],
        "built_in": False,
        "low": float(range[0]),
        "high": float(range[1]),
        "higher_is_better": higher_is_better,
        "undefined": "the function gave no finite number, or refused rows that lack a class",
    }
    given = set(parameters) - {"sample_weight"}
    if parameters and set(parameters) <= COUNTS:
        return ClassRatio(
            formula=lambda k: _as_ratio(function, parameters, k), needs_negatives="tn" in parameters, **facts
        )
    if parameters == ("matrix",) or given == {"y_true", "y_pred"}:
        return UserMetric(
            function=function, parameters=parameters, suits=OneLabel if "matrix" in given else Task, **facts
        )
    if len(given) == 2 and "y_true" in given and given & (PROBABILITIES | RAW_SCORES):
        needs = "brier" if given & PROBABILITIES else "ranking"
        return UserMetric(function=function, parameters=parameters, needs=needs, **facts)
    raise InputError(
        f"{name} takes {listed(parameters) or 'nothing'}. A metric's parameters must be some of tp, fp, fn and tn; "
        f"or matrix; or y_true with y_pred, proba or scores, and optionally sample_weight."
    )


def _as_ratio(function: Callable[..., Any], parameters: tuple[str, ...], k: Counts) -> tuple[Array, Array]:
    """The function's values as parts over wholes. A whole is about the rows that a value rests on, as for F1."""
    counts = {name: np.array(getattr(k, name), float) for name in parameters}
    with np.errstate(all="ignore"):
        try:
            values = np.asarray(function(**counts), float)
        except (TypeError, ValueError):
            # Written for single numbers, with `if` or `math`.
            singly = np.vectorize(lambda **one: function(**{name: np.float64(x) for name, x in one.items()}), [float])
            values = singly(**counts)
    defined = np.isfinite(values)
    rows = np.where(k.support + k.predicted > 0, (k.support + k.predicted) / 2, 1.0) * defined
    return np.where(defined, values, 0) * rows, rows
