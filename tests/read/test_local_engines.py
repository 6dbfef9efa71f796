"""What is particular to DuckDB and Polars."""

import subprocess
import sys
import tempfile

import duckdb
import polars as pl
import pytest

import offdiag as od
from tests.read.cases import TABLE, assert_same

ORDER = ["cat", "unused", "ant", "bee"]
ORDERED = pl.from_arrow(TABLE).with_columns(pl.col("truth").cast(pl.Enum(ORDER)))


@pytest.mark.parametrize("scores", [{}, {"proba": "vector"}, {"proba": "vector", "bins": 20}])
def test_an_enum_keeps_its_order(to_duckdb, small_chunks, scores):
    expected = od.evaluate("truth", "pred", data=ORDERED, **scores)
    relation = to_duckdb(TABLE).project(f"* REPLACE (truth::ENUM{tuple(ORDER)} AS truth)")
    for source in (relation, ORDERED.lazy()):
        report = od.evaluate("truth", "pred", data=source, **scores)
        assert report.labels == ORDER
        assert_same(report, expected)


def test_only_groups_leave_duckdb(monkeypatch):
    fetched, fetchall = [], duckdb.DuckDBPyRelation.fetchall
    monkeypatch.setattr(duckdb.DuckDBPyRelation, "fetchall", lambda self: fetched.append(fetchall(self)) or fetched[-1])
    relation = duckdb.sql("SELECT i % 2 AS y, i % 3 AS p, i AS id, i + 1 AS w FROM range(60000) t(i)")
    assert od.evaluate("y", "p", sample_weight="w", id="id", data=relation).n == 60_000
    assert sum(map(len, fetched)) == 6


def test_a_collation_does_not_merge_labels():
    relation = duckdb.sql("SELECT y COLLATE NOCASE AS y, p FROM (VALUES ('a', 'a'), ('A', 'a')) t(y, p)")
    assert od.evaluate("y", "p", data=relation)["accuracy"].value == 0.5


@pytest.mark.parametrize("scores", [{}, {"confidence": "s"}])
def test_dates_and_wide_integers_stay_as_they_are(scores):
    relation = duckdb.sql(
        "SELECT (1::HUGEINT << 70) + i AS y, DATE '2030-01-01' + i::INT AS day, 0.5 AS s, "
        "TIMESTAMPTZ '2030-01-01 12:00:00+00' AS at FROM range(2) t(i)"
    )
    report = od.evaluate("y", "y", by="day", cluster="at", data=relation, interval=None, **scores)
    assert report.labels == [2**70, 2**70 + 1]
    assert list(report.slices) == ["2030-01-01", "2030-01-02"]


def test_two_columns_of_one_name_are_refused():
    with pytest.raises(od.InputError, match="two columns named 'y'"):
        od.evaluate("y", "p", data=duckdb.sql("SELECT 1 AS y, 0 AS y, 1 AS p"))


def test_no_scratch_file_outlives_a_refusal(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(od.InputError, match="outside"):
        od.evaluate("y", proba="p", data=duckdb.sql("SELECT 1 AS y, 2.5 AS p"))
    assert not list(tmp_path.iterdir())


def test_duckdb_needs_no_frame_library():
    script = """
import sys, duckdb, offdiag
relation = duckdb.sql("SELECT (i % 2)::VARCHAR::ENUM('1', '0') AS y, [0.4, 0.6]::FLOAT[] AS p FROM range(9) t(i)")
offdiag.evaluate("y", "y", data=relation)
offdiag.evaluate("y", proba="p", labels=["0", "1"], data=relation).rows()
print({"pandas", "pyarrow", "polars"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
