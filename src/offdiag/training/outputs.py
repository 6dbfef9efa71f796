"""What a fitted scikit-learn classifier says about some rows, in the form that `evaluate` takes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from offdiag.api.arguments import options_of
from offdiag.arrays import Array, Label
from offdiag.errors import InputError
from offdiag.inputs.coding import Unranked, encode, vocabulary
from offdiag.inputs.containers import is_sparse, lone_column, named_columns
from offdiag.inputs.options import Options
from offdiag.inputs.spelling import natural_key
from offdiag.inputs.unknown_cells import is_marked, marks_of
from offdiag.metrics import lookup
from offdiag.metrics.grades import grades_of, order_obstacle

_BY_CLASS = ("names", "class_weight", "prevalence", "costs")


@dataclass(frozen=True)
class TrueLabels:
    """The true labels as an array, and the classes in order."""

    values: Array
    classes: tuple[Label, ...]

    @classmethod
    def of(cls, y: Any, options: Options, fitted: Any = ()) -> TrueLabels:
        """`fitted` holds the classes that a model knows, which these rows may lack."""
        column = lone_column(y, "y")
        if is_sparse(column):
            column = column.toarray()
        values = np.asarray(y if named_columns(column) else column)
        if values.ndim == 2:
            if not is_marked(values, (0, 1, *marks_of(options.ignore))).all():
                raise InputError(
                    "y has several columns that are not all 0 or 1. Evaluate one target at a time; or if a value such "
                    "as -1 marks the cells whose truth is not known, pass ignore=-1."
                )
            names = tuple(named_columns(column) or options.labels or range(values.shape[1]))
            if len(names) != values.shape[1] or set(options.labels or names) != set(names):
                raise InputError(f"labels must name each of the {values.shape[1]} columns of y.")
            return cls(values, names)
        coded = encode(column, "y")
        if (coded.codes < 0).any():
            raise InputError(f"y is missing in row {(coded.codes < 0).argmax()}. Drop the rows with no label.")
        known = vocabulary([*coded.values.tolist(), *np.asarray(fitted).tolist()], "y, taken with classes_,")
        seen = sorted(set(known.tolist()), key=natural_key)
        classes = tuple(dict.fromkeys([*(options.labels or coded.order or ()), *seen]))
        if options.labels is None:
            orders = {coded.order} if coded.order else set()
            classes = classes if _are_even_grades(classes, options, orders) else Unranked(classes)
            for name in options.metrics or ():
                if lookup(name).ordinal and (reason := order_obstacle(classes, options, orders)):
                    raise InputError(f"{name} {reason}.")
        return cls(values, classes)

    @property
    def multilabel(self) -> bool:
        return self.values.ndim == 2

    def settings(self, given: dict[str, Any]) -> dict[str, Any]:
        """The options, with the task and the classes fixed, so that they do not vary with the rows."""
        if self.multilabel:
            return given | {"labels": self.classes, "task": given.get("task") or "multilabel"}
        labels = options_of(given).labels
        # A sequence must not come to follow an order that the user never stated.
        order_is_stated = labels is not None or self.classes == tuple(range(len(self.classes)))
        for name in _BY_CLASS:
            is_sequence = isinstance(given.get(name), Sequence | np.ndarray) and not isinstance(given[name], str)
            if is_sequence and not order_is_stated:
                raise InputError(
                    f"{name} does not say which class each entry is for. Pass a mapping, or labels= to fix the order."
                )
        return given | {"labels": labels or self.classes}

    def arguments(self, outputs: dict[str, Array]) -> dict[str, Any]:
        """The outputs as arguments of `evaluate`, with each score column under the name of its class."""
        return {
            kind: values if kind == "y_pred" else dict(zip(self.classes, values.T, strict=True))
            for kind, values in outputs.items()
        }


def _are_even_grades(classes: tuple[Label, ...], options: Options, orders: set[tuple[Label, ...]]) -> bool:
    """Whether the classes may be passed on as `labels`, which an ordinal metric takes as ranked and one step apart."""
    grades = grades_of(classes, options, orders)
    return grades is not None and bool((np.diff(grades[~np.isnan(grades)]) == 1).all())


@dataclass(frozen=True)
class WantedOutputs:
    """What to ask of a model. It is settled beforehand, since a worker may not know a user's own metrics."""

    predictions: bool
    # None takes the scores if the model has any.
    scores: bool | None
    # Whether to take decision_function from a model that has predict_proba too.
    prefers_decisions: bool = False

    @classmethod
    def of(cls, options: Options) -> WantedOutputs:
        needed = options.threshold is not None or options.bins is not None
        needed |= any(lookup(name).needs != "labels" for name in options.metrics or ())
        return cls(options.threshold is None, needed if needed or options.metrics else None)


def outputs_of(model: Any, X: Any, target: TrueLabels, request: WantedOutputs) -> dict[str, Array]:
    """`y_pred`, and `proba` or `scores` with a column for each of the target's classes."""
    outputs = {}
    if request.predictions:
        pred = model.predict(X)
        outputs["y_pred"] = pred.toarray() if is_sparse(pred) else np.asarray(pred)
    if request.scores is False:
        return outputs
    has_decisions = hasattr(model, "decision_function") and not _scores_pairs(model)
    if hasattr(model, "predict_proba") and not (has_decisions and request.prefers_decisions):
        outputs["proba"] = _columns(model.predict_proba(X), model, target, absent=0.0)
    elif has_decisions:
        outputs["scores"] = _columns(model.decision_function(X), model, target, absent=-np.inf)
    elif request.scores:
        raise InputError(
            f"These metrics or options need scores, but {type(model).__name__} has neither predict_proba nor a "
            f"decision_function with a column for each class."
        )
    return outputs


def _scores_pairs(model: Any) -> bool:
    """With three classes, one column for each pair looks just like one for each class."""
    model = getattr(model, "best_estimator_", model)
    parameters = model.get_params() if hasattr(model, "get_params") else {}
    shapes = [value for name, value in parameters.items() if name.endswith("decision_function_shape")]
    return "ovo" in shapes and len(model.classes_) > 2


def _columns(scores: Any, model: Any, target: TrueLabels, absent: float) -> Array:
    if target.multilabel and isinstance(scores, list):
        # One matrix for each label, with one column if training saw only one of 0 and 1.
        own = zip(scores, model.classes_, strict=True)
        return np.stack([matrix[:, np.asarray(seen) == 1].sum(axis=1) for matrix, seen in own], axis=1)
    scores = np.asarray(scores)
    if target.multilabel:
        return np.asarray(scores)
    if scores.ndim == 1:
        scores = np.stack([-scores, scores], axis=1)
    known: Sequence[Label] = np.asarray(model.classes_).tolist()
    if scores.shape[1] != len(known):
        raise InputError(f"The model gives {scores.shape[1]} score columns for its {len(known)} classes_.")
    position = {label: at for at, label in enumerate(target.classes)}
    spread = np.full((len(scores), len(position)), absent, np.result_type(scores, np.float32))
    spread[:, [position[label] for label in known]] = scores
    return spread
