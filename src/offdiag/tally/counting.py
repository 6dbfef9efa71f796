"""Reduces one batch to a state."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import numpy as np

from offdiag.arrays import Array, for_kernel, run_starts
from offdiag.errors import InputError, called
from offdiag.inputs.batch import Batch, Outputs
from offdiag.inputs.coding import encode_integers, positions, vocabulary
from offdiag.inputs.label_sets import LabelSets
from offdiag.inputs.layout import Layout, ModelLayout, model_of, of_model
from offdiag.inputs.options import Options
from offdiag.inputs.rows import GROUPS, Rows, label_columns, read_rows
from offdiag.inputs.scores import default_positive
from offdiag.kernels import kernel
from offdiag.tally.binning import binned
from offdiag.tally.joint import compacted, joint_groups, joint_name
from offdiag.tally.pairs import WORTH_A_KERNEL, count_pairs
from offdiag.tally.reduction import distinct_rows, plain_integers
from offdiag.tally.scored import Scored, binned_facets
from offdiag.tally.state import ROWS, State, check_exact_size
from offdiag.tally.table import Table, distinct_sets


def count(batch: Batch, options: Options, *, streaming: bool) -> State:
    """`streaming` says that more batches may follow, so that nothing may be guessed from this one."""
    if options.task == "spans":
        from offdiag.tally.span_counting import count_spans

        return count_spans(batch, options, count, streaming=streaming)
    if options.bins is None:
        for outputs in batch.models.values():
            check_exact_size(int(np.prod(getattr(outputs.scores, "shape", 0))) if outputs.kind else 0)
    if (columns := _integer_columns(batch, options, streaming=streaming)) is not None:
        name, pairs = next(iter(batch.models)), count_pairs(*columns)
        needs_reading = options.labels or options.ignore or options.bins or options.task == "multilabel"
        if not needs_reading and options.threshold is None and (pairs or len(columns[0]) < WORTH_A_KERNEL):
            return _plain_state(name, *(pairs or columns))
        if pairs:
            batch = Batch(pairs[0], {name: Outputs(pairs[1])}, counts=pairs[2], distinct=True)
    # After a fault the rows are read as they came, so that the message is about the first one and names its row.
    with suppress(InputError):
        if reduced := distinct_rows(batch, options, streaming=streaming):
            return _count_rows(reduced, options, streaming=streaming)
    return _count_rows(batch, options, streaming=streaming)


def _count_rows(batch: Batch, options: Options, *, streaming: bool) -> State:
    rows = read_rows(batch, options, streaming=streaming)
    state = State(
        rows.layout, rows.vocab, ids=rows.ids, dropped=rows.dropped, orders=rows.orders, assumptions=rows.assumptions
    )
    if rows.layout is None:
        return state
    keys, sets = dict(rows.keys), None
    if rows.sets is not None:
        numbers, sets = distinct_sets(rows.sets)
        keys |= {name: numbers[codes] for name, codes in keys.items() if name == "truth" or model_of(name) is not None}
    tables = {}
    for pair in _pairs(rows.layout):
        cells = _cells_of(pair, keys, rows)
        tables[of_model("cells", pair[-1])] = cells if batch.distinct and len(batch.models) <= 2 else cells.grouped()
    if rows.scores and options.bins is None:
        tables[ROWS] = Table(keys, {**rows.amounts, **rows.scores})
    else:
        # Exact scores need none of these, as their table already holds every model's answers.
        for group in joint_groups(rows.layout):
            tables[joint_name("cells", group)] = _cells_of(group, keys, rows).grouped()
        if rows.scores:
            tables |= _binned_tables(rows, rows.layout, options)
    state = replace(state, tables=compacted(tables), sets=sets, slice_orders=rows.slice_orders)
    check_exact_size(state.exact_scores)
    return state


def _pairs(layout: Layout) -> list[tuple[int, ...]]:
    """The models that share a table: the first with each later one, or the only one."""
    return [(0, model) for model in range(1, len(layout.models))] or [(0,)]


def _cells_of(models: tuple[int, ...], keys: dict[str, Array], rows: Rows) -> Table:
    return Table({name: codes for name, codes in keys.items() if model_of(name) in (None, *models)}, rows.amounts)


def _integer_columns(batch: Batch, options: Options, *, streaming: bool) -> tuple[Array, Array] | None:
    """The truth and the predictions, if they are two plain integer columns and the batch holds nothing else."""
    outputs, *others = batch.models.values()
    extras = (outputs.scores, batch.sample_weight, batch.counts, batch.by, *(getattr(batch, key) for key in GROUPS))
    if others or batch.marked or any(extra is not None for extra in extras):
        return None
    if not (hasattr(batch.truth, "__array__") and hasattr(outputs.pred, "__array__")):
        return None
    truth, pred = map(plain_integers, label_columns(batch, options, streaming=streaming).values())
    if truth is None or pred is None or not 0 < len(truth) == len(pred):
        return None
    return (truth, pred) if np.promote_types(truth.dtype, pred.dtype).kind in "iub" else None


def _plain_state(name: str, truth: Array, pred: Array, counts: Array | None = None) -> State:
    """The state of integer labels that no option checks or drops. With `counts`, their pairs are distinct."""
    signed = counts is None and truth.dtype.kind == pred.dtype.kind == "i"
    if signed and (pairs := kernel.narrow_pairs(for_kernel(truth), for_kernel(pred))):
        classes, truth, pred, counts = pairs
    elif counts is not None and _are_their_own_codes(truth, pred):
        classes = np.arange(truth[-1] + 1)
    else:
        coded = encode_integers(np.concatenate([truth, pred]))
        classes, truth, pred = coded.values, coded.codes[: len(truth)], coded.codes[len(truth) :]
    keys = {"truth": truth, of_model("pred", 0): pred}
    cells = Table(keys, {}).grouped() if counts is None else Table(keys, {"count": counts})
    return State(Layout((ModelLayout(name),)), {"class": classes}, {of_model("cells", 0): cells})


def _are_their_own_codes(truth: Array, pred: Array) -> bool:
    """Whether the truth runs through 0, 1, 2... in order, and every prediction is one of those."""
    if truth.dtype != np.int64 or truth[0] != 0 or pred.view(np.uint64).max() > truth[-1]:
        return False
    return np.array_equal(truth[run_starts(truth)], np.arange(min(truth[-1] + 1, len(truth))))


def scored_rows(
    layout: Layout, model: int, classes: Array, table: Table, sets: LabelSets | None, options: Options
) -> Scored:
    """One model's scores beside the truth, from a table of rows whose codes index `classes`."""
    own, truth = layout.models[model], table.keys["truth"]
    assert own.kind is not None
    values = table.values[of_model("scores", model)]
    if own.kind == "confidence":
        return Scored(own.kind, values, truth == table.keys[of_model("pred", model)])
    codes = positions(vocabulary(own.columns, "labels"), classes)
    if values.ndim == 1:
        return Scored(own.kind, values, truth == int(codes[0]))
    # -1 is a class without a column.
    column_of = np.full(len(classes), -1 if sets is None else 0, np.int32)
    column_of[codes] = np.arange(len(codes))
    if sets is not None:
        return Scored(own.kind, values, sets.take(truth).recoded(column_of))
    positive = default_positive(own.columns) if options.positive is None else options.positive
    binary = len(codes) == 2 and positive in own.columns and options.task != "multiclass"
    return Scored(own.kind, values, column_of[truth], own.columns.index(positive) if binary else None, compete=True)


def _binned_tables(rows: Rows, layout: Layout, options: Options) -> dict[str, Table]:
    assert options.bins is not None
    first = layout.models[0]
    if any(model.kind is None or model.columns != first.columns for model in layout.models):
        raise InputError(f"With {called('bins')}, every model needs scores of the same shape, for the same classes.")
    table = Table(rows.keys, {**rows.amounts, **rows.scores})
    scored = [
        scored_rows(layout, at, rows.vocab["class"], table, rows.sets, options) for at in range(len(layout.models))
    ]
    base = Table({name: codes for name, codes in rows.keys.items() if name in layout.group_keys}, rows.amounts)
    tables = {}
    for pair in _pairs(layout):
        facets = {model: binned_facets(layout, model) for model in pair}
        for facet in dict.fromkeys(facets[pair[0]] + facets[pair[-1]]):
            able = {model: scored[model] for model in pair if facet in facets[model]}
            tables[of_model(facet, pair[-1])] = binned(facet, base, able, options.bins)
    for group in joint_groups(layout):
        facets = {model: binned_facets(layout, model) for model in group}
        for facet in dict.fromkeys(facet for own in facets.values() for facet in own):
            able = {model: scored[model] for model in group if facet in facets[model]}
            if len(able) > 1:
                tables[joint_name(facet, group)] = binned(facet, base, able, options.bins)
    return tables
