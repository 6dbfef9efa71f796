"""DuckDB relations, read with neither pandas nor Arrow, which need not be installed."""

from __future__ import annotations

import re
from collections.abc import Generator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import narwhals as nw
import numpy as np

from offdiag.arrays import Label
from offdiag.sources.engine import Columns, Frame, LocalEngine
from offdiag.sources.naming import position

CASTS = {
    # A collation would group labels that differ.
    "varchar": ' COLLATE "binary"',
    # DuckDB needs pytz to hand these over.
    "timestamp with time zone": "::VARCHAR",
    # Parquet would round these.
    "hugeint": "::DECIMAL(38)",
    "uhugeint": "::DECIMAL(38)",
}
# The types whose values NumPy holds unchanged. Dates and decimals, for instance, would be respelt or rounded.
NUMPY_TYPES = re.compile(r"BOOLEAN|VARCHAR|U?(TINYINT|SMALLINT|INTEGER|BIGINT)|(FLOAT|DOUBLE)(\[\])?")


class DuckDB(LocalEngine):
    name = "DuckDB"

    def select(self, data: Any, wanted: Sequence[str]) -> Any:
        casts = [CASTS.get(kind.id, "") for kind in data.types]
        return data.project(", ".join(f"#{position(x) + 1}{casts[position(x)]} AS {x}" for x in wanted))

    def collect(self, frame: Frame) -> Columns:
        return _lists(frame.to_native())

    def order(self, column: str) -> tuple[Label, ...] | None:
        kind = self.schema[column]
        return kind.categories if isinstance(kind, nw.Enum) else None

    def chunks(self, columns: Sequence[str], rows: int) -> Generator[Columns]:
        # A relation streams only through Arrow, and `iter_rows` holds the whole result in memory.
        settings = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
        with TemporaryDirectory(prefix="offdiag-") as folder, duckdb.connect(config={**settings}) as reader:
            path = str(Path(folder) / "rows.parquet")
            self.native.project(", ".join(columns)).write_parquet(path, row_group_size=min(rows, 1 << 17))
            reader.execute("SET parquet_metadata_cache = true")
            spooled = reader.read_parquet(path, file_row_number=True, hive_partitioning=False)
            kinds = dict(zip(spooled.columns, map(str, spooled.types), strict=True))
            plain = [name for name in columns if NUMPY_TYPES.fullmatch(kinds[name])]
            others = [name for name in columns if name not in plain]
            for start in range(0, len(spooled), rows):
                part = spooled.filter(f"file_row_number BETWEEN {start} AND {start + rows - 1}")
                arrays = part.project(", ".join(plain)).fetchnumpy() if plain else {}
                lists = _lists(part.project(", ".join(others))) if others else {}
                yield {name: _unmasked(array) for name, array in arrays.items()} | lists


def _lists(relation: Any) -> Columns:
    rows = relation.fetchall()
    return {name: [row[at] for row in rows] for at, name in enumerate(relation.columns)}


def _unmasked(array: Any) -> Any:
    """NaN or None in place of DuckDB's masks. Single precision stays single, since thresholds are compared in it."""
    if array.dtype.kind == "f":
        return np.ma.filled(array, np.nan)
    values = array.tolist() if np.ma.isMaskedArray(array) else array
    if array.dtype == object and np.ma.MaskedArray in set(map(type, values)):
        return [row.filled(np.nan) if np.ma.isMaskedArray(row) else row for row in values]
    return values
