"""The DuckDB connection and the scratch folder that one reading of files works in."""

from __future__ import annotations

import os
import shutil
import tempfile
import weakref
from itertools import count
from pathlib import Path
from typing import Any

import duckdb

MEGABYTES_A_THREAD = 112


class Workspace:
    """Lives as long as a result that may read its rows again; the folder goes with it."""

    def __init__(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="offdiag-"))
        self._numbers = count()
        self._megabytes = 0
        self.connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
                "temp_directory": str(self._folder / "spill"),
            }
        )
        weakref.finalize(self, _release, self.connection, self._folder)
        # DuckDB tracks progress only with its bar on, and would draw the bar on standard output.
        self.run("SET enable_progress_bar = true; SET enable_progress_bar_print = false")
        self._threads: int = self.value("SELECT current_setting('threads')")
        self.allow_columns(0)

    def allow_columns(self, columns: int) -> None:
        """Cap DuckDB's memory, past which it spills. Each thread holds a row group of every column."""
        self._allow(max(self._threads, 2) * (MEGABYTES_A_THREAD + 3 * columns))

    def _allow(self, megabytes: int) -> None:
        if megabytes > self._megabytes:
            self._megabytes = megabytes
            self.connection.execute(f"SET memory_limit = '{megabytes}MiB'")

    def new_name(self) -> str:
        return f"scratch{next(self._numbers)}"

    def new_file(self) -> Path:
        return self._folder / self.new_name()

    def run(self, sql: str) -> duckdb.DuckDBPyConnection:
        # Not everything can spill: very long cells, or a Parquet file's large row groups, need more room.
        for _ in range(2):
            try:
                return self.connection.execute(sql)
            except duckdb.OutOfMemoryException:
                self._allow(3 * self._megabytes)
        return self.connection.execute(sql)

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        return self.run(sql).fetchall()

    def arrays(self, sql: str) -> dict[str, Any]:
        return self.run(sql).fetchnumpy()

    def value(self, sql: str) -> Any:
        """The first value of the first row, or None if there is no row."""
        rows = self.rows(sql)
        return rows[0][0] if rows else None

    def path_literal(self, path: Path) -> str:
        """SQL for exactly this file. DuckDB takes every path for a glob, written in UTF-8."""
        spelled = os.fsencode(path.absolute().as_posix()).decode(errors="replace")
        if "\ufffd" in spelled or "\\" in spelled:
            spelled = shutil.copyfile(path, self.new_file()).as_posix()
        return literal("".join(f"[{letter}]" if letter in "[*?" else letter for letter in spelled))


def _release(connection: duckdb.DuckDBPyConnection, folder: Path) -> None:
    connection.close()
    shutil.rmtree(folder, ignore_errors=True)


def literal(text: str) -> str:
    """Any text as an SQL string."""
    valid = text.encode(errors="replace").decode()
    return "'" + valid.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
