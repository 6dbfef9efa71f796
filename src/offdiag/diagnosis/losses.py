"""The metric that is searched on, as a loss for each row. In any set of rows the metric is lost / weight."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from offdiag.arrays import Array, Label, share
from offdiag.errors import InputError, called, listed, option, quoted
from offdiag.inputs.label_sets import LabelSets
from offdiag.metrics import lookup, main_name, selection
from offdiag.metrics.kinds import ClassRatio, Metric, ScoreMean
from offdiag.results.rereading import Answers, Chunk
from offdiag.tally.sample import Sample

# The rows that these rest on are the same for any model.
_ON_THE_TRUTH = ("recall", "fnr", "specificity", "fpr")
# They are declared as ratios, but the first is no sum over rows, and the second counts no errors.
_NOT_LOSSES = ("fowlkes", "selection_rate")
_SEARCHABLE = (
    "accuracy, log_loss, brier or top5_accuracy; one class's recall, precision, fpr or F1; or if multilabel, "
    "hamming_loss or a _micro average"
)


@dataclass(frozen=True)
class _Decisions:
    """Each row's own 2x2 matrix, with the names that a metric's formula reads."""

    tp: Array
    support: Array
    predicted: Array
    # The decisions in a row whose truth is known.
    n: Array | int

    @property
    def fp(self) -> Array:
        return self.predicted - self.tp

    @property
    def fn(self) -> Array:
        return self.support - self.tp

    @property
    def negatives(self) -> Array:
        return self.n - self.support

    @property
    def rejected(self) -> Array:
        return self.n - self.predicted

    @property
    def tn(self) -> Array:
        return self.negatives - self.fp


@dataclass(frozen=True)
class Loss:
    """It holds the metric's name and not the metric, so that it can be sent to a cluster's workers."""

    name: str
    # The position of the class, for one class's metric.
    index: int | None
    multilabel: bool
    paired: bool

    @classmethod
    def of(cls, sample: Sample, label: Label) -> Loss:
        classes, chosen = sample.classes, sample.options.metrics
        name = chosen[0] if chosen else "accuracy" if sample.predicts else None
        if name is None:
            raise InputError(f"These scores only rank, so no row is wrong yet. Pass {option('threshold')}.")
        metric, index = selection.supported(name, sample), None
        loss = cls(name, None, sample.task.decides_each_label, len(sample.models) > 1)
        row_mean = isinstance(metric, ScoreMean) or main_name(name) in ("accuracy", "hamming_loss")
        if not metric.built_in or not (row_mean or loss._ratio) or main_name(name).startswith(_NOT_LOSSES):
            raise InputError(f"Segments are searched on the first of {called('metrics')}, which can be {_SEARCHABLE}.")
        if loss.paired and loss.rests_on_predictions:
            raise InputError(
                f"Each model's {name} rests on other rows, so they cannot be set against each other row by row. "
                "Search on accuracy, recall, fpr or log_loss."
            )
        if isinstance(metric, ClassRatio):
            index = classes.positive if label is None else classes.find(label)
            if index is None:
                pooled = f", or search on {name}_micro" if loss.multilabel else ""
                raise InputError(
                    f"{name} has a value for each class. Name one of {listed(classes.labels[: classes.real])} "
                    f"with {option('label')}{pooled}."
                )
        elif label is not None:
            raise InputError(f"{name} is one number for all classes, so it has no value for {quoted(label)}.")
        return replace(loss, index=index)

    @property
    def metric(self) -> Metric:
        return lookup(self.name)

    @property
    def _ratio(self) -> ClassRatio | None:
        ratio, average = getattr(self.metric, "of", None) or (self.metric, None)
        usable = average is None or (average == "micro" and self.multilabel)
        return ratio if usable and isinstance(ratio, ClassRatio) else None

    @property
    def is_share(self) -> bool:
        """Whether a row's loss lies between 0 and 1."""
        return self.metric.needs not in ("log_loss", "brier") and not self.paired

    @property
    def is_count(self) -> bool:
        """Whether each row that bears on the metric is simply right or wrong."""
        if self._ratio is None:
            return self.is_share and not (self.multilabel and main_name(self.name) == "hamming_loss")
        return self.is_share and self.index is not None and main_name(self.name) in (*_ON_THE_TRUTH, "precision", "npv")

    @property
    def rests_on_predictions(self) -> bool:
        """Whether the model's own answers decide which rows bear on the metric, as in precision."""
        return self._ratio is not None and main_name(self._ratio.name) not in _ON_THE_TRUTH

    def as_metric(self, loss: float) -> float:
        """For two models, the new one's metric less the baseline's."""
        return (not self.paired) - loss if self.metric.higher_is_better else loss

    def of_rows(self, sample: Sample, chunk: Chunk) -> tuple[Array, Array | None]:
        """Each row's loss, less the baseline's if there is one; and how much the row bears on it, unless all alike."""
        losses, bearing = self._of_model(sample, chunk, sample.models[-1])
        return (losses.astype(float) - self._of_model(sample, chunk, 0)[0] if self.paired else losses), bearing

    def _of_model(self, sample: Sample, chunk: Chunk, model: int) -> tuple[Array, Array | None]:
        metric, truth, pred = self.metric, chunk.truth, chunk.preds[model]
        if isinstance(metric, ScoreMean):
            scored = chunk.scored(sample, model)
            values = metric.formula(getattr(scored, metric.needs)())
            return (~values if metric.higher_is_better else values), scored.known_labels
        if self._ratio is None and not self.multilabel:
            return np.asarray(truth != pred), None
        if main_name(self.name) == "accuracy":
            made = _decisions(truth, pred, np.ones(len(sample.classes), bool))
            return made.fp + made.fn > 0, None
        counted = sample.classes.included if self.index is None else np.arange(len(sample.classes)) == self.index
        made = _decisions(truth, pred, counted)
        if self._ratio is None:
            return share(made.fp + made.fn, made.n), None if isinstance(made.n, int) else made.n
        formula: Any = self._ratio.formula
        part, whole = formula(made)
        losses = share(whole - part if self._ratio.higher_is_better else part, whole)
        return (losses > 0, whole > 0) if self.is_count else (losses, whole)


def _decisions(truth: Answers, pred: Answers, counted: Array) -> _Decisions:
    """About the `counted` classes."""
    if not isinstance(truth, LabelSets):
        true, said = counted[truth].astype(float), counted[np.asarray(pred)].astype(float)
        return _Decisions(true * said, true, said, 1)
    assert isinstance(pred, LabelSets)
    keys = [sets.owners().astype(np.int64) << 32 | sets.members for sets in (truth, pred)]
    keys.insert(0, np.intersect1d(keys[0], keys[1], assume_unique=True))
    tp, support, predicted = (np.bincount(key >> 32, counted[key & 0xFFFFFFFF], len(truth)) for key in keys)
    if truth.unknown is None:
        return _Decisions(tp, support, predicted, int(counted.sum()))
    unknown = np.bincount(truth.unknown.owners(), counted[truth.unknown.members], len(truth))
    return _Decisions(tp, support, predicted, counted.sum() - unknown)
