"""Turns counts of numbered classes into counts of their text, so that they merge with those of wordy answers."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from offdiag.arrays import object_array
from offdiag.inputs.coding import is_text, recode
from offdiag.tally.state import State, vocabulary_of
from offdiag.tally.table import Table


def holds_text(state: State) -> bool:
    return state.layout is not None and is_text(state.vocab["class"])


def with_text_classes(state: State) -> State:
    """As it is beside score columns, which also speak of the classes by number."""
    layout = state.layout
    if layout is None or layout.marked or holds_text(state):
        return state
    if any(model.columns for model in layout.models):
        return state
    texts, lookup = np.unique(object_array([*map(str, state.vocab["class"].tolist())]), return_inverse=True)
    tables = {}
    for name, table in state.tables.items():
        recoded = {key: recode(codes, lookup) for key, codes in table.keys.items() if vocabulary_of(key) == "class"}
        tables[name] = Table({**table.keys, **recoded}, table.values)
    orders = frozenset(type(order)(map(str, order)) for order in state.orders)
    return replace(state, vocab={**state.vocab, "class": texts}, tables=tables, orders=orders)
