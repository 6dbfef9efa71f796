"""Other libraries' own types and limits give the same answer as plain arrays."""

import uuid
from zoneinfo import ZoneInfo

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import offdiag as od

TRUTH, PRED = [1, 1, 0, 0, 1], [0, 1, 0, 0, 1]
TABLE = pa.table({"y_true": TRUTH, "y_pred": PRED, "proba": pa.array([0.7, 0.7, 0.1, 0.2, 0.9], pa.float32())})


def accuracy(*columns, **options):
    return od.evaluate(*columns, **options)["accuracy"].value


def with_nulls(values):
    return pa.array(values, mask=np.isnan(values))


WITH_A_GAP = {
    "pandas": pd.Series,
    "nullable": lambda x: pd.Series(x, dtype="Float32"),
    "frame": lambda x: pd.DataFrame({0: 1 - x, 1: x}),
    "arrow": with_nulls,
    "pandas over arrow": lambda x: pd.Series(pd.arrays.ArrowExtensionArray(with_nulls(x))),
    "polars": lambda x: pl.from_arrow(with_nulls(x)),
    "masked": np.ma.masked_invalid,
    "list with None": lambda x: [*x[:-1], None],
    "list with NaN": lambda x: [*x[:-1], float("nan")],
    "objects": lambda x: pd.Series([*x[:-1], pd.NA], dtype=object),
}


@pytest.mark.parametrize("form", WITH_A_GAP.values(), ids=WITH_A_GAP)
@pytest.mark.parametrize("kind", [np.float32, np.float16])
def test_a_missing_score_moves_no_tie(form, kind):
    # In single precision 0.7 is below the double 0.7.
    scores = np.array([0.7, 0.7, 0.1, 0.2, np.nan], kind)
    assert accuracy(TRUTH, proba=form(scores), threshold=0.7, missing="drop") == 1


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn"])
def test_the_types_of_jax(name):
    kind = getattr(pytest.importorskip("ml_dtypes"), name)
    scores = np.array([0.25, 0.75, 0.125, 0.375, 0.875]).astype(kind)
    expected = od.evaluate(TRUTH, proba=scores.astype(float))["log_loss"].value
    for given in (scores, list(scores), list(np.stack([1 - scores, scores], axis=1).astype(kind))):
        assert od.evaluate(np.array(TRUTH).astype(kind), proba=given)["log_loss"].value == pytest.approx(expected)
    assert accuracy(data={"y_true": TRUTH, "proba": scores}) == 0.8


@pytest.mark.parametrize("form", [pa.table, lambda table: table.to_pandas(types_mapper=pd.ArrowDtype)])
def test_an_arrow_uuid_is_an_id(form):
    ids = [uuid.UUID(int=2**100 + at) for at in range(5)]
    table = TABLE.append_column("id", pa.array([each.bytes for each in ids], pa.uuid()))
    assert [row["id"] for row in od.evaluate("y_true", "y_pred", id="id", data=form(table)).rows()] == [str(ids[0])]
    with pytest.raises(od.InputError, match=f"id repeats: '{ids[0]}'"):
        od.evaluate("y_true", "y_pred", id="id", data=form(table.take([0, 0, 1])))


@pytest.mark.parametrize(
    "form",
    [
        pa.table,
        pl.from_arrow,
        pa.Table.to_pandas,
        pa.Table.to_pydict,
        lambda x: x.to_pandas(types_mapper=pd.ArrowDtype),
    ],
)
def test_lists_that_start_with_a_null(form):
    scores, sets = [None, [0.2, 0.8], [0.9, 0.1], [0.4, 0.6], [0.1, 0.9]], [None, ["a"], ["a", "b"], [], ["b"]]
    data = form(pa.table({"y": TRUTH, "scores": scores, "sets": sets, "said": [*sets[:-1], ["a"]]}))
    assert accuracy("y", proba="scores", data=data, missing="drop") == 0.75
    assert accuracy(data["y"], proba=data["scores"], missing="drop") == 0.75
    assert (
        accuracy("sets", "said", data=data, missing="drop")
        == accuracy(data["sets"], data["said"], missing="drop")
        == 0.75
    )


@pytest.mark.parametrize("levels", [[[0]], [[0], [1]]])
def test_indexes_of_different_depths_pair_by_position(levels):
    deep = pd.MultiIndex.from_product([*levels, range(5)])
    for other in (None, pd.MultiIndex.from_product([range(5), ["x"]])):
        assert accuracy(pd.Series(TRUTH, other), pd.Series(PRED, deep)) == 0.8
        assert accuracy(pd.Series(TRUTH, deep), pd.Series(PRED, other)) == 0.8


def test_polars_before_it_could_stream_results(monkeypatch):
    monkeypatch.delattr(pl.LazyFrame, "collect_batches", raising=False)
    report = od.evaluate("y_true", proba="proba", threshold=0.8, bins=100, data=pl.from_arrow(TABLE).lazy())
    assert (report["accuracy"].value, len(report.rows())) == (0.6, 2)


@pytest.mark.parametrize("bins", [None, 100])
def test_a_duckdb_connection_that_may_not_touch_files(bins):
    with duckdb.connect(config={"enable_external_access": False}) as connection:
        relation = connection.from_arrow(TABLE).project("*, [1 - proba, proba] AS both")
        for name in ("proba", "both"):
            assert accuracy("y_true", proba=name, threshold=0.7, bins=bins, data=relation) == 1
        assert [row["row"] for row in od.evaluate("y_true", "y_pred", data=relation).rows()] == [0]


def test_an_arrow_stream_is_read_once():
    assert len(od.evaluate(data=TABLE.to_reader()).rows()) == 1
    with duckdb.connect() as connection:
        with pytest.raises(od.InputError, match=r"reader\.read_all\(\)"):
            od.evaluate(data=connection.from_arrow(TABLE.to_reader()))
        assert accuracy(data=connection.from_arrow(TABLE.to_reader().read_all())) == 0.8


def test_dask_checks_ids_that_are_lists():
    dask, dd = pytest.importorskip("dask"), pytest.importorskip("dask.dataframe")
    frame = TABLE.to_pandas().assign(id=[[0, at] for at in range(5)], again=[[0, at % 4] for at in range(5)])
    with dask.config.set({"dataframe.convert-string": False, "scheduler": "synchronous"}):
        data = dd.from_pandas(frame, npartitions=2)
        assert accuracy("y_true", "y_pred", id="id", data=data) == 0.8
        with pytest.raises(od.InputError, match=r"id holds \[0, 0\]"):
            od.evaluate("y_true", "y_pred", id="again", data=data)


def test_an_instant_is_one_label_by_every_route(tmp_path):
    times = pd.to_datetime(["2024-01-01 01:00:00.0"] * 3 + ["2024-06-01 12:30:00.5"] * 2)
    frame = TABLE.to_pandas().assign(at=times.tz_localize(ZoneInfo("Europe/Paris")))
    pq.write_table(table := pa.table(frame), tmp_path / "rows.parquet")
    with duckdb.connect() as connection:
        connection.execute("SET TimeZone = 'Asia/Tokyo'")
        sources = [frame, table, pl.from_arrow(table), pl.from_arrow(table).lazy(), connection.from_arrow(table)]
        for data in [*sources, tmp_path / "rows.parquet"]:
            slices = od.evaluate("y_true", "y_pred", by="at", data=data).slices
            assert list(slices) == ["2024-01-01 00:00:00+00:00", "2024-06-01 10:30:00.500000+00:00"]
