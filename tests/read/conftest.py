"""Real engines on 127.0.0.1, and one way to hand each the same Arrow table."""

import os
import shutil
import sys

import duckdb
import polars as pl
import pytest

PARTITIONS = 4


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    sql = pytest.importorskip("pyspark.sql", reason="Spark is not tested: pyspark is not installed")
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        pytest.skip("Spark is not tested: there is no Java")
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.execution.arrow.maxRecordsPerBatch": "60",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        # Short queries finish before an optimising compiler would pay off.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = sql.SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="session")
def dask_client(tmp_path_factory):
    distributed = pytest.importorskip("distributed", reason="Dask is not tested: distributed is not installed")
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=str(tmp_path_factory.mktemp("dask")),
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def to_dask(dask_client):
    import dask
    import dask.dataframe as dd

    with dask_client.as_current(), dask.config.set({"dataframe.convert-string": False}):
        yield lambda table: dd.from_pandas(table.to_pandas(), npartitions=PARTITIONS)


@pytest.fixture
def to_spark(spark):
    return lambda table: spark.createDataFrame(table)


@pytest.fixture
def to_duckdb():
    with duckdb.connect() as connection:
        yield connection.from_arrow


@pytest.fixture
def to_polars():
    return lambda table: pl.from_arrow(table).lazy()


@pytest.fixture
def small_chunks(monkeypatch):
    """So that even a short table is counted in parts that each lack some classes."""
    monkeypatch.setattr("offdiag.read.pipeline.VALUES_A_CHUNK", 300)


@pytest.fixture(params=["duckdb", "polars", "dask", "spark"])
def load(request, small_chunks):
    return request.getfixturevalue(f"to_{request.param}")


@pytest.fixture(params=["duckdb", "polars"])
def load_locally(request, small_chunks):
    return request.getfixturevalue(f"to_{request.param}")


@pytest.fixture(params=["dask", "spark"])
def load_remotely(request):
    return request.getfixturevalue(f"to_{request.param}")
