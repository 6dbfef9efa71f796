"""The rows behind findings. One reading of the input serves them all."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from offdiag.arrays import Array, Label
from offdiag.diagnosis.columns import FeatureColumns
from offdiag.diagnosis.findings.case import Pick
from offdiag.diagnosis.losses import Loss
from offdiag.inputs.containers import one_or_several
from offdiag.read.routes import Rereader
from offdiag.results.base import Record
from offdiag.results.decisions import Decisions
from offdiag.results.report import RowSource
from offdiag.results.rereading import Chunk
from offdiag.results.rows import rows_of_each
from offdiag.results.segments import Segment
from offdiag.tally.sample import Sample


@dataclass(frozen=True)
class RowFinder:
    sample: Sample
    source: RowSource
    # As the search for segments was given them.
    features: Any
    label: Label

    def of_one(self, wanted: Pick | Segment, limit: int | None) -> list[Record]:
        return wanted.rows(limit=limit) if isinstance(wanted, Segment) else self.of_each([wanted], limit)[0]

    def of_each(self, wanted: Sequence[Pick | Segment], limit: int | None) -> list[list[Record]]:
        """A segment's rows show its own columns, and no other finding's rows do."""
        own = [each.columns if isinstance(each, Segment) else () for each in wanted]
        source, asked, shown = self.source, set[str](), list[str]()
        if columns := list(dict.fromkeys(name for names in own for name in names)):
            source, asked = (
                FeatureColumns.of(source, self.features).showing(columns, with_shown=True),
                self._asked_for(),
            )
        picks = [self._in_segment(each) if isinstance(each, Segment) else each for each in wanted]

        def pick_each(chunk: Chunk, made: Decisions) -> Array:
            shown[:] = chunk.shown
            return np.array([pick(chunk, made) for pick in picks])

        lists = rows_of_each(self.sample, source, pick_each, len(picks), limit)
        if not columns:
            return lists
        kept = ([name in asked or name in names for name in shown] for names in own)
        return [[_narrowed(record, marks) for record in records] for records, marks in zip(lists, kept, strict=True)]

    def _asked_for(self) -> set[str]:
        if not isinstance(self.source, Rereader):
            return set(one_or_several(next(iter(self.source())).show, "show"))
        show = self.source.request.given.show
        return set() if show is None else set(self.source.look_up(show, "show"))

    def _in_segment(self, segment: Segment) -> Pick:
        loss = Loss.of(self.sample, self.label)

        def pick(chunk: Chunk, made: Decisions) -> Array:
            losses, bearing = loss.of_rows(self.sample, chunk)
            harmed = (losses if bearing is None else losses * bearing) > 0
            return made.wrong & (segment.mask(chunk.shown)[chunk.kept] & harmed)[made.row]

        return pick


def _narrowed(record: Record, kept: Sequence[bool]) -> Record:
    """The shown columns come last in a record, perhaps under other names, so they go by position."""
    marks = [True] * (len(record) - len(kept)) + list(kept)
    return {name: value for (name, value), mark in zip(record.items(), marks, strict=True) if mark}
