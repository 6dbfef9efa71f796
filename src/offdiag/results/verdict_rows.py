"""Reads the first rows behind each rule that a verdict fails."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError
from offdiag.inputs.layout import slice_key
from offdiag.results.base import Record
from offdiag.results.comparison import Comparison, Difference
from offdiag.results.decisions import Decisions, decisions_of
from offdiag.results.report import Report
from offdiag.results.rereading import Chunk
from offdiag.results.rows import rows_of_each
from offdiag.results.slices import slice_name, slice_values
from offdiag.results.span_rows import Sentences, span_lists
from offdiag.results.verdict import Focus, Listing, Verdict
from offdiag.tally.sample import Sample

ROWS_LISTED = 5


def listings_of(verdict: Verdict, wanted: Mapping[str, Focus]) -> dict[str, Listing]:
    """By rule. A model's rows are read once for its broken rows, and once for its mistakes."""
    together: dict[tuple[str, bool], list[Focus]] = defaultdict(list)
    for focus in dict.fromkeys(wanted.values()):
        together[focus.model, focus.broken].append(focus)
    found: dict[Focus, Listing] = {}
    for (model, broken), group in together.items():
        result = verdict.overlap.report if verdict.overlap and not broken else verdict.result
        measured: Report | Difference = result if isinstance(result, Report) else result[model].report
        if broken and isinstance(result, Comparison):
            measured = result[model]
        named = not isinstance(result, Report) and len(result.differences) > 1
        found |= _listings(measured, group, named)
    return {rule: found[focus] for rule, focus in wanted.items() if focus in found}


def _listings(measured: Report | Difference, group: Sequence[Focus], named: bool) -> dict[Focus, Listing]:
    sample = measured._sample
    source = (measured if isinstance(measured, Report) else measured.report)._source
    # The number of a pixel tells a reader nothing.
    if source is None or getattr(source, "only_on_request", False) or sample.layout.image_key:
        return {}
    titles = [_title(focus, sample, named) for focus in group]
    totals = np.zeros(len(group), np.int64)

    def pick(chunk: Chunk, made: Decisions) -> Array:
        picked = np.array([_behind(focus, sample, chunk, made) for focus in group])
        counts = chunk.amounts.get("count")
        for at, own in enumerate(picked):
            # A row with several wrong labels counts once.
            rows = np.bincount(made.row[own], minlength=len(chunk.kept)) > 0
            totals[at] += rows.sum() if counts is None else counts[rows].sum()
        return picked

    def pick_spans(found: Sentences) -> list[Array]:
        return [_spans_behind(focus, sample, found).nonzero()[0] for focus in group]

    try:
        if sample.layout.spans:
            lists, totals[:] = span_lists(sample, source, sample.models[-1], pick_spans, ROWS_LISTED)
        else:
            lists = rows_of_each(sample, source, pick, len(group), ROWS_LISTED, slices=any(x.place for x in group))
    except InputError as error:
        # The verdict rests on the counts, and stands without the rows.
        return {focus: Listing(title, problem=str(error)) for focus, title in zip(group, titles, strict=True)}
    return {
        focus: Listing(title, int(total), tuple(_disclosed(record, sample) for record in records))
        for focus, title, total, records in zip(group, titles, totals, lists, strict=True)
        if records
    }


def _behind(focus: Focus, sample: Sample, chunk: Chunk, made: Decisions) -> Array:
    picked = _mistakes(focus, made)
    if focus.broken:
        before = decisions_of(chunk.truth, chunk.preds[sample.models[0]])
        # A row with several labels can be broken for one of them, whatever became of the others.
        erred = _mistakes(focus, before) if sample.task.decides_each_label else before.wrong
        picked &= ~np.isin(made.row, before.row[erred])
    for at, value in enumerate(slice_values(focus.place[0]) if focus.place else ()):
        values = [*chunk.rows.vocab[slice_key(at)].tolist(), None]
        picked &= np.array([each == value for each in values])[chunk.rows.keys[slice_key(at)][made.row]]
    return picked


def _spans_behind(focus: Focus, sample: Sample, found: Sentences) -> Array:
    model, at = sample.models[-1], focus.at
    picked = found.newly_wrong(model, sample.models[0], at) if focus.broken else found.wrong(model, at)
    if at is not None and focus.errors != "either":
        pairs = found.pairs[model]
        picked &= (pairs.true_type if focus.errors == "missed" else pairs.pred_type) == at
    return picked & found.in_slice(model, slice_values(focus.place[0])) if focus.place else picked


def _mistakes(focus: Focus, made: Decisions) -> Array:
    if focus.at is None:
        return made.wrong
    missed, given = made.true == focus.at, made.pred == focus.at
    return made.wrong & {"missed": missed, "wrongly given": given, "either": missed | given}[focus.errors]  # type: ignore[no-any-return]


def _title(focus: Focus, sample: Sample, named: bool) -> str:
    broken = "Mistakes in the broken sentences" if sample.layout.spans else "Broken rows"
    title = (broken if focus.broken else "Mistakes") + f" of {focus.model}" * named
    if focus.at is not None:
        how = "missed or wrongly given" if focus.errors == "either" else focus.errors
        title += f" where {sample.task.noun} {sample.classes.name(focus.at)} is {how}"
    title += ", over all the runs" * sample.layout.has_runs
    return f"{title}, in slice {slice_name(focus.place[0])}" if focus.place else title


def _disclosed(record: Record, sample: Sample) -> Record:
    """A verdict goes into logs and comments, so an id that was only guessed stays out."""
    # JSON has no infinity.
    shown = {key: str(x) if isinstance(x, float) and math.isinf(x) else x for key, x in record.items()}
    if "id" not in shown:
        return shown
    if sample.layout.identified:
        return {key: x for key, x in shown.items() if key != "row"}
    # Files that are paired by id are read in the order of the first.
    row = "baseline_row" if len(sample.layout.models) > 1 else "row"
    return {row if key == "row" else key: x for key, x in shown.items() if key != "id"}
