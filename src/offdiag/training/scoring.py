"""Any metric as a scorer for scikit-learn's model selection."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from offdiag.api.arguments import Given, given_options, options_of
from offdiag.api.calls import evaluate
from offdiag.api.signatures import public
from offdiag.api.types import ClassLabel, Labels, MetricLike, PerClass
from offdiag.errors import InputError, quoted
from offdiag.inputs.options import Options, TaskName
from offdiag.metrics import custom, lookup, main_name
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


@dataclass(eq=False)
class Scorer:
    name: str
    label: Any
    settings: Given
    definition: tuple[Callable[..., Any], dict[str, Any]] | None
    weight_request: bool | str | None = True

    def __call__(self, estimator: Any, X: Any, y_true: Any, sample_weight: Any = None) -> float:
        if self.definition:
            function, facts = self.definition
            if custom.own_function(facts["name"]) is not function:
                custom.metric(function, **facts)
        metric, settings = lookup(self.name), self.settings | {"metrics": [self.name], "interval": None}
        options = options_of(settings)
        target = TrueLabels.of(y_true, options, getattr(estimator, "classes_", ()))
        wanted = replace(WantedOutputs.of(options), prefers_decisions=self._prefers_decisions(options, target))
        outputs = target.arguments(outputs_of(estimator, X, target, wanted))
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

    def _prefers_decisions(self, options: Options, target: TrueLabels) -> bool:
        """As scikit-learn's scorers do. Probabilities can tie at 0 and 1, and an SVC's can even run backwards."""
        # A threshold, the bins and a user's own function are all meant for the scale of probabilities.
        if self.definition or options.threshold is not None or options.bins is not None:
            return False
        # Its "roc_auc_ovr" is the exception.
        one_against_rest = (
            main_name(self.name).startswith("roc_auc") and not target.multilabel and len(target.classes) > 2
        )
        return lookup(self.name).needs in ("ranking", "rank") and not one_against_rest

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Under metadata routing, say whether the score takes `sample_weight`, or under which other name."""
        if not optional("sklearn").get_config()["enable_metadata_routing"]:
            raise InputError("set_score_request needs sklearn.set_config(enable_metadata_routing=True).")
        if not (isinstance(sample_weight, bool | None) or str(sample_weight).isidentifier()):
            raise InputError(f"sample_weight is {quoted(sample_weight)}. It must be True, False, None or a name.")
        self.weight_request = sample_weight
        return self

    def _accept_sample_weight(self) -> bool:
        """scikit-learn asks each scorer in a dict of several."""
        return True

    def get_metadata_routing(self) -> Any:
        """Asks for the weights where scikit-learn's metadata routing is on."""
        request = optional("sklearn.utils.metadata_routing").MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=self.weight_request)
        return request

    def __repr__(self) -> str:
        options = ({} if self.label is None else {"label": self.label}) | self.settings
        return f"scorer({', '.join([repr(self.name), *(f'{key}={x!r}' for key, x in options.items())])})"
