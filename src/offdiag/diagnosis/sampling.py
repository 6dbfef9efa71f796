"""A sample of the rows that is the same in any row order: the distinct rows whose fingerprints are least."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array, sum_by
from offdiag.diagnosis.blocks import Block, row_fingerprints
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

    @classmethod
    def of(cls, block: Block) -> Sampled:
        prints, chunk = row_fingerprints(block), block.chunk
        assert chunk is not None
        distinct = np.sort(prints)
        distinct = distinct[np.append(True, distinct[1:] != distinct[:-1])]
        rows = np.flatnonzero(prints <= distinct[:SAMPLED_ROWS][-1])
        outputs = {"truth": fingerprints([chunk.truth])[rows], "loss": block.loss[rows].astype(float)}
        outputs |= {f"pred {model}": fingerprints([pred])[rows] for model, pred in chunk.preds.items()}
        for model, scores in chunk.scores.items():
            own = scores[rows].reshape(len(rows), -1)
            outputs[f"score {model} best"] = own.max(axis=1) if own.shape[1] > 1 else np.abs(own[:, 0] - 0.5)
            outputs |= {f"score {model} {at}": column for at, column in enumerate(own.T[:_MOST_SCORE_COLUMNS])}
        columns = {name: values.take(rows) for name, values in block.columns.items()}
        return cls(block.rows, prints[rows], columns, outputs, block.count[rows], block.sums[:, rows])._least()

    def __add__(self, other: Sampled) -> Sampled:
        return Sampled(
            self.rows + other.rows,
            np.append(self.fingerprints, other.fingerprints),
            {name: Values.joined([values, other.columns[name]]) for name, values in self.columns.items()},
            {name: np.append(column, other.outputs[name]) for name, column in self.outputs.items()},
            np.append(self.counts, other.counts),
            np.hstack([self.sums, other.sums]),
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
        )
