"""From a result and its features to its weak segments."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from offdiag.arrays import Array, Label
from offdiag.diagnosis.blocks import Blocks
from offdiag.diagnosis.evidence import rows_meeting
from offdiag.diagnosis.features import Condition
from offdiag.diagnosis.losses import Loss
from offdiag.diagnosis.search import Weak, search
from offdiag.diagnosis.values import Values
from offdiag.errors import InputError, called, option, quoted, suggestion
from offdiag.inputs.batch import Batch
from offdiag.inputs.containers import check_indexes, lone_column, named_columns, one_or_several, row_count, unwrap
from offdiag.inputs.masks import stack_shape
from offdiag.intervals.estimate import Estimate
from offdiag.read.fields import NoSuchColumnError, names_in
from offdiag.read.routes import Rereader
from offdiag.results.base import Record
from offdiag.results.report import Report, RowSource
from offdiag.results.rereading import Chunk
from offdiag.results.rows import mistakes_among
from offdiag.results.segments import Search, Segment
from offdiag.tally.sample import Sample

MOST_COLUMNS = 2_000


@dataclass(frozen=True)
class FeatureColumns:
    """The features beside the rows: names in the data that was read, or columns beside arrays."""

    source: RowSource
    # Each column by its name. Beside data, the name stands for the column too.
    columns: Mapping[str, Any]
    left_out: Mapping[str, str]

    @classmethod
    def of(cls, source: RowSource | None, features: Any) -> FeatureColumns:
        if source is None:
            raise InputError("A diagnosis needs each row, and a tally or a matrix holds only counts.")
        if isinstance(source, Rereader):
            names = (
                _named_in(source, features) if features is not None else [x for x, one in source.unused.items() if one]
            )
            nested = {x: "holds lists" for x, one in source.unused.items() if not one and features is None}
            found = cls(source, dict(zip(names, names, strict=True)), nested)
        else:
            found = cls(source, _beside(next(iter(source())), features), {})
        if len(found.columns) > MOST_COLUMNS:
            raise InputError(
                f"There are {len(found.columns):,} columns to search, and the limit is {MOST_COLUMNS:,}. "
                f"Name fewer with {option('features')}."
            )
        return found

    def showing(self, names: Sequence[str], *, with_shown: bool) -> RowSource:
        """The rows with these features; and `with_shown`, with what the user asked to see too."""
        source, columns = self.source, {name: self.columns[name] for name in names}
        if isinstance(source, Rereader):
            shown = _named_in(source, source.request.given.show) if with_shown else []
            return source.showing(list(dict.fromkeys([*shown, *names])))
        return lambda: (
            replace(batch, show=one_or_several(batch.show if with_shown else None, "show") | columns)
            for batch in source()
        )


def _named_in(source: Rereader, names: Any) -> list[str]:
    return source.look_up(names, "features") if names_in(names, "features") else []


def _beside(batch: Batch, features: Any) -> dict[str, Any]:
    if features is None:
        return {name: lone_column(column, "by") for name, column in one_or_several(batch.by).items()}
    if stack_shape(batch):
        raise InputError("features takes a value for each row, and these are masks. Flatten both, and pass cluster=.")
    if isinstance(features, str) or (
        isinstance(features, list)
        and len(features) != row_count(unwrap(batch.truth, "y_true"))
        and all(isinstance(x, str) for x in features)
    ):
        raise InputError(
            f"features is {quoted(features)}. Pass a data frame or a dict of columns; or names, with data=."
        )
    columns = one_or_several(features, "feature")
    if named_columns(features) is None and np.ndim(matrix := unwrap(features, "features")) == 2:
        columns = {
            f"column {at}": column for at, column in enumerate(np.array(matrix, getattr(matrix, "dtype", object)).T)
        }
    check_indexes({"y_true": batch.truth} | {f"features ({name})": column for name, column in columns.items()})
    columns, rows = (
        {name: lone_column(column, name) for name, column in columns.items()},
        row_count(unwrap(batch.truth, "y_true")),
    )
    for name, column in columns.items():
        if row_count(column) != rows:
            raise InputError(
                f"y_true has {rows:,} rows, but features ({name}) has {row_count(column):,}. They must pair up."
            )
    return columns


def weak_segments(report: Report, sample: Sample, features: Any, label: Label) -> tuple[list[Segment], Search]:
    """`sample` is the report's own, or that of its difference from a baseline."""
    loss, found = Loss.of(sample, label), FeatureColumns.of(report._source, features)
    name = loss.name if loss.index is None else f"{loss.name} of {sample.classes.name(loss.index)}"
    counts_errors = loss.metric.needs not in ("log_loss", "brier")
    covered, segments = Search(name, counts_errors, loss.metric.higher_is_better, left_out=found.left_out), []
    if found.columns:
        source = found.showing(list(found.columns), with_shown=False)
        with Blocks(report, sample, source, len(found.columns), loss) as blocks:
            searched = search(blocks)
        covered = replace(
            covered,
            columns=searched.columns,
            left_out={**found.left_out, **searched.left_out},
            segments_tried=searched.segments_tried,
            visible={size: x and loss.as_metric(x) for size, x in searched.visible.items()},
            broadest=_segment(searched.broadest, sample, found, loss) if searched.broadest else None,
        )
        segments = [_segment(weak, sample, found, loss) for weak in searched.found]
    if features is not None and not covered.columns:
        reasons = "; ".join(f"{quoted(name)} {why}" for name, why in list(covered.left_out.items())[:8])
        raise InputError(f"{called('features')} has no column that can be searched{': ' * bool(reasons)}{reasons}.")
    return segments, covered


def _segment(weak: Weak, sample: Sample, features: FeatureColumns, loss: Loss) -> Segment:
    def estimate(value: float, *limits: float) -> Estimate:
        if sample.options.interval is None:
            return Estimate(loss.as_metric(value))
        low, high = sorted(map(loss.as_metric, limits))
        return Estimate(loss.as_metric(value), low, high, "adjusted for the search")

    columns = tuple(dict.fromkeys(condition.column for condition in weak.conditions))
    return Segment(
        " and ".join(condition.text for condition in weak.conditions),
        columns,
        weak.rows,
        estimate(*weak.inside),
        estimate(*weak.rest),
        float(weak.p_value),
        weak.error_share,
        weak.excess_share,
        weak.class_mix if loss.index is None else None,
        partial(_mask, weak.conditions),
        partial(_mistakes, weak.conditions, sample, features.showing(columns, with_shown=True), loss),
    )


def _mask(conditions: Sequence[Condition], frame: Any) -> Array:
    if named_columns(frame) is None and getattr(frame, "ndim", 1) == 2:
        frame = {f"column {at}": column for at, column in enumerate(np.asarray(frame).T)}
    columns = one_or_several(frame, "feature")
    for name in (condition.column for condition in conditions if condition.column not in columns):
        raise NoSuchColumnError(f"The frame has no column {quoted(name)}. {suggestion(name, columns)}")
    names = {condition.column for condition in conditions}
    return rows_meeting(conditions, {name: Values.of(lone_column(columns[name], name), name) for name in names})


def _mistakes(
    conditions: Sequence[Condition], sample: Sample, source: RowSource, loss: Loss, limit: int | None
) -> list[Record]:
    def picked(chunk: Chunk) -> Array:
        losses, bearing = loss.of_rows(sample, chunk)
        harmed = losses > 0 if bearing is None else losses * bearing > 0
        return _mask(conditions, chunk.shown)[chunk.kept] & harmed

    return mistakes_among(sample, source, picked, limit)
