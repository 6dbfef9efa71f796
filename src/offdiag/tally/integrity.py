"""Checks that a state read from a file is one that counting could have made."""

from __future__ import annotations

import numpy as np

from offdiag.arrays import Array
from offdiag.inputs.batch import SCORE_KINDS
from offdiag.inputs.coding import MISSING, NEGATIVE, vocabulary
from offdiag.inputs.label_sets import LabelSets
from offdiag.inputs.layout import Layout, of_model
from offdiag.inputs.options import Options
from offdiag.tally.binning import CALIBRATION_BINS, edges_for
from offdiag.tally.joint import PREFIX, joint_groups, joint_name
from offdiag.tally.scored import binned_facets
from offdiag.tally.span_sets import SpanSets
from offdiag.tally.state import ROWS, State, vocabulary_of
from offdiag.tally.table import Table

# The keys that one model needs, by the name of the table.
Needed = dict[str, set[str]]


def _require(condition: object) -> None:
    if not condition:
        raise ValueError("the state is not consistent")


def _within(codes: Array, low: int, high: int) -> bool:
    return codes.dtype.kind in "ib" and codes.ndim == 1 and codes.min() >= low and codes.max() < high


def _is_vocabulary(values: Array) -> bool:
    kinds = set(map(type, values)) if values.dtype == object else {int} if values.dtype.kind in "ib" else {None}
    return values.ndim == 1 and kinds <= {int, float, str, bool} and bool((values[1:] > values[:-1]).all())


def check_state(state: State, options: Options) -> None:
    """Raises ValueError, or the error that a wrong type leads to."""
    _require(all(map(_is_vocabulary, [*state.vocab.values(), *([] if state.ids is None else [state.ids])])))
    _require(state.dropped.keys() <= {"missing", "ignored", "weightless", "unknown"})
    layout = state.layout
    if layout is None:
        _require(not state.tables)
        return
    groups = layout.group_keys
    _require(layout.models and set(state.vocab) == {"class", *groups})
    _require(
        (layout.multilabel or layout.spans) == (state.sets is not None) and layout.spans == (options.task == "spans")
    )
    _require(all(isinstance(name, str) for name in [*layout.by, *(model.name for model in layout.models)]))
    _require(layout.clustered or not layout.numbers_its_clusters)
    classes = set(state.vocab["class"].tolist())
    _require(all(set(order) <= classes for order in state.orders))
    _require(all(at in range(len(layout.by)) and isinstance(order, tuple) for at, order in state.slice_orders))
    if state.sets is not None:
        _check_sets(state.sets, len(classes))
        _require(layout.spans or (state.sets.unknown is not None) == bool(options.ignore))
    needed = [_check_model(state, layout, at, groups, options) for at in range(len(layout.models))]
    _check_joint_tables(state, layout, needed, options)
    _require(all(name == ROWS or len(table) for name, table in state.tables.items()))


def _check_sets(sets: LabelSets, classes: int) -> None:
    offsets, members = sets.offsets, sets.members
    _require(_within(offsets, 0, len(members) + 1) and offsets[0] == 0 and offsets[-1] == len(members))
    _require((sets.sizes >= 0).all() and (not len(members) or _within(members, 0, 2**31)))
    held = sets.types() if isinstance(sets, SpanSets) else members
    _require(not len(held) or _within(held, 0, classes))
    if sets.unknown is not None:
        _check_sets(sets.unknown, classes)
        _require(len(sets.unknown) == len(sets) and not np.isin(sets.pairs(), sets.unknown.pairs()).any())


def _check_model(state: State, layout: Layout, at: int, groups: list[str], options: Options) -> Needed:
    model, classes = layout.models[at], set(state.vocab["class"].tolist())
    _require(model.kind in (None, *SCORE_KINDS) and model.predictions in ("given", "derived", "absent"))
    _require(bool(model.columns) == (model.kind not in (None, "confidence")) and set(model.columns) <= classes)
    _require(_is_vocabulary(vocabulary(model.columns, "labels")) and (model.columns or model.predictions == "given"))
    needed = {"cells": {"truth", of_model("pred", at), *groups}}
    if options.bins is not None:
        for facet in binned_facets(layout, at):
            extra = {"ranking": ["column", "hit"], "calibration": [of_model("right", at)]}.get(facet, [])
            if layout.multilabel and options.ignore and facet != "ranking":
                extra = ["known"]
            needed[facet] = {of_model("step", at), *extra, *groups}
    elif model.kind:
        needed[ROWS] = needed["cells"]
        scores = state.tables[ROWS].values[of_model("scores", at)]
        shape = (len(model.columns),) if len(model.columns) > 1 else ()
        _require(scores.shape[1:] == shape and scores.dtype.kind == "f" and not np.isnan(scores).any())
    for name, keys in needed.items():
        table = state.table(name, at)
        if table is None or not keys <= set(table.keys):
            raise ValueError("a table or a column is absent")
        _check_table(name, table, state, layout)
        _check_model_columns(name, table, at, layout, options)
    return needed


def _check_joint_tables(state: State, layout: Layout, needed: list[Needed], options: Options) -> None:
    """Any of them may be absent. Those that are there must hold what each of their models' own tables does."""
    groups = {joint_name("", group): group for group in joint_groups(layout)}
    for key, table in state.tables.items():
        if key.startswith(PREFIX):
            name = key.split(".")[1]
            models = [at for at in groups[key.replace(name, "", 1)] if name in needed[at]]
            _require(name != ROWS and set(table.keys) == {column for at in models for column in needed[at][name]})
            _check_table(name, table, state, layout)
            for at in models:
                _check_model_columns(name, table, at, layout, options)


def _check_table(name: str, table: Table, state: State, layout: Layout) -> None:
    _require(all(len(column) == len(table) for column in [*table.keys.values(), *table.values.values()]))
    _require(table.weighted == ("square" in table.values) == layout.weighted and _within(table.count, 1, 2**62))
    _require(name == "ranking" or table.total == state.n)
    for amount in (table.mass, table.square):
        _require(amount.dtype == np.float64 and amount.ndim == 1 and amount.min() > 0 and amount.max() < 1e200)
    for key, codes in table.keys.items():
        if vocabulary_of(key) == "class" and state.sets is not None:
            _require(_within(codes, 0, len(state.sets)))
        elif vocabulary_of(key) in state.vocab:
            required = ("cluster", "run", "item") if layout.judged else ("truth", "cluster", "run", "item")
            low = 0 if key in required else NEGATIVE if key.startswith("pred") else MISSING
            _require(_within(codes, low, len(state.vocab[vocabulary_of(key)])))
        else:
            _require(name not in ("cells", ROWS) and _within(codes, 0, 2**31))


def _check_model_columns(name: str, table: Table, at: int, layout: Layout, options: Options) -> None:
    model = layout.models[at]
    if name in ("cells", ROWS):
        _require(0 < len(model.columns) <= 2 or table.keys[of_model("pred", at)].min() > NEGATIVE)
        return
    assert options.bins is not None
    assert model.kind is not None
    steps = table.keys[of_model("step", at)]
    if name == "ranking":
        _require(_within(steps, 0, len(edges_for(options.bins, model.kind)) + 1))
        _require(_within(table.keys["column"], 0, len(model.columns)) and _within(table.keys["hit"], 0, 2))
    else:
        sums = table.values[of_model("sum", at)]
        _require(sums.ndim == 1 and np.isfinite(sums).all() and sums.min() >= 0)
        _require(name != "calibration" or _within(steps, 0, CALIBRATION_BINS))
