"""The rows behind the cells of a slider's matrix, at every stop."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from offdiag.arrays import Array, largest, object_array
from offdiag.inputs.label_sets import LabelSets
from offdiag.inputs.scores import log_odds
from offdiag.results.decisions import score_column_of
from offdiag.results.report import Report
from offdiag.results.rereading import Chunk
from offdiag.results.rolled_rows import chunks_behind
from offdiag.results.row_records import as_records, label_columns_of, rounded
from offdiag.tally.sample import Sample

# Whether a cell's rows are truly positive, and whether they are predicted so: tn, fp, fn and tp.
OUTCOMES = ((False, False), (False, True), (True, False), (True, True))


class Extremes(NamedTuple):
    """The rows of one side with the highest scores, or the lowest. At any threshold, a cell starts with these."""

    scores: Array
    records: Array

    def within(self, cuts: Sequence[float], flagged: bool) -> list[int]:
        """How many of them are in the cell at each cut. Cuts take the scores' precision, as `threshold` does."""
        with np.errstate(over="ignore"):
            passing = self.scores >= np.array(cuts, self.scores.dtype)[:, None]
        return list((passing == flagged).sum(axis=1).tolist())


def extreme_rows(report: Report, indexes: Sequence[int], limit: int) -> dict[int, list[Extremes]]:
    """For the class at each index, the rows for each of `OUTCOMES`, in one reading of the input."""
    sample = report._sample
    held: dict[tuple[int, int], Extremes] = {}
    for chunk in chunks_behind(sample, report._source):
        for index in indexes:
            scores, hit, known = _scored(sample, chunk, index)
            for place, (positive, flagged) in enumerate(OUTCOMES):
                before = held.get((index, place), Extremes(scores[:0], object_array([])))
                wanted = known & (hit == positive)
                if len(before.scores) == limit:
                    # Records are slow to make, so only rows that beat the last one held get one.
                    wanted &= scores > before.scores[-1] if flagged else scores < before.scores[-1]
                rows = np.flatnonzero(wanted)
                both = np.concatenate([before.scores, scores[rows]])
                kept = largest(both.astype(float) * (1 if flagged else -1), limit)
                is_new = kept >= len(before.scores)
                records = np.empty(len(kept), object)
                records[~is_new] = before.records[kept[~is_new]]
                if is_new.any():
                    records[is_new] = _records(sample, chunk, rows[kept[is_new] - len(before.scores)], scores)
                held[index, place] = Extremes(both[kept], records)
    return {index: [held[index, place] for place in range(len(OUTCOMES))] for index in indexes}


def _records(sample: Sample, chunk: Chunk, rows: Array, scores: Array) -> Array:
    columns = label_columns_of(sample, chunk, rows, {}) | {"score": rounded(scores[rows].astype(float))}
    return object_array(list(as_records(columns, chunk, rows)))


def _scored(sample: Sample, chunk: Chunk, index: int) -> tuple[Array, Array, Array]:
    """Each row's score for a class, whether the row is of that class, and whether that is known."""
    (model,), truth = sample.models, chunk.truth
    scores = chunk.scores[model]
    if scores.ndim == 2:
        against_the_rest = sample.layout.models[model].kind == "logits" and sample.task.scores_compete
        scores = (log_odds(scores) if against_the_rest else scores)[:, score_column_of(sample, model)[index]]
    known = np.ones(len(scores), bool)
    if not isinstance(truth, LabelSets):
        return scores, truth == index, known
    return scores, truth.holds(index), known if truth.unknown is None else ~truth.unknown.holds(index)
