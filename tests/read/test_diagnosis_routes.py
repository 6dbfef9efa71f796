"""A diagnosis is the same by every route and in any row order, also where the columns are judged from a sample."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import offdiag as od

ROWS = 24_000


def _table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "id": np.arange(ROWS),
            "load": np.where(rng.random(ROWS) < 0.1, np.nan, rng.gamma(2, 7, ROWS).round(3)),
            "site": rng.choice(["north", "south", "east"], ROWS),
            "note": [" ".join(words) for words in rng.choice([f"w{at}" for at in range(30)], (ROWS, 4))],
            "ward": rng.integers(900, size=ROWS),
            "w": rng.integers(1, 4, ROWS) / 2,
            "y_true": rng.choice(["cat", "dog"], ROWS),
        }
    )
    weak = ((frame.load > 23) & (frame.site == "east")) | frame.note.str.contains(r"w7\b")
    wrong = rng.random(ROWS) < np.where(weak, 0.35, 0.1)
    return frame.assign(y_pred=np.where(wrong ^ (frame.y_true == "cat"), "cat", "dog"))


FRAME = _table()
OPTIONS = {"id": "id", "cluster": "ward", "sample_weight": "w"}


def summary(data, **options):
    found = od.diagnose(data=data, **options)
    numbers = [
        [x.n, x.estimate.value, x.estimate.low, x.rest.high, x.class_mix, np.log(x.p_value)] for x in found.segments
    ]
    return [x.text for x in found.segments], found.search.columns, np.array(numbers)


def assert_same(data, options):
    *found, numbers = summary(data, **options)
    *expected, expected_numbers = summary(FRAME, **options)
    assert len(expected[0]) == 2
    assert found == expected
    assert numbers == pytest.approx(expected_numbers)


@pytest.mark.parametrize("engine", ["duckdb", "polars", "dask", "spark"])
def test_engines(request, engine):
    rows = pa.Table.from_pandas(FRAME.sort_values("load"), preserve_index=False)
    assert_same(request.getfixturevalue(f"to_{engine}")(rows), OPTIONS)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
@pytest.mark.parametrize("options", [{}, OPTIONS])
def test_files_too_large_to_keep_in_memory(tmp_path, monkeypatch, suffix, options):
    monkeypatch.setattr("offdiag.read.pipeline.VALUES_A_CHUNK", 30_000)
    monkeypatch.setattr("offdiag.diagnosis.blocks.MOST_BYTES_KEPT", 100)
    frame, path = FRAME.sort_values(["y_true", "site", "load"]), tmp_path / f"rows.{suffix}"
    if suffix == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        getattr(frame, f"to_{suffix}")(path, index=False)
    assert_same(path, options)


def test_a_frame_too_large_to_copy(monkeypatch):
    expected = summary(FRAME)[0]
    monkeypatch.setattr("offdiag.diagnosis.blocks.MOST_CELLS_KEPT", 100)
    assert summary(FRAME[::-1])[0] == expected


def test_features_are_named_as_other_columns_are():
    assert summary(FRAME, features="Site,lo*")[1] == ["site", "load"]
    with pytest.raises(od.InputError, match=r"features: there is no column 'sight'"):
        od.diagnose(data=FRAME, features=["sight"])


def test_two_files(tmp_path):
    FRAME.assign(y_pred=FRAME.y_true).to_csv(tmp_path / "old.csv", index=False)
    FRAME[["id", "y_true", "y_pred"]][::-1].to_csv(tmp_path / "new.csv", index=False)
    texts, *_ = summary({"old": tmp_path / "old.csv", "new": tmp_path / "new.csv"})
    assert texts == summary(FRAME)[0]
