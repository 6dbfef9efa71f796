"""Polars lazy frames, run by its streaming engine."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from typing import Any

import narwhals as nw
import polars as pl

from offdiag.read.engines.group_by import Frame, storage_of
from offdiag.read.engines.lazy import LazySource
from offdiag.read.source import Chunk, FrameSource, position


class Polars(LazySource, FrameSource):
    engine = "Polars"

    def __init__(self, data: Any) -> None:
        self._data = data
        super().__init__((name, storage_of(kind)) for name, kind in nw.from_native(data).collect_schema().items())

    def select(self, aliases: Sequence[str]) -> Any:
        return self._data.select(pl.nth(position(each)).alias(each) for each in aliases)

    def collect(self, frame: Frame) -> Chunk:
        return dict(frame.to_native().collect(engine="streaming").to_dict())

    def chunks(self, aliases: Sequence[str], rows: int | None) -> Generator[Chunk]:
        if rows is None:
            yield self.collect(self._frame(aliases))
            return
        frame = self.select(aliases)
        if hasattr(frame, "collect_batches"):
            chunks = frame.collect_batches(chunk_size=rows, engine="streaming")
        else:
            # Polars streams its results only from 1.34 on.
            chunks = frame.collect(engine="streaming").iter_slices(rows)
        for chunk in chunks:
            yield chunk.to_dict()
