"""From a result and its features to its weak segments."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from offdiag.arrays import Array, Label
from offdiag.diagnosis.blocks import Blocks
from offdiag.diagnosis.columns import FeatureColumns, columns_in
from offdiag.diagnosis.evidence import rows_meeting
from offdiag.diagnosis.features import Condition
from offdiag.diagnosis.losses import Loss
from offdiag.diagnosis.search import Searched, Weak, search
from offdiag.diagnosis.values import Values
from offdiag.errors import InputError, called, listed, quoted, suggestion
from offdiag.inputs.containers import lone_column
from offdiag.intervals.estimate import Estimate
from offdiag.read.fields import NoSuchColumnError
from offdiag.results.base import Record
from offdiag.results.report import Report, RowSource
from offdiag.results.rereading import Chunk
from offdiag.results.rows import mistakes_among
from offdiag.results.segments import Search, Segment
from offdiag.tally.sample import Sample


def weak_segments(report: Report, sample: Sample, features: Any, label: Label) -> tuple[list[Segment], Search]:
    """`sample` is the report's own, or that of its difference from a baseline."""
    loss, found = Loss.of(sample, label), FeatureColumns.of(report._source, features)
    searched = Searched([], {}, 0, [], {})
    if found.columns:
        source = found.showing(list(found.columns), with_shown=False)
        with Blocks(report, sample, source, len(found.columns), loss) as blocks:
            searched = search(blocks)
    left_out = {**found.left_out, **searched.left_out}
    if features is not None and not searched.columns:
        reasons = "; ".join(f"{quoted(name)} {why}" for name, why in list(left_out.items())[:8])
        because = f": {reasons}" if reasons else ""
        raise InputError(f"{called('features')} has no column that can be searched{because}.")
    covered = Search(
        metric=loss.name if loss.index is None else f"{loss.name} of {sample.classes.name(loss.index)}",
        counts_errors=loss.metric.needs not in ("log_loss", "brier"),
        higher_is_better=loss.metric.higher_is_better,
        columns=searched.columns,
        left_out=left_out,
        segments_tried=searched.segments_tried,
        visible={size: None if seen is None else loss.as_metric(seen) for size, seen in searched.visible.items()},
        broadest=_segment(searched.broadest, sample, found, loss) if searched.broadest else None,
    )
    return [_segment(weak, sample, found, loss) for weak in searched.found], covered


def _segment(weak: Weak, sample: Sample, features: FeatureColumns, loss: Loss) -> Segment:
    def estimate(value: float, *limits: float) -> Estimate:
        if sample.options.interval is None:
            return Estimate(loss.as_metric(value))
        low, high = sorted(map(loss.as_metric, limits))
        return Estimate(loss.as_metric(value), low, high, "adjusted for the search")

    columns = tuple(dict.fromkeys(condition.column for condition in weak.conditions))
    return Segment(
        text=" and ".join(condition.text for condition in weak.conditions),
        columns=columns,
        n=weak.rows,
        estimate=estimate(*weak.inside),
        rest=estimate(*weak.rest),
        p_value=float(weak.p_value),
        error_share=weak.error_share,
        excess_share=weak.excess_share,
        class_mix=weak.class_mix if loss.index is None else None,
        _mask=partial(_mask, weak.conditions),
        _rows=partial(_mistakes, weak.conditions, sample, features.showing(columns, with_shown=True), loss),
    )


def _mask(conditions: Sequence[Condition], frame: Any) -> Array:
    columns, values = columns_in(frame), {}
    for name in dict.fromkeys(condition.column for condition in conditions):
        if name not in columns:
            raise NoSuchColumnError(f"The frame has no column {quoted(name)}. {suggestion(name, columns)}")
        values[name] = Values.of(lone_column(columns[name], name), name)
    if len(set(map(len, values.values()))) > 1:
        raise InputError(f"The columns {listed(values)} are not equally long.")
    return rows_meeting(conditions, values)


def _mistakes(
    conditions: Sequence[Condition], sample: Sample, source: RowSource, loss: Loss, limit: int | None
) -> list[Record]:
    def picked(chunk: Chunk) -> Array:
        losses, bearing = loss.of_rows(sample, chunk)
        harmed = losses > 0 if bearing is None else losses * bearing > 0
        return _mask(conditions, chunk.shown)[chunk.kept] & harmed

    return mistakes_among(sample, source, picked, limit)
