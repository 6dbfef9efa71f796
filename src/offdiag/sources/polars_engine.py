"""Polars lazy frames, run by its streaming engine."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from typing import Any

import polars as pl

from offdiag.sources.engine import Columns, Frame, LocalEngine
from offdiag.sources.naming import position


class Polars(LocalEngine):
    name = "Polars"

    def column_names(self, data: Any) -> list[Any]:
        return list(data.collect_schema().names())

    def select(self, data: Any, wanted: Sequence[str]) -> Any:
        return data.select(pl.nth(position(each)).alias(each) for each in wanted)

    def collect(self, frame: Frame) -> Columns:
        return dict(frame.to_native().collect(engine="streaming").to_dict())

    def chunks(self, columns: Sequence[str], rows: int) -> Generator[Columns]:
        for chunk in self.native.select(columns).collect_batches(chunk_size=rows, engine="streaming"):
            yield chunk.to_dict()
