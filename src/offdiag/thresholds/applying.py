"""Derives new predictions from a tally's exact scores."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from offdiag.arrays import Label
from offdiag.inputs.coding import NEGATIVE, positions, vocabulary
from offdiag.inputs.label_sets import LabelSets, from_mask
from offdiag.inputs.layout import of_model
from offdiag.tally.sample import Sample
from offdiag.tally.state import ROWS, State
from offdiag.tally.table import Table, distinct_sets


def with_thresholds(sample: Sample, thresholds: Mapping[Label, float]) -> State:
    """The state that counting the same rows with these thresholds would give."""
    state, own, ranked = sample.state, sample.layout.models[0], sample.scored(0).ranked
    rows, sets = state.tables[ROWS], None
    codes = positions(vocabulary(own.columns, "labels"), state.vocab["class"])
    keys = dict(rows.keys)
    if state.sets is None:
        ((label, cut),) = thresholds.items()
        column = own.columns.index(label)
        keys[of_model("pred", 0)] = np.where(ranked[:, column] >= ranked.dtype.type(cut), codes[column], NEGATIVE)
    else:
        flagged = from_mask(ranked >= np.array([thresholds[label] for label in own.columns], ranked.dtype))
        truth = state.sets.take(keys["truth"])
        numbers, sets = distinct_sets(LabelSets.joined([truth, flagged.recoded(codes).hiding(truth.unknown)]))
        keys["truth"], keys[of_model("pred", 0)] = np.split(numbers, 2)
    tables = {of_model("cells", 0): Table(keys, rows.amounts).grouped(), ROWS: Table(keys, rows.values)}
    layout = replace(sample.layout, models=(replace(own, predictions="derived"),))
    return replace(state, layout=layout, tables=tables, sets=sets)
