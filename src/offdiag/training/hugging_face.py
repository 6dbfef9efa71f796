"""A `compute_metrics` for Hugging Face's Trainer. It needs nothing from transformers."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from offdiag.api.arguments import given_options, options_of
from offdiag.api.signatures import public
from offdiag.api.tally import Tally
from offdiag.api.types import ClassLabel, Labels, Metrics, PerClass
from offdiag.arrays import Array
from offdiag.errors import InputError, option, quoted
from offdiag.inputs.assumptions import CLASSES_UNCHECKED
from offdiag.inputs.batch import ONLY_MODEL, Batch, Outputs
from offdiag.inputs.containers import as_array, unwrap
from offdiag.inputs.masks import laid_flat
from offdiag.inputs.options import TaskName
from offdiag.inputs.spans.tag_names import tags_by_number
from offdiag.read.masks import names_score_metric
from offdiag.results.readings import flat, is_loss, losses_by_key, readings
from offdiag.results.report import Report
from offdiag.training.tokens import PADDING, aligned, most_likely_tags, require_not_generated
from offdiag.training.trainer_setup import TrainerSetup, calling_trainer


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
        scheme: str | None = None,
        strict: bool = False,
        class_axis: int | None = None,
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
        self._setup = TrainerSetup()
        self._sequences = 0
        self.report: Report | None = None

    def best_model(self, metric: str) -> dict[str, Any]:
        """Arguments for `TrainingArguments` that keep the checkpoint with the best `metric`, be that high or low.

        >>> od.TrainerMetrics("brier").best_model("brier")
        {'metric_for_best_model': 'brier', 'greater_is_better': False}
        """
        name = metric.removeprefix("eval_").partition("/")[0]
        if self._intervals:
            name = name.removesuffix("_low").removesuffix("_high")
        asked = self._options.metrics
        if asked and name not in asked and name.removesuffix("_macro") not in asked:
            raise InputError(f"{quoted(name)} is not among the metrics. Add it to {option('metrics')}.")
        return {"metric_for_best_model": metric, "greater_is_better": not is_loss(name)}

    def __call__(self, prediction: Iterable[Any], compute_result: bool = True) -> dict[str, float]:
        """With `batch_eval_metrics`, Trainer calls this for each batch, and sets `compute_result` on the last."""
        try:
            return self._scored(prediction, compute_result)
        except InputError as error:
            # The shared checks name the arguments of `evaluate`. Here, one option stands for three of them.
            reworded = re.sub(r"\b(logits|proba|scores)=(?=[ .,;]|$)", r"outputs='\1'", str(error))
            if reworded == str(error):
                raise
            raise InputError(reworded) from None

    def _scored(self, prediction: Iterable[Any], compute_result: bool) -> dict[str, float]:
        outputs, labels, *_ = prediction
        # With eval_do_concat_batches=False, each is a list of batches.
        in_batches = isinstance(labels, list) and labels and not np.isscalar(labels[0])
        # Taken out, so that a refused batch leaves nothing behind for the next evaluation.
        tally, self._tally = self._tally, None
        previous, self._setup = self._setup, calling_trainer()
        if self._setup.drops_rows:
            raise InputError(
                "Trainer's dataloader_drop_last=True leaves out the last rows, so only a part would be scored. Set it "
                "to False, or choose a per_device_eval_batch_size that divides the rows evenly among the devices."
            )
        if previous.started != self._setup.started:
            # Any batches so far are from an evaluation that was interrupted before its last.
            tally = None
        for batch in zip(outputs, labels, strict=True) if in_batches else [(outputs, labels)]:
            tally = self._count(tally, *batch, as_sent=hasattr(prediction, "label_ids"))
        assert tally is not None
        if not compute_result:
            self._tally = tally
            return {}
        self.report = self._report(tally, of_masks=np.ndim(labels[0] if in_batches else labels) > 2)
        found = readings(self.report)
        self._check_direction(losses_by_key("", found))
        # NaN stays in: Trainer never takes it for the best, but stops if metric_for_best_model is absent.
        return flat({"": found}, intervals=self._intervals)

    def _report(self, tally: Tally, *, of_masks: bool) -> Report:
        state, options = tally._state(), tally._options
        if of_masks and state.layout is not None and state.layout.clustered:
            state = replace(state, layout=replace(state.layout, by_image=True))
        elif options.labels is None and (self._next_token is not None or self._setup.causal is not None):
            # Both sides are ids of one vocabulary. Untrained, a model may share none with the truth and yet follow it.
            state = replace(state, assumptions=state.assumptions - {CLASSES_UNCHECKED})
        return Report(state, options)

    def _count(self, tally: Tally | None, outputs: Any, labels: Any, *, as_sent: bool) -> Tally:
        if isinstance(labels, tuple):
            raise InputError("label_ids holds several targets. Keep one, with TrainingArguments(label_names=).")
        # The logits come first; hidden states and caches follow.
        values = as_array(unwrap(outputs[0] if isinstance(outputs, tuple) else outputs, "predictions"))
        truth = as_array(unwrap(labels, "label_ids"))
        if self._options.task == "spans":
            return self._count_spans(tally, truth, values, as_sent=as_sent)
        settings = dict(self._settings)
        if truth.ndim > 2 and (values.dtype.kind == "f" or self._options.class_axis is not None):
            truth, values, settings = self._plain_masks(truth, values)
        scored = values.dtype.kind == "f"
        has_class_axis = scored and values.ndim > 1
        indicator = truth.ndim == 2 and values.shape == truth.shape
        indicator &= scored or self._options.task == "multilabel"
        if not indicator:
            require_not_generated(truth, values, self._setup, as_sent=as_sent)
        self._check(truth, values, indicator)
        columns: dict[str, Any] = {}
        if truth.ndim > 1 and not indicator:
            truth, values = aligned(truth, values, self._next_token, self._setup)
            if self._options.bins is None:
                columns["cluster"] = self._owners(truth)
            else:
                self._require_no_intervals()
                settings["interval"] = None
        elif self._next_token:
            raise InputError("next_token=True needs a label for each token, but there is one for each row.")
        columns |= {"y_true": truth, (self._outputs or "logits") if scored else "y_pred": values}
        if not indicator:
            labelled = truth != PADDING
            if self._setup.void is not None and truth.ndim > 2:
                labelled &= truth != self._setup.void
            columns = {name: column[labelled] for name, column in columns.items()}
        if tally is None:
            if has_class_axis and values.shape[-1] > (truth.ndim > 2) and settings.get("labels") is None:
                settings["labels"] = range(values.shape[-1])
            tally = Tally(**settings)
        return tally.update(**columns)

    def _plain_masks(self, truth: Array, values: Array) -> tuple[Array, Array, dict[str, Any]]:
        """Masks of classes, with predicted ones or with scores whose classes come last; and the settings for those."""
        scored, options = values.dtype.kind == "f", self._options
        outputs = Outputs(None, values, self._outputs or "logits") if scored else Outputs(values)
        void = [label for label in (PADDING, self._setup.void) if label is not None and not 0 <= label < 2]
        lenient = replace(options, ignore=(*options.ignore, *void))
        needs_scores = names_score_metric(options)
        flat = laid_flat(Batch(truth, {ONLY_MODEL: outputs}), lenient, streaming=True, needs_scores=needs_scores)
        outputs, shape = flat.models[ONLY_MODEL], (len(truth), -1, 1)
        settings = {name: x for name, x in self._settings.items() if name != "class_axis"}
        if outputs.kind:
            return flat.truth.reshape(shape), outputs.scores.reshape(*shape, outputs.scores.shape[1]), settings
        if scored:
            settings.pop("threshold", None)
        settings.setdefault("labels", flat.masks.classes or None)
        return flat.truth.reshape(shape), outputs.pred.reshape(shape), settings

    def _count_spans(self, tally: Tally | None, truth: Array, values: Array, *, as_sent: bool) -> Tally:
        if truth.ndim != 2:
            raise InputError(f"Spans need a row of tags for each sentence, but label_ids has shape {truth.shape}.")
        require_not_generated(truth, values, self._setup, as_sent=as_sent)
        self._check(truth, values, indicator=False)
        truth, values = aligned(truth, values, self._next_token, self._setup)
        if values.ndim > truth.ndim:
            values = most_likely_tags(values, truth, len(tags_by_number(self._options)))
        if tally is None:
            settings = dict(self._settings)
            settings["ignore"] = [PADDING, *self._options.ignore]
            tally = Tally(**settings)
        return tally.update(truth, values)

    def _owners(self, truth: Array) -> Array:
        """The sequence of each token, or the image of each pixel. Those of one owner are not independent evidence."""
        owners = self._sequences + np.arange(len(truth)).reshape(-1, *[1] * (truth.ndim - 1))
        self._sequences += len(truth)
        return np.broadcast_to(owners, truth.shape)

    def _require_no_intervals(self) -> None:
        if self._intervals or self._options.interval not in ("auto", None):
            raise InputError(
                f"An interval must know which tokens share a sequence, and binned scores do not keep that. Drop "
                f"{option('bins')}."
            )

    def _check_direction(self, losses: dict[str, bool]) -> None:
        key, greater = self._setup.best_key, self._setup.greater_is_better
        if key in losses and losses[key] == greater:
            raise InputError(
                f"Trainer takes a {'higher' if greater else 'lower'} {key} for better, and would keep the worst "
                f"checkpoint. Give TrainingArguments greater_is_better={not greater}."
            )

    def _check(self, truth: Array, values: Array, indicator: bool) -> None:
        scored, shapes = values.dtype.kind == "f", f"predictions has shape {values.shape} and label_ids {truth.shape}"
        if self._outputs and not scored and truth.ndim <= 2:
            raise InputError(f"outputs is {self._outputs!r}, but predictions holds whole numbers. Drop outputs=.")
        if scored and values.ndim == 1 and self._outputs is None:
            raise InputError(
                "The model gives one number a row, which could be a logit, a probability or a regression output. "
                "Pass outputs='logits', 'proba' or 'scores'."
            )
        if indicator and self._options.task is None:
            raise InputError(f"{shapes}. Pass task='multilabel', or task='multiclass' if the labels are one-hot.")
        score_for_each_class = scored and values.shape[:-1] == truth.shape
        value_for_each_label = values.shape == truth.shape and (truth.ndim <= 2 or not scored)
        if not (score_for_each_class or value_for_each_label):
            raise InputError(
                f"{shapes}, which do not pair up. Give Trainer a preprocess_logits_for_metrics that returns "
                f"one predicted class for each label."
            )
