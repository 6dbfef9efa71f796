"""A `compute_metrics` for Hugging Face's Trainer. It needs nothing from transformers."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from offdiag.api.arguments import given_options, options_of
from offdiag.api.signatures import public
from offdiag.api.tally import Tally
from offdiag.api.types import ClassLabel, Labels, Metrics, PerClass
from offdiag.arrays import Array
from offdiag.errors import InputError, quoted
from offdiag.inputs.assumptions import CLASSES_UNCHECKED
from offdiag.inputs.containers import as_array, unwrap
from offdiag.inputs.options import TaskName
from offdiag.results.readings import flat, readings
from offdiag.results.report import Report

PADDING = -100
# With more classes a token than this, the model is likelier a language model than a tagger.
MOST_TAGS = 200


@public
class TrainerMetrics:
    """Pass as `Trainer(compute_metrics=od.TrainerMetrics([...]))`. Its `report` is the latest full report.

    Parameters
    ----------
    outputs
        What float predictions are, if not logits.
    next_token
        Whether each output predicts the next token, as in a causal language model.
    intervals
        Whether to add `_low` and `_high` keys.

    Examples
    --------
    >>> import numpy as np
    >>> od.TrainerMetrics("accuracy")((np.array([[2.0, 0.0], [0.0, 1.0]]), np.array([0, 1])))
    {'accuracy': 1.0}
    """

    def __init__(
        self,
        metrics: Metrics | None = None,
        *,
        outputs: Literal["logits", "proba", "scores"] | None = None,
        next_token: bool | None = None,
        intervals: bool = False,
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
        interval: Literal["auto", "classic", "bootstrap"] | None = "auto",
        level: float = 0.95,
        bins: int | Iterable[float] | None = None,
    ) -> None:
        self._settings = given_options(locals())
        if outputs not in (None, "logits", "proba", "scores"):
            raise InputError(f"outputs is {quoted(outputs)}. It must be 'logits', 'proba' or 'scores'.")
        self._options = options_of(self._settings)
        self._outputs, self._next_token, self._intervals = outputs, next_token, intervals
        self._tally: Tally | None = None
        self._sequences = 0
        self.report: Report | None = None

    def __call__(self, prediction: Iterable[Any], compute_result: bool = True) -> dict[str, float]:
        """With `batch_eval_metrics`, Trainer calls this for each batch, and sets `compute_result` on the last."""
        outputs, labels, *_ = prediction
        # With eval_do_concat_batches=False, each is a list of batches.
        in_batches = isinstance(labels, list) and labels and not np.isscalar(labels[0])
        # Taken out, so that a refused batch leaves nothing behind for the next evaluation.
        tally, self._tally = self._tally, None
        for batch in zip(outputs, labels, strict=True) if in_batches else [(outputs, labels)]:
            tally = self._count(tally, *batch)
        assert tally is not None
        if not compute_result:
            self._tally = tally
            return {}
        # The model is trained on these very ids, so the two sides cannot number the classes differently.
        state = tally._state()
        self.report = Report(replace(state, assumptions=state.assumptions - {CLASSES_UNCHECKED}), tally._options)
        # NaN stays in: Trainer never takes it for the best, but stops if metric_for_best_model is absent.
        return flat({"": readings(self.report)}, intervals=self._intervals)

    def _count(self, tally: Tally | None, outputs: Any, labels: Any) -> Tally:
        if isinstance(labels, tuple):
            raise InputError("label_ids holds several targets. Keep one, with TrainingArguments(label_names=).")
        # The logits come first; hidden states and caches follow.
        values = as_array(unwrap(outputs[0] if isinstance(outputs, tuple) else outputs, "predictions"))
        truth = as_array(unwrap(labels, "label_ids"))
        scored = values.dtype.kind == "f"
        has_class_axis = scored and values.ndim > 1
        indicator = truth.ndim == 2 and values.shape == truth.shape
        indicator &= scored or self._options.task == "multilabel"
        self._check(truth, values, indicator)
        columns: dict[str, Any] = {}
        if truth.ndim > 1 and not indicator:
            truth, values = self._aligned(truth, values)
            # The tokens of one sequence are not independent evidence.
            owners = self._sequences + np.arange(len(truth)).reshape(-1, *[1] * (truth.ndim - 1))
            self._sequences += len(truth)
            columns = {"cluster": np.broadcast_to(owners, truth.shape)} if self._options.bins is None else {}
        elif self._next_token:
            raise InputError("next_token=True needs a label for each token, but there is one for each row.")
        columns |= {"y_true": truth, (self._outputs or "logits") if scored else "y_pred": values}
        if not indicator:
            columns = {name: column[truth != PADDING] for name, column in columns.items()}
        if tally is None:
            numbered = has_class_axis and self._options.labels is None
            declared: dict[str, Any] = {"labels": range(values.shape[-1])} if numbered else {}
            tally = Tally(**self._settings | declared)
        return tally.update(**columns)

    def _check(self, truth: Array, values: Array, indicator: bool) -> None:
        scored, shapes = values.dtype.kind == "f", f"predictions has shape {values.shape} and label_ids {truth.shape}"
        if self._outputs and not scored:
            raise InputError(f"outputs is {self._outputs!r}, but predictions holds whole numbers. Drop outputs=.")
        if scored and values.ndim == 1 and self._outputs is None:
            raise InputError(
                "The model gives one number a row, which could be a logit, a probability or a regression output. "
                "Pass outputs='logits', 'proba' or 'scores'."
            )
        if indicator and self._options.task is None:
            raise InputError(f"{shapes}. Pass task='multilabel', or task='multiclass' if the labels are one-hot.")
        score_for_each_class = scored and truth.ndim <= 2 and values.shape[:-1] == truth.shape
        value_for_each_label = values.shape == truth.shape and (truth.ndim <= 2 or not scored)
        if not (score_for_each_class or value_for_each_label):
            raise InputError(
                f"{shapes}, which do not pair up. Give Trainer a preprocess_logits_for_metrics that returns "
                f"one predicted class for each label."
            )

    def _aligned(self, truth: Array, values: Array) -> tuple[Array, Array]:
        """Token labels beside the outputs that predict them."""
        classes = values.shape[-1] if values.ndim > truth.ndim else truth.max(initial=0) + 1
        if self._next_token is None and truth.ndim == 2 and classes > MOST_TAGS:
            raise InputError(
                "With this many classes a token, this may be a causal language model, whose labels Trainer does "
                "not shift. Pass next_token=True if each output predicts the next token, or else next_token=False."
            )
        return (truth[:, 1:], values[:, :-1]) if self._next_token else (truth, values)
