"""Periods and bins are the same by every route and in any row order, and a file's times are never held all at once."""

import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import offdiag as od


def _table(rows):
    random = np.random.default_rng(0)
    when = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(90 * 86_400, size=rows), "s"))
    when[::50] = pd.NaT
    truth, pred = random.choice(["cat", "dog"], (2, rows))
    frame = {"y_true": truth, "y_pred": pred, "when": when, "zoned": when.dt.tz_localize("Asia/Kolkata")}
    frame |= {"written": when.dt.strftime("%d/%m/%Y %H:%M"), "load": random.gamma(2, 7, rows).round(6)}
    return pd.DataFrame(frame | {"site": random.choice(["a", "b"], rows), "w": random.integers(4, size=rows) / 2})


FRAME = _table(500)
CASES = [
    {"by": "when", "by_bins": "week"},
    {"by": "zoned", "by_bins": "day"},
    {"by": "written", "by_bins": 3, "sample_weight": "w"},
    {"by": ["site", "load", "written"], "by_bins": {"load": 4, "written": ["2024-02-01"]}},
]


def summary(report):
    return [(key, part.n, round(part["accuracy"].value, 9)) for key, part in report.slices.items()]


def assert_same(data, case):
    arrays = {name: FRAME[value] if name != "by_bins" else value for name, value in case.items()}
    report = od.evaluate("y_true", "y_pred", data=data, **case)
    assert summary(report) == summary(od.evaluate(FRAME.y_true, FRAME.y_pred, **arrays))
    assert len(report.rows("cat", "dog", limit=3)) == 3


def test_engines(load):
    # Spark would take times without a zone to be in its session's.
    rows = pa.Table.from_pandas(FRAME.sort_values("written").assign(when=FRAME.when.dt.tz_localize("UTC")))
    for case in CASES:
        assert_same(load(rows), case)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("route", ["pandas", "arrow", "csv", "parquet"])
def test_frames_and_files(tmp_path, small_chunks, route, case):
    # The first rows cannot show the order of day and month.
    data = FRAME.sort_values("written").reset_index(drop=True)
    if route in ("csv", "parquet"):
        getattr(data, f"to_{route}")(tmp_path / f"rows.{route}", index=False)
        data = tmp_path / f"rows.{route}"
    assert_same(pa.Table.from_pandas(data) if route == "arrow" else data, case)


@pytest.mark.parametrize("bins", [None, 100])
def test_with_scores(tmp_path, small_chunks, bins):
    FRAME.assign(p=np.linspace(0, 1, len(FRAME))).to_csv(tmp_path / "rows.csv", index=False)
    report = od.evaluate(
        "y_true", "y_pred", data=tmp_path / "rows.csv", proba="p", positive="dog", bins=bins, **CASES[0]
    )
    assert summary(report) == summary(od.evaluate(data=FRAME, **CASES[0]))


@pytest.mark.parametrize("by_bins", ["week", 5])
def test_memory_does_not_grow_with_the_distinct_times(tmp_path, monkeypatch, by_bins):
    monkeypatch.setattr("offdiag.read.pipeline.VALUES_A_CHUNK", 15_000)
    monkeypatch.setattr("offdiag.read.bins.ROWS_A_CHUNK", 5_000)
    monkeypatch.setattr("offdiag.read.quantiles.MOST_RANGES", 2_000)
    peaks = []
    for rows in (20_000, 20_000, 120_000):
        _table(rows)[["y_true", "y_pred", "when"]].to_csv(tmp_path / "rows.csv", index=False)
        tracemalloc.start()
        od.evaluate(data=tmp_path / "rows.csv", by="when", by_bins=by_bins)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    # The first run loads modules.
    assert peaks[2] < 1.5 * peaks[1]


def command(folder, *arguments):
    return subprocess.run([sys.executable, "-m", "offdiag", *arguments], cwd=folder, capture_output=True, text=True)


def test_the_command(tmp_path):
    FRAME.to_csv(tmp_path / "rows.csv", index=False)
    flags = ["--by", "site,load,written", "--by-bins", "load=4,written=2024-02-01", "--format", "json"]
    found = json.loads(command(tmp_path, "report", "rows.csv", *flags).stdout)
    assert found["slices"] == json.loads(od.evaluate(data=FRAME, **CASES[3]).render("json"))["slices"]


def test_the_advice_of_the_command_works_and_a_tally_keeps_its_periods(tmp_path):
    (tmp_path / "rows.csv").write_text("y_true,y_pred,day\n0,1,01/02/2024\n1,1,01/03/2024\n")
    flags = ["rows.csv", "--by", "day", "--by-bins", "month"]
    assert "--date-order dmy" in " ".join(command(tmp_path, "report", *flags).stderr.split())
    command(tmp_path, "tally", *flags, "--date-order", "dmy", "-o", "rows.tally")
    found = json.loads(command(tmp_path, "report", "rows.tally", "--format", "json").stdout)
    assert [part["slice"] for part in found["slices"]] == ["2024-02", "2024-03"]
