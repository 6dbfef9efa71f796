"""Makes a comparison of a report and a baseline's predictions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from offdiag.arrays import Array, Label
from offdiag.baselines.matching import Match, match
from offdiag.baselines.predictions import Predictions, joined
from offdiag.errors import DifferentRowsError, quoted
from offdiag.inputs.batch import ONLY_MODEL, Batch, Outputs
from offdiag.inputs.containers import as_numbers, lone_column, one_or_several
from offdiag.inputs.masks import by_pixel, numbered
from offdiag.inputs.options import Options
from offdiag.inputs.spelling import natural_key
from offdiag.inputs.unknown_cells import EMPTY_CELL
from offdiag.results.comparison import Comparison
from offdiag.results.report import Report
from offdiag.results.verdict import Overlap
from offdiag.tally.counting import count
from offdiag.tally.masks import with_channel_classes, with_images

BASELINE, CURRENT = "baseline", "current"


def with_baseline(
    report: Report,
    current: Predictions,
    baseline: Predictions,
    names: Sequence[str] = (BASELINE, CURRENT),
    unread: int = 0,
) -> tuple[Comparison, Overlap | None]:
    """The comparison on the shared rows, and what that leaves out, if anything. `unread` is as in `match`.

    Both models are judged with the report's options, weights, slices and clusters.
    """
    found = match(baseline, current, report.labels, unread)
    assert found.current.places is not None
    order = found.current.places.argsort()
    sides = dict(zip(names, (found.baseline.take(order), found.current.take(order)), strict=True))
    options, own = _for_these_rows(_options(report, found.baseline), report, found), report._sample.state
    state = count(_batch(report, sides), options, streaming=False)
    if report._sample.layout.image_key and report._source:
        masks = numbered(next(iter(report._source()))).masks
        state = with_channel_classes(with_images(state, masks), masks)
    state = replace(state, orders=own.orders, slice_orders=own.slice_orders, dropped=own.dropped, ids=None)
    comparison = Comparison(
        state, options, notes=report._given_notes, origin=report.origin, source=lambda: [_in_place(report, sides)]
    )
    left_out = found.added, found.removed, found.relabelled
    return comparison, Overlap(len(order), *left_out, report) if any(left_out) else None


def alone(model: Predictions, options: Options, *, marked: bool) -> Report:
    """A baseline's report on its own rows. Their weights were not saved."""
    multilabel = isinstance(model.truth[0], list)
    positive = model.columns[0] if len(model.columns) == 1 else options.positive
    options = replace(options, threshold=None, positive=positive, task="multilabel" if multilabel else options.task)
    options = replace(options, ignore=(EMPTY_CELL,) if model.unknown else ()) if multilabel else options
    batch = Batch(_truth(model, options.labels, multilabel), {ONLY_MODEL: _outputs(model, multilabel)}, marked=marked)
    return Report(count(batch, options, streaming=False), options)


def _batch(report: Report, sides: Mapping[str, Predictions]) -> Batch:
    *_, current = sides.values()
    multilabel = report.task == "multilabel"
    models = {name: _outputs(side, multilabel) for name, side in sides.items()}
    context = _context(report, current.places) | {"id": current.ids, "show": dict(current.shown) or None}
    return Batch(_truth(current, report.labels, multilabel), models, marked=report._sample.layout.marked, **context)


def _in_place(report: Report, sides: Mapping[str, Predictions]) -> Batch:
    """The batch with each row where it stands in the input. Copies that count for nothing fill the gaps."""
    *_, current = sides.values()
    assert current.places is not None
    positions = np.arange(current.places[-1] + 1)
    nearest = current.places.searchsorted(positions)
    batch = _batch(report, {name: side.take(nearest) for name, side in sides.items()})
    return replace(batch, counts=(current.places[nearest] == positions) * (1 if batch.counts is None else batch.counts))


def _context(report: Report, places: Array | None) -> dict[str, Any]:
    """The weights, clusters and slices of the rows at `places`, which both models share."""
    layout, context = report._sample.layout, dict[str, Any]()
    assert report._source is not None
    batches = [replace(by_pixel(numbered(batch)), truth=None, models={}) for batch in report._source()]
    for name in ("sample_weight", "counts"):
        if getattr(batches[0], name) is not None:
            parts = [as_numbers(lone_column(getattr(batch, name), name), name) for batch in batches]
            context[name] = np.concatenate(parts)[places]
    if layout.clustered:
        context["cluster"] = joined([batch.cluster for batch in batches], "cluster")[places]
        context["by_image"] = batches[0].by_image
    if layout.by:
        columns = zip(*(one_or_several(batch.by).values() for batch in batches), strict=True)
        context["by"] = {name: joined(parts, "by")[places] for name, parts in zip(layout.by, columns, strict=True)}
    return context


def _truth(model: Predictions, labels: Sequence[Label] | None, multilabel: bool) -> Any:
    if not model.unknown:
        return _column(model.truth, multilabel)
    named = chain(model.columns, *model.truth, *model.unknown, *model.pred or ())
    return model.truth_matrix(labels or sorted(set(named), key=natural_key))


def _column(labels: list[Any], multilabel: bool) -> list[Any]:
    # Lists of 0 and 1 could be read as an indicator matrix; sets never are.
    return list(map(set, labels)) if multilabel else labels


def _outputs(model: Predictions, multilabel: bool) -> Outputs:
    scores: Any = model.scores
    if scores is not None and scores.ndim == 2:
        scores = dict(zip(model.columns, scores.T, strict=True))
    return Outputs(model.pred and _column(model.pred, multilabel), scores, model.kind)


def _for_these_rows(options: Options, report: Report, found: Match) -> Options:
    """The options suit the current rows. The shared ones may lack a class, and the baseline may give other answers."""
    sides, multilabel = (found.baseline, found.current), report.task == "multilabel"
    columns = [column for side in sides for column in (side.truth, side.pred or ())]
    given = set(chain.from_iterable(chain(*columns) if multilabel else columns))
    if None in given:
        # An answer that counted as a miss, for being missing or no class, is held as None.
        options = replace(options, missing="wrong")
    if options.labels:
        strays = given.difference(options.labels, options.ignore, [None])
        return replace(options, unknown="wrong") if strays and not multilabel else options
    absent = set(report.labels).difference(given, *(side.columns for side in sides))
    names = dict(options.names or ())
    spellings = absent | {names[label] for label in absent if label in names}
    return replace(
        options,
        exclude=tuple(label for label in options.exclude if label not in spellings),
        names=tuple(pair for pair in names.items() if pair[0] not in absent) or None,
    )


def _options(report: Report, baseline: Predictions) -> Options:
    options, positive = report._sample.options, report._sample.classes.positive_label
    if report.task == "multilabel":
        marks = () if report._analysis.cells.unknown is None else (EMPTY_CELL,)
        return replace(options, threshold=None, task="multilabel", ignore=marks)
    if len(baseline.columns) == 1:
        if positive not in (None, baseline.columns[0]):
            raise DifferentRowsError(
                f"The positive class has changed, from {quoted(baseline.columns[0])} to {quoted(positive)}."
            )
        positive = baseline.columns[0]
    elif len(report._sample.layout.models[report._sample.models[0]].columns) != 1:
        positive = options.positive
    return replace(options, threshold=None, positive=positive)
