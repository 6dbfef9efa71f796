"""Counts a source in its engine: checks what can be checked first, then takes the cheapest way."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

from offdiag.errors import InputError
from offdiag.inputs.batch import Batch
from offdiag.inputs.coding import encode, union, vocabulary
from offdiag.inputs.options import Options
from offdiag.inputs.rows import repeated_ids
from offdiag.inputs.screening import absent_rows
from offdiag.sources.engine import Engine, LocalEngine
from offdiag.sources.grouping import grouped_rows
from offdiag.sources.naming import aliases, label_fields, score_fields
from offdiag.sources.partitions import count_parts, list_widths, score_width
from offdiag.tally.counting import count
from offdiag.tally.state import MAX_EXACT_SCORES, State, merge

BINNED_FORM = "Pass bins=2000 for the binned form, which takes any number of rows."
# The core numbers the rows that it is given, which here are groups, or the rows of one part.
ROW_NUMBERS = {
    r" in row \d+, counting from 0(, and in [\d,]+ more)?": " in one or more rows",
    r" in row \d+(?=[.,] )": "",
    r"^Row \d+ of ": "A row of ",
    r", but row \d+ is ": ", but a row is ",
}


def count_in_engine(engine: Engine, options: Options, *, streaming: bool) -> State:
    if not isinstance(engine, LocalEngine):
        _refuse_what_needs_rows(engine, options, streaming=streaming)
    # The engine checks the ids. Only a Tally keeps them, to find repeats among its batches.
    named = replace(engine.named, show=None, id=engine.named.id if streaming else None)
    widths = list_widths(engine)
    if score_fields(named) and options.bins is None and isinstance(engine, LocalEngine):
        _check_exact_size(engine, widths)
    if engine.named.id is not None:
        _check_ids(engine, engine.named.id)
    try:
        if score_fields(named):
            state = count_parts(engine, named, widths, options, streaming=streaming)
        else:
            state = count(grouped_rows(engine, named), options, streaming=streaming)
    except InputError as error:
        message = str(error)
        for numbered, unnumbered in ROW_NUMBERS.items():
            message = re.sub(numbered, unnumbered, message)
        raise InputError(message) from None
    if state.layout is None:
        return state
    state = replace(state, layout=replace(state.layout, identified=engine.named.id is not None))
    return _with_order(state, engine, named)


def _refuse_what_needs_rows(engine: Engine, options: Options, *, streaming: bool) -> None:
    named, why = engine.named, f"and the rows of a {engine.name} data frame never come to the driver."
    if score_fields(named) and options.bins is None:
        raise InputError(f"Exact score metrics need every row, {why} {BINNED_FORM}")
    if named.show is not None:
        raise InputError(f"show adds columns to the rows behind a cell, {why} Drop show=.")
    if named.id is not None and streaming:
        raise InputError(
            f"A Tally keeps every row's id, {why} Drop id=, or pass the union of the frames to evaluate or "
            f"compare, which check the ids in {engine.name}."
        )


def _check_exact_size(engine: LocalEngine, widths: Mapping[str, int]) -> None:
    most = MAX_EXACT_SCORES // max(score_width(field, widths) for field in score_fields(engine.named))
    if engine.has_more_than(most):
        raise InputError(
            f"Exact score metrics hold at most {MAX_EXACT_SCORES:,} scores (rows times columns), and the data "
            f"has more. {BINNED_FORM}"
        )


def _check_ids(engine: Engine, column: str) -> None:
    faulty = encode(engine.faulty_ids(column, 6), "id")
    if absent_rows(faulty) is not None:
        raise InputError("id is missing in one or more rows. Every row needs one.")
    if len(faulty.codes):
        raise repeated_ids(faulty.values[sorted(faulty.codes)])


def _with_order(state: State, engine: Engine, named: Batch) -> State:
    """Declare the categories of a column that came back as plain text."""
    order = next(filter(None, map(engine.order, aliases(*label_fields(named)))), None)
    if order is None or state.orders:
        return state
    classes = union([state.vocab["class"], vocabulary(sorted(order, key=str), "The labels")], "The labels")
    no_rows = {name: table.take(slice(0)) for name, table in state.tables.items()}
    declared = State(state.layout, {**state.vocab, "class": classes}, no_rows, orders=frozenset([order]))
    return merge([state, declared])
