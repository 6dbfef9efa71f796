"""Any metric as a scorer for scikit-learn's model selection."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Unpack

from offdiag.api.arguments import Settings, options_of, refuse_unknown
from offdiag.api.calls import evaluate
from offdiag.errors import InputError
from offdiag.metrics import custom, lookup
from offdiag.training.extra import optional
from offdiag.training.outputs import Request, Target, outputs_of


def scorer(metric: str | Callable[..., Any], label: Any = None, **settings: Unpack[Settings]) -> Scorer:
    """For `scoring=` in GridSearchCV or cross_val_score. Losses are negated, so that higher is always better.

    `label` picks one class of a per-class metric. The other options are those of `evaluate`.
    """
    optional("sklearn")
    refuse_unknown(settings, Settings.__annotations__)
    if unused := settings.keys() & {"metrics", "interval", "level"}:
        raise TypeError(f"A scorer gives one bare number, so it takes no {min(unused)}.")
    if not (isinstance(metric, str) or callable(metric)):
        raise InputError("A scorer has one metric. For several, pass scoring={name: od.scorer(name), ...}.")
    (name,) = options_of({**settings, "metrics": [metric]}).metrics or ()
    if label is not None and not lookup(name).averages:
        raise InputError(f"{name} is one number for all classes. Drop the label.")
    return Scorer(name, label, dict(settings), _definition(name))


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
    settings: dict[str, Any]
    definition: tuple[Callable[..., Any], dict[str, Any]] | None

    def __call__(self, estimator: Any, X: Any, y_true: Any, sample_weight: Any = None) -> float:
        if self.definition and custom.own_function(self.definition[1]["name"]) is not self.definition[0]:
            custom.metric(self.definition[0], **self.definition[1])
        metric, settings = lookup(self.name), self.settings | {"metrics": [self.name], "interval": None}
        options = options_of(settings)
        target = Target.of(y_true, options, getattr(estimator, "classes_", ()))
        outputs = target.arguments(outputs_of(estimator, X, target, Request.of(options)))
        report = evaluate(target.values, **outputs, sample_weight=sample_weight, **target.settings(settings))
        estimate = report.estimate(self.name, self.label)
        if not math.isnan(estimate.value):
            return estimate.value if metric.higher_is_better else -estimate.value
        # As in averages and in scikit-learn, so that never predicting a class does not pay.
        value = 0.0 if metric.needs == "labels" and metric.higher_is_better and metric.high == 1 else math.nan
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
