"""Takes a report's predictions out row by row, and sets them against a baseline's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from offdiag.arrays import Array, Label, object_array
from offdiag.errors import InputError, listed, quoted
from offdiag.inputs.batch import Batch, Outputs
from offdiag.inputs.coding import encode
from offdiag.inputs.containers import as_numbers, lone_column, one_or_several
from offdiag.inputs.label_sets import LabelSets
from offdiag.inputs.masks import by_image, by_pixel
from offdiag.inputs.options import Options
from offdiag.pytest_plugin.baselines import UPDATE, Predictions
from offdiag.read.fields import spelt
from offdiag.results.comparison import Comparison
from offdiag.results.report import Report
from offdiag.results.rereading import Answers, reread
from offdiag.tally.counting import count

BASELINE, CURRENT = "baseline", "current"


def predictions_of(report: Report) -> Predictions:
    """Predictions that follow from scores are spelt out, so that a change of threshold counts as a change."""
    if report._source is None or getattr(report._source, "only_on_request", False):
        raise InputError(
            "A baseline needs each row's prediction. This report holds only counts, as that of a tally, a slice or a "
            "cluster does. Pass the predictions themselves."
        )
    sample, (model,) = report._sample, report._sample.models
    own, labels = sample.layout.models[model], sample.classes.labels
    chunks = list(reread(sample, report._source))
    predicts = own.predictions != "absent"
    found = Predictions(
        truth=[label for chunk in chunks for label in _listed(chunk.truth, labels)],
        pred=[label for chunk in chunks for label in _listed(chunk.preds[model], labels)] if predicts else None,
        kind=own.kind,
        columns=own.columns,
        scores=own.kind and np.concatenate([chunk.scores[model] for chunk in chunks]),
        places=np.concatenate([chunk.start + chunk.kept for chunk in chunks]),
    )
    if chunks[0].ids is None:
        return found
    ids = _labels([chunk.ids for chunk in chunks], "id")
    starts = np.cumsum([0, *(len(chunk.ids) for chunk in chunks)])
    ids = ids[np.concatenate([start + chunk.kept for start, chunk in zip(starts, chunks, strict=False)])]
    return replace(found, ids=ids.tolist()).take(ids.argsort())


def with_baseline(report: Report, current: Predictions, baseline: Predictions) -> Comparison:
    """Both models are judged with the report's options, weights, slices and clusters."""
    baseline = _in_current_types(baseline, current, report.labels)
    _require_same_rows(baseline, current)
    multilabel = report.task == "multilabel"
    models = {BASELINE: _outputs(baseline, multilabel), CURRENT: _outputs(current, multilabel)}
    batch = Batch(_column(current.truth, multilabel), models, **_context(report, current.places))
    options = _options(report, baseline)
    state = replace(count(batch, options, streaming=False), orders=report._sample.state.orders)
    return Comparison(replace(state, dropped=report._sample.state.dropped), options, origin=report.origin)


def _in_current_types(baseline: Predictions, current: Predictions, labels: Sequence[Label]) -> Predictions:
    """The same test set may hold 7 in one file and "7" in another, as an id or as a label."""
    if baseline.ids and current.ids and type(baseline.ids[0]) is not type(current.ids[0]):
        places = {spelt(str(id)): at for at, id in enumerate(current.ids)}
        found = [places.get(spelt(str(id)), -1) for id in baseline.ids]
        if sorted(found) == list(range(len(current.ids))):
            baseline = replace(baseline.take(np.argsort(found)), ids=current.ids)
    by_text = {spelt(str(label)): label for label in labels}
    if baseline.truth == current.truth or len(by_text) < len(labels):
        return baseline

    def retyped(label: Any) -> Any:
        if isinstance(label, list):
            return sorted(map(retyped, label), key=lambda each: (isinstance(each, str), each))
        unknown = str(label) if isinstance(labels[0], str) else label
        return None if label is None else by_text.get(spelt(str(label)), unknown)

    truth, pred = list(map(retyped, baseline.truth)), baseline.pred and list(map(retyped, baseline.pred))
    return replace(baseline, truth=truth, pred=pred, columns=tuple(map(retyped, baseline.columns)))


def _listed(answers: Answers, labels: Array) -> list[Any]:
    if not isinstance(answers, LabelSets):
        return list(labels.take(answers, mode="clip").tolist())
    members = labels.take(answers.members, mode="clip").tolist()
    return [sorted(members[start:end]) for start, end in pairwise(answers.offsets.tolist())]


def _labels(parts: Sequence[Any], what: str) -> Array:
    """Parts of a column, joined as plain values with None for the missing."""
    coded = [encode(lone_column(part, what), what) for part in parts]
    return np.concatenate([object_array([*part.values.tolist(), None])[part.codes] for part in coded])


def _context(report: Report, places: Array | None) -> dict[str, Any]:
    """The weights, clusters and slices of the rows at `places`, which both models share."""
    layout, context = report._sample.layout, dict[str, Any]()
    assert report._source is not None
    batches = [replace(by_pixel(by_image(batch)), truth=None, models={}) for batch in report._source()]
    for name in ("sample_weight", "counts"):
        if getattr(batches[0], name) is not None:
            parts = [as_numbers(lone_column(getattr(batch, name), name), name) for batch in batches]
            context[name] = np.concatenate(parts)[places]
    if layout.clustered:
        context["cluster"] = _labels([batch.cluster for batch in batches], "cluster")[places]
        context["by_image"] = layout.by_image
    if layout.by:
        columns = zip(*(one_or_several(batch.by).values() for batch in batches), strict=True)
        context["by"] = {name: _labels(parts, "by")[places] for name, parts in zip(layout.by, columns, strict=True)}
    return context


def _column(labels: list[Any], multilabel: bool) -> list[Any]:
    # Lists of 0 and 1 could be read as an indicator matrix; sets never are.
    return list(map(set, labels)) if multilabel else labels


def _outputs(model: Predictions, multilabel: bool) -> Outputs:
    scores: Any = model.scores
    if scores is not None and scores.ndim == 2:
        scores = dict(zip(model.columns, scores.T, strict=True))
    return Outputs(model.pred and _column(model.pred, multilabel), scores, model.kind)


def _options(report: Report, baseline: Predictions) -> Options:
    options, positive = report._sample.options, report._sample.classes.positive_label
    if report.task == "multilabel":
        return replace(options, threshold=None, task="multilabel")
    if len(baseline.columns) == 1:
        if positive not in (None, baseline.columns[0]):
            raise InputError(
                f"The positive class has changed, from {quoted(baseline.columns[0])} to {quoted(positive)}. {UPDATE}"
            )
        positive = baseline.columns[0]
    elif len(report._sample.layout.models[report._sample.models[0]].columns) != 1:
        positive = options.positive
    return replace(options, threshold=None, positive=positive)


def _require_same_rows(old: Predictions, new: Predictions) -> None:
    if (old.ids is None) != (new.ids is None):
        change = f"Only the {'baseline has' if old.ids else 'current rows have'} ids"
    elif old.ids and new.ids and old.ids != new.ids:
        before, now = set(old.ids), set(new.ids)
        gone, added = [x for x in old.ids if x not in now], [x for x in new.ids if x not in before]
        change = f"Ids gone: {listed(gone) or 'none'}. Ids added: {listed(added) or 'none'}"
    elif len(old.truth) != len(new.truth):
        change = f"The baseline has {len(old.truth):,} rows, and now {len(new.truth):,} count"
    elif old.truth != new.truth:
        at = next(at for at, (before, now) in enumerate(zip(old.truth, new.truth, strict=True)) if before != now)
        assert new.places is not None
        row = f"id {quoted(new.ids[at])}" if new.ids else f"row {new.places[at]}"
        change = f"The true label of {row} was {quoted(old.truth[at])}, and is {quoted(new.truth[at])}"
        change += "" if new.ids else ". If only the order of the rows varies, pass id="
    else:
        return
    raise InputError(f"The test set has changed, so the rows cannot be paired. {change}. {UPDATE}")
