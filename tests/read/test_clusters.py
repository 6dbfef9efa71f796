"""What is particular to Spark and Dask."""

import os
import signal
import sys

import pandas as pd
import pyarrow as pa
import pytest

import offdiag as od
from tests.read.cases import TABLE, assert_same, in_memory


def test_spark_ml_predictions(spark):
    from pyspark.ml.linalg import Vectors

    table = TABLE.select(["code", "vector"])
    # Spark ML's labels are floats, and its vectors may be dense or sparse.
    rows = [
        (float(code), Vectors.dense(vector) if at % 2 else Vectors.sparse(3, [0, 1, 2], vector))
        for at, (code, vector) in enumerate(zip(*table.to_pydict().values(), strict=True))
    ]
    frame = spark.createDataFrame([(0.0, None), *rows], ["label", "probability"])
    report = od.evaluate("label", proba="probability", bins=50, missing="drop", data=frame)
    expected = in_memory(table, "code", proba="vector", bins=50)
    assert report.n == len(table)
    for metric in ("accuracy", "roc_auc_macro", "log_loss"):
        assert report[metric].value == pytest.approx(expected[metric].value)


def test_a_spark_collation_does_not_merge_labels(spark):
    frame = spark.sql("SELECT y COLLATE UTF8_LCASE AS y, p FROM VALUES ('a', 'a'), ('A', 'a') t(y, p)")
    assert od.evaluate("y", "p", data=frame)["accuracy"].value == 0.5


def test_a_spark_stream_is_refused(spark):
    with pytest.raises(od.InputError, match="foreachBatch"):
        od.evaluate("value", "value", data=spark.readStream.format("rate").load())


def test_spark_without_arrow_says_what_to_install(spark, monkeypatch):
    frame = spark.range(3)
    monkeypatch.delitem(sys.modules, "offdiag.read.engines.spark_frame", raising=False)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ImportError, match=r"offdiag\[spark\]"):
        od.evaluate("id", "id", data=frame)


@pytest.mark.parametrize("scores", [{}, {"proba": "vector", "bins": 20}], ids=["labels", "scores"])
def test_a_dask_categorical_keeps_its_order(to_dask, scores):
    order = ["cat", "unused", "ant", "bee"]
    frame = to_dask(TABLE).astype({"truth": pd.CategoricalDtype(order)})
    report = od.evaluate("truth", "pred", data=frame, **scores)
    assert report.labels == order
    assert_same(report, od.evaluate("truth", "pred", data=frame.compute(), **scores))


def test_dask_partitions_may_be_empty_or_have_their_own_categories(to_dask):
    frame = to_dask(TABLE).repartition(npartitions=10).astype({"truth": "category"})
    frame = frame[frame["id"] >= 70]
    for scores in ({}, {"proba": ["p_ant", "p_bee", "p_cat"], "bins": 20}):
        report = od.evaluate("truth", "pred", data=frame, **scores)
        assert_same(report, in_memory(TABLE.slice(70), "truth", "pred", **scores))


def test_lists_that_dask_has_turned_into_text_are_refused(to_dask):
    import dask

    with dask.config.set({"dataframe.convert-string": True}), pytest.raises(od.InputError, match="convert-string"):
        od.evaluate("tags", "guessed_tags", data=to_dask(TABLE))


@pytest.mark.parametrize("scores", [{}, {"proba": "vector", "bins": 20}], ids=["labels", "scores"])
def test_a_dask_worker_may_be_killed_mid_job(to_dask, dask_client, tmp_path, scores):
    # With scores, the first visit only finds the classes. The second counts.
    visits, fatal = tmp_path / "visits", 2 if scores else 1

    tester = os.getpid()

    def dying(partition):
        assert os.getpid() != tester
        if len(TABLE) - 1 in partition.index:
            with visits.open("a") as log:
                print(os.getpid(), file=log)
            if len(visits.read_text().split()) == fatal:
                os.kill(os.getpid(), signal.SIGKILL)
        return partition

    frame = to_dask(TABLE)
    dask_client.wait_for_workers(2, timeout=60)
    report = od.evaluate("truth", "pred", data=frame.map_partitions(dying, meta=frame._meta), **scores)
    *_, killed, successor = visits.read_text().split()
    assert killed != successor
    assert_same(report, in_memory(TABLE, "truth", "pred", **scores))


def test_runs_in_a_long_table(load_remotely):
    table = pa.table(
        {"seed": [1, 1, 1, 2, 2, 2], "item": [1, 2, 3, 3, 2, 1], "y": [0, 1, 1, 1, 1, 0], "pred": [0, 1, 1, 0, 1, 0]}
    )
    frame = load_remotely(table)
    assert od.evaluate("y", "pred", run="seed", id="item", data=frame).runs.values("accuracy") == {1: 1, 2: 2 / 3}
    with pytest.raises(od.InputError, match="collect"):
        od.evaluate("y", scores="pred", run="seed", id="item", data=frame)
