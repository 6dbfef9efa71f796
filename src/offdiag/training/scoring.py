"""Any metric as a scorer for scikit-learn's model selection."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

from offdiag.api.arguments import Given, given_options, options_of
from offdiag.api.calls import evaluate
from offdiag.api.signatures import public
from offdiag.api.types import ClassLabel, Labels, MetricLike, PerClass
from offdiag.errors import InputError
from offdiag.inputs.options import TaskName
from offdiag.metrics import custom, lookup
from offdiag.training.extra import optional
from offdiag.training.outputs import TrueLabels, WantedOutputs, outputs_of


@public
def scorer(
    metric: MetricLike,
    label: ClassLabel | None = None,
    *,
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
    bins: int | Iterable[float] | None = None,
) -> Scorer:
    """Turn any metric into a `scoring=` argument for GridSearchCV or cross_val_score.

    Parameters
    ----------
    metric
        A metric's name, or your own function.
    label
        The class to score, for a per-class metric.

    Returns
    -------
    Scorer
        A function of (estimator, X, y). It negates losses, so that higher is always better.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> X, y = [[0]] * 4, [0, 1, 1, 1]
    >>> od.scorer("accuracy")(DummyClassifier().fit(X, y), X, y)
    0.75
    """
    settings = given_options(locals())
    optional("sklearn")
    if not (isinstance(metric, str) or callable(metric)):
        raise InputError("A scorer has one metric. For several, pass scoring={name: od.scorer(name), ...}.")
    (name,) = options_of({**settings, "metrics": [metric]}).metrics or ()
    if label is not None and not lookup(name).averages:
        raise InputError(f"{name} is one number for all classes. Drop the label.")
    return Scorer(name, label, settings, _definition(name))


def _definition(name: str) -> tuple[Callable[..., Any], dict[str, Any]] | None:
    """What another process needs to register a user's own metric."""
    for base in (name, name.rpartition("_")[0]):
        if function := custom.own_function(base):
            own = lookup(base)
            facts = {"name": base, "range": (own.low, own.high), "higher_is_better": own.higher_is_better}
            return function, facts
    return None


@dataclass(frozen=True, eq=False)
class Scorer:
    name: str
    label: Any
    settings: Given
    definition: tuple[Callable[..., Any], dict[str, Any]] | None

    def __call__(self, estimator: Any, X: Any, y_true: Any, sample_weight: Any = None) -> float:
        if self.definition:
            function, facts = self.definition
            if custom.own_function(facts["name"]) is not function:
                custom.metric(function, **facts)
        metric, settings = lookup(self.name), self.settings | {"metrics": [self.name], "interval": None}
        options = options_of(settings)
        target = TrueLabels.of(y_true, options, getattr(estimator, "classes_", ()))
        outputs = target.arguments(outputs_of(estimator, X, target, WantedOutputs.of(options)))
        report = evaluate(target.values, **outputs, sample_weight=sample_weight, **target.settings(settings))
        estimate = report.estimate(self.name, self.label)
        if not math.isnan(estimate.value):
            return estimate.value if metric.higher_is_better else -estimate.value
        # An undefined label metric scores 0, as in scikit-learn. NaN would let a model gain by avoiding a class.
        scores_zero = metric.needs == "labels" and metric.higher_is_better and metric.high == 1
        value = 0.0 if scores_zero else math.nan
        message = f"{self.name} is undefined on this fold, and scores {value}: {estimate.reason}."
        warnings.warn(message, optional("sklearn.exceptions").UndefinedMetricWarning, stacklevel=2)
        return value

    def _accept_sample_weight(self) -> bool:
        """scikit-learn asks each scorer in a dict of several."""
        return True

    def get_metadata_routing(self) -> Any:
        """Asks for the weights where scikit-learn's metadata routing is on."""
        request = optional("sklearn.utils.metadata_routing").MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def __repr__(self) -> str:
        options = ({} if self.label is None else {"label": self.label}) | self.settings
        return f"scorer({', '.join([repr(self.name), *(f'{key}={x!r}' for key, x in options.items())])})"
