"""A sample of the rows that is the same in any row order: the distinct rows whose fingerprints are least."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array, run_starts, sum_by
from offdiag.diagnosis.blocks import Block, row_fingerprints
from offdiag.diagnosis.census import Census
from offdiag.diagnosis.values import Values
from offdiag.results.rereading import fingerprints

SAMPLED_ROWS = 10_000
# Of the scores, so many columns are set against the features.
_MOST_SCORE_COLUMNS = 10


@dataclass(frozen=True)
class Sampled:
    """Equal rows are one entry."""

    # All the rows that were seen.
    rows: int
    fingerprints: Array
    columns: Mapping[str, Values]
    # What the models and the truth say of each entry: "truth", "pred 0", "score 0 1" and so on.
    outputs: Mapping[str, Array]
    counts: Array
    # As a block has them.
    sums: Array
    # Of all the rows, for each column that has few values.
    censuses: Mapping[str, Census]

    @classmethod
    def of(cls, block: Block) -> Sampled:
        prints, chunk = row_fingerprints(block), block.chunk
        assert chunk is not None
        rows = np.flatnonzero(prints <= _last_sampled(prints))
        outputs = {"truth": fingerprints([chunk.truth.take(rows)]), "loss": block.loss[rows].astype(float)}
        outputs |= {f"pred {model}": fingerprints([pred.take(rows)]) for model, pred in chunk.preds.items()}
        for model, scores in chunk.scores.items():
            own = scores[rows].reshape(len(rows), -1)
            outputs[f"score {model} best"] = own.max(axis=1) if own.shape[1] > 1 else np.abs(own[:, 0] - 0.5)
            outputs |= {f"score {model} {at}": column for at, column in enumerate(own.T[:_MOST_SCORE_COLUMNS])}
        columns = {name: values.take(rows) for name, values in block.columns.items()}
        censuses = {name: Census.of(values, block.amounts.get("count")) for name, values in block.columns.items()}
        counts, sums = block.count[rows], block.sums[:, rows]
        return cls(block.rows, prints[rows], columns, outputs, counts, sums, _present(censuses))._least()

    def __add__(self, other: Sampled) -> Sampled:
        both = {name: own.plus(other.censuses[name]) for name, own in self.censuses.items() if name in other.censuses}
        return Sampled(
            self.rows + other.rows,
            np.append(self.fingerprints, other.fingerprints),
            {name: Values.joined([values, other.columns[name]]) for name, values in self.columns.items()},
            {name: np.append(column, other.outputs[name]) for name, column in self.outputs.items()},
            np.append(self.counts, other.counts),
            np.hstack([self.sums, other.sums]),
            _present(both),
        )._least()

    def _least(self) -> Sampled:
        distinct, examples, entries = np.unique(self.fingerprints, return_index=True, return_inverse=True)
        examples = examples[:SAMPLED_ROWS]
        return Sampled(
            self.rows,
            distinct[:SAMPLED_ROWS],
            {name: values.take(examples) for name, values in self.columns.items()},
            {name: column[examples] for name, column in self.outputs.items()},
            sum_by(entries, self.counts, len(distinct))[:SAMPLED_ROWS],
            np.array([np.bincount(entries, each)[:SAMPLED_ROWS] for each in self.sums]),
            self.censuses,
        )


def _present(censuses: Mapping[str, Census | None]) -> dict[str, Census]:
    return {name: census for name, census in censuses.items() if census}


def _last_sampled(prints: Array) -> np.uint64:
    """The largest fingerprint that is among the least distinct ones."""
    # They are spread evenly, so unless rows repeat, the sample lies under this bound and the rest need no sorting.
    bound = min(2**64 - 1, 2**65 * SAMPLED_ROWS // len(prints))
    for likely in (prints[prints <= np.uint64(bound)], prints):
        ordered = np.sort(likely)
        distinct = ordered[run_starts(ordered)] if len(ordered) else ordered
        if len(distinct) >= SAMPLED_ROWS:
            break
    return np.uint64(distinct[:SAMPLED_ROWS][-1])
