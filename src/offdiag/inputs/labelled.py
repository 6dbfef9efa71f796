"""The rows of a batch that have a true label, where a judge lets the others go without."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from offdiag.arrays import Array
from offdiag.inputs.rows import Rows


def labelled_only(rows: Rows, size: int) -> Rows:
    """`size` is the length of the batch."""
    chosen = np.flatnonzero(rows.keys["truth"] >= 0)
    if not len(chosen):
        return Rows()

    def taken(columns: Mapping[str, Array]) -> dict[str, Array]:
        return {name: column[chosen] for name, column in columns.items()}

    kept = (np.arange(size) if rows.kept is None else rows.kept)[chosen]
    return replace(rows, keys=taken(rows.keys), amounts=taken(rows.amounts), scores=taken(rows.scores), kept=kept)
