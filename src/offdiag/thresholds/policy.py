"""A chosen hand-off, apart from the rows that it was chosen on, so that it can be saved and used on new rows."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from offdiag.arrays import Array, Label
from offdiag.errors import InputError, called, listed, option, quoted, worded
from offdiag.inputs.batch import ONLY_MODEL
from offdiag.inputs.containers import as_list, check_indexes, library_of, named_columns, unwrap
from offdiag.maps import ScoreMap
from offdiag.read.cells import is_missing_number
from offdiag.read.fields import described, one_column, spelt
from offdiag.read.formats.paths import model_files
from offdiag.read.new_scores import applied, refuse_lazy
from offdiag.read.new_scores.matching import Wanted
from offdiag.read.new_scores.tables import Recalibrated, cells_of, in_frame, recalibrated
from offdiag.read.reading import Reading
from offdiag.thresholds.confidences import NO_CLASS, confidence_in

ANSWERED = "answered"
VERSION = 1
# Fewer predictions of a class cannot show that its column is another one.
FEWEST_PREDICTIONS = 5


class UnchangedScores(ScoreMap):
    """Says which scores are expected. It leaves their values alone, since a threshold was chosen on just those."""

    def apply(self, values: Array) -> Array:
        return values


@dataclass(frozen=True)
class HandoffPolicy:
    """The `threshold` of a `Handoff`, and the scores that it is for. `load` reads one, and `apply` uses it."""

    threshold: float
    _scores: UnchangedScores
    _names: tuple[str, ...]
    # Whether a matrix without names has its columns in the order of the classes.
    _in_order: bool
    # Whether some predictions were not the likeliest class, so that the scores alone do not give the confidence.
    _needs_predictions: bool

    def __repr__(self) -> str:
        return f"HandoffPolicy(threshold={self.threshold!r})"

    def apply(self, scores: Any, *, y_pred: Any = None, columns: Any = None, labels: Any = None) -> Any:
        """Whether the model answers each row of new `scores`. `y_pred`, `columns`, `labels`: see `Handoff.apply`."""
        refuse_lazy(scores)
        if files := model_files(scores, [ONLY_MODEL], None):
            with self._routed(files, y_pred, columns, labels, Reading()) as result:
                return result.new[ANSWERED]
        library = library_of(scores)
        if named_columns(scores) is not None:
            table = scores.struct.unnest() if library == "polars" and hasattr(scores, "dtype") else scores
            with self._routed(table, y_pred, columns, labels, Reading()) as result:
                return in_frame(table, result)
        check_indexes({"scores": scores, "y_pred": y_pred})
        wanted = self._wanted(labels, any_order=y_pred is None)
        values = applied(scores, wanted, columns)
        predictions = None if y_pred is None else as_list(unwrap(y_pred, "y_pred"))
        answered = self._answered(np.asarray(values), wanted.order(), predictions)
        if isinstance(values, np.ndarray):
            return answered
        if library == "pandas":
            return type(values)(answered, index=values.index, name=ANSWERED)
        return type(values)(ANSWERED, answered)

    @contextmanager
    def _routed(self, data: Any, y_pred: Any, columns: Any, labels: Any, reading: Reading) -> Iterator[Recalibrated]:
        """The table with all its columns, and one more that says whether each row is answered."""
        classes = self._scores.classes
        with recalibrated(data, self._wanted(labels, any_order=False), columns, reading) as read:
            if any(column.key == ANSWERED for column in read.source.columns):
                raise InputError(f"These rows already have a column {ANSWERED!r}. Rename it or drop it.")
            values = np.column_stack([read.by_class[label] for label in classes or [None]])
            answered = self._answered(values, classes, self._predictions(read, y_pred))
            yield Recalibrated(read.source, (), {ANSWERED: answered}, {})

    def _wanted(self, labels: Any, *, any_order: bool) -> Wanted:
        known = Wanted(self._scores, self._names, self._scores.classes if self._in_order or any_order else None, False)
        return known.in_order_of(labels)

    def _predictions(self, read: Recalibrated, named: Any) -> list[Any] | None:
        if column := one_column(named, read.source.datasets, "y_pred"):
            return cells_of(read.source, column)
        if self._scores.kind == "confidence":
            return None
        found = [each for each in read.source.columns if each.role.role == "pred" and each not in read.old]
        if len(found) > 1:
            raise InputError(
                f"Several columns could be the predictions: {described(tuple(found))}. Choose with {option('y_pred')}."
            )
        return cells_of(read.source, found[0]) if found else None

    def _answered(self, values: Array, classes: tuple[Label, ...], predictions: list[Any] | None) -> Array:
        kind = self._scores.kind
        # The precision in which the threshold was chosen. Half precision would round the threshold itself.
        values = values.astype(np.float32 if values.dtype.kind == "f" and values.itemsize <= 4 else float, copy=False)
        values = values.reshape(len(values)) if len(classes) < 2 else values
        if predictions is None and self._needs_predictions:
            raise InputError(
                "The threshold was chosen for predictions that are not always the likeliest class, so the scores "
                f"alone do not give the confidence. Pass the new predictions with {option('y_pred')}."
            )
        if predictions is not None and len(predictions) != len(values):
            raise InputError(f"y_pred has {len(predictions):,} rows, but the scores have {len(values):,}.")
        places = None if predictions is None or kind == "confidence" else self._places(predictions, classes)
        if places is not None and values.ndim == 2 and not self._needs_predictions:
            _check_column_order(values, places, classes)
        answered: Array = confidence_in(kind, values, places) >= self.threshold
        return answered

    def _places(self, predictions: list[Any], classes: tuple[Label, ...]) -> Array:
        """The column of each predicted class. Beside a lone column, the other class is 1."""
        classes = classes if len(classes) > 1 else (*classes, self._scores.negative)
        exact = {str(label): at for at, label in enumerate(classes) if label is not None}
        rough = {spelt(text): at for text, at in exact.items()}
        texts = list(map(_text_of, predictions))
        place_of = {
            text: exact.get(text, rough.get(spelt(text), NO_CLASS if is_missing_number(text) else None))
            for text in dict.fromkeys(texts)
        }
        if unknown := [text for text, at in place_of.items() if at is None]:
            raise InputError(
                f"The predictions hold {listed(unknown)}, but the threshold was chosen for the classes "
                f"{listed(classes)}. Write each prediction as one of those, or leave it empty to give it a confidence "
                f"of 0. If another column holds the predictions, name it with {called('y_pred')}."
            )
        return np.array([place_of[text] for text in texts], np.intp)

    def _entry(self) -> dict[str, Any]:
        return {
            "version": VERSION,
            "scores": self._scores.to_dict(),
            "names": list(self._names),
            "in_order": self._in_order,
            "needs_predictions": self._needs_predictions,
        }

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """The policy of the `Handoff` that was saved as JSON to `path`. Nothing in the file is run."""
        saved, name = _saved_handoff(path), os.fspath(path)
        policy, threshold = saved["policy"], saved.get("threshold")
        if policy.get("version") != VERSION:
            raise InputError(f"{name} is in version {quoted(policy.get('version'))} of the format. Upgrade offdiag.")
        try:
            scores = UnchangedScores(**vars(ScoreMap.from_dict(policy.get("scores"))))
        except InputError as error:
            raise InputError(f"{name} is damaged: {error}. Choose the threshold again.") from None
        names, in_order, needs_predictions = (policy.get(key) for key in ("names", "in_order", "needs_predictions"))
        sound = {
            "threshold": type(threshold) in (int, float) and 0 <= saved["threshold"] <= 1 + 1e-6,
            "scores": scores.kind != "scores" and scores.task != "multilabel",
            "names": isinstance(names, list) and [type(each) for each in names] == [str] * len(scores.classes),
            "in_order": isinstance(in_order, bool),
            "needs_predictions": isinstance(needs_predictions, bool),
        }
        if unsound := [key for key in sound if not sound[key]]:
            raise InputError(f"{name} is damaged: its {unsound[0]!r} makes no sense. Choose the threshold again.")
        return cls(float(saved["threshold"]), scores, tuple(names), in_order, needs_predictions)


def _check_column_order(values: Array, places: Array, classes: tuple[Label, ...]) -> None:
    """For a model that predicts its likeliest class. If a predicted class never is, its column is another one."""
    rows = np.flatnonzero(places != NO_CLASS)
    is_likeliest = values[rows, places[rows]] == values.max(axis=1)[rows]
    predicted, likeliest = (np.bincount(places[rows], chosen, len(classes)) for chosen in (None, is_likeliest))
    for at in np.flatnonzero((predicted >= FEWEST_PREDICTIONS) & (likeliest == 0)):
        raise InputError(
            f"{quoted(classes[at])} is predicted in {predicted[at]:,} rows, but its column is the largest in none of "
            f"them. So the columns are probably not in the order {listed(classes)}. Give their classes with "
            f"{option('labels')}, or check that the predictions belong to these scores."
        )


def _text_of(prediction: Any) -> str:
    """Empty where the prediction is missing, so that None is not taken for a class called "None"."""
    text = str(prediction)
    return text if isinstance(prediction, str) or text not in ("None", "nan", "<NA>") else ""


def _saved_handoff(path: str | os.PathLike[str]) -> dict[str, Any]:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"A saved hand-off is loaded from a path, but this is {quoted(path)}.")
    name = os.fspath(path)
    remedy = worded("Handoff.save", "`offdiag threshold FILE --goal coverage ... -o handoff.json`") + " writes one."
    try:
        saved = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise InputError(f"{name} is not whole JSON, so it is damaged or no hand-off. {remedy}") from None
    if isinstance(saved, dict) and isinstance(saved.get("policy"), dict):
        return saved
    raise InputError(
        f"{name} is JSON, but not a saved hand-off. {remedy} To use a threshold that makes predictions, "
        f"give its number to {worded('evaluate', 'report')} with {option('threshold')}."
    )
