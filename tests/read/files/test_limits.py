"""Refusals past the stated limits, and bounded memory below them."""

import gzip
import re
import subprocess
import sys
import zipfile

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pytest

import offdiag as od
from offdiag.errors import InputError
from offdiag.read import limits, pipeline

# The cap is on writable memory. Threads reserve some each, so the test runs on two cores.
CAPPED = """
import os, resource, sys
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
from offdiag.cli import run
status = run(sys.argv[1:])
print("peak", next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
sys.exit(status)
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")


def capped(*arguments):
    done = subprocess.run([sys.executable, "-c", CAPPED, *map(str, arguments)], capture_output=True, text=True)
    assert "peak" in done.stdout, done.stderr
    assert int(done.stdout.split()[-1]) < 400 * 1024
    return done


def endless(start, byte):
    """Two gigabytes on one line, as a gzip of two megabytes."""
    return gzip.compress(start) + gzip.compress(byte * 2**24) * 128


def workbook(path, far_cell=None, padding=0):
    book = openpyxl.Workbook()
    book.active.append(["y_true", "y_pred"])
    if far_cell:
        book.active[far_cell] = 1
    book.save(path)
    archive = zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1)
    with archive, archive.open("xl/padding.xml", "w") as member:
        for _ in range(padding):
            member.write(bytes(2**24))


def huge_header(path):
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})


OVERSIZED = {
    "line.csv.gz": (lambda path: path.write_bytes(endless(b"y_true,y_pred\n", b"a")), "Line 2 .* 8 MB"),
    "late line.csv.gz": (
        lambda path: path.write_bytes(endless(b"y,pred\n" + b"0,1\n" * 5000, b"a")),
        "Line 5,002",
    ),
    "inner line.csv": (
        lambda path: path.write_text("y,pred\n" + "0,1\n" * 5000 + "0," + "a" * 2**25 + "\n0,1\n"),
        "Line 5,002",
    ),
    "document.json.gz": (lambda path: path.write_bytes(endless(b'{"y_true": [', b" ")), "limit of 128 MB"),
    "lists.json": (lambda path: path.write_text("[" * 10**6), "32 levels"),
    "objects.jsonl": (lambda path: path.write_text('{"a":' * 100 + "1" + "}" * 100), "32 levels"),
    "cell.csv": (
        lambda path: path.write_text(f"y_true,y_pred\n[1],{'[' * 10**5}{']' * 10**5}\n"),
        "flat list",
    ),
    "wide.csv": (lambda path: path.write_text(("1," * 10**5 + "1\n") * 3), "limit is 5,000"),
    "packed.xlsx": (lambda path: workbook(path, padding=65), "limit for a workbook"),
    "far.xlsx": (lambda path: workbook(path, "XFD1048576"), "30,000,000 cells"),
    "shape.npy": (huge_header, "damaged or cut-off"),
}


@on_linux
@pytest.mark.parametrize("name", OVERSIZED)
def test_past_a_limit_the_refusal_takes_little_memory(tmp_path, name):
    make, cause = OVERSIZED[name]
    make(tmp_path / name)
    done = capped("report", tmp_path / name)
    assert done.returncode == 2
    assert re.search(cause, done.stderr), done.stderr


@on_linux
def test_label_metrics_of_a_file_larger_than_the_cap(tmp_path):
    rows = 101_000_000
    columns = "(range & 1)::TINYINT AS y_true, 1 AS y_pred, 0.75::DOUBLE AS confidence"
    with duckdb.connect() as connection:
        connection.execute(f"COPY (SELECT {columns} FROM range({rows})) TO '{tmp_path}/p.parquet'")
    done = capped("report", tmp_path / "p.parquet", "--format", "json")
    assert f'"n": {rows}' in done.stdout
    assert "scores were left out" in done.stdout
    refused = capped("report", tmp_path / "p.parquet", "--confidence", "confidence")
    assert refused.returncode == 2
    assert "--bins" in refused.stderr


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNASKED_ROWS", 10)
    monkeypatch.setattr(pipeline, "VALUES_A_CHUNK", 30)


def test_scores_that_must_give_the_predictions_are_binned_in_a_large_file(read, small_limits):
    # Sorted, so that no batch holds every class.
    content = "label\tprobs\n" + "a\t[0.5, 0.25, 0.25]\n" * 20 + "b\t[0.25, 0.25, 0.5]\n" * 20 + "c\t[0, 0, 1]\n" * 20
    binned, exact = read(content), read(content, proba="probs")
    assert binned.cells == exact.cells == {("a", "a"): 20, ("b", "c"): 20, ("c", "c"): 20}
    assert (binned.counted.options.bins, exact.counted.options.bins) == (2000, None)
    assert "2,000 bins" in binned.notes


def test_a_batch_of_label_ids_is_not_taken_for_indicators(read, small_limits):
    content = "labels\tprobs\n" + "[2]\t[0.25, 0.25, 0.75]\n" * 20 + "[0, 1]\t[0.75, 0.75, 0.25]\n" * 20
    assert read(content, task="multilabel").cells == {(frozenset([2]),) * 2: 20, (frozenset([0, 1]),) * 2: 20}


def test_a_large_file_keeps_the_scores_that_are_asked_for(read, small_limits, monkeypatch):
    content = "y_true,y_pred,proba\n" + "0,0,0.25\n1,1,0.75\n" * 10
    assert read(content).model.kind is None
    assert read(content, bins=10).model.kind == read(content, metrics=["roc_auc"]).model.kind == "proba"
    monkeypatch.setattr(limits, "MAX_EXACT_SCORES", 19)
    with pytest.raises(InputError, match="--bins"):
        read(content, metrics=["roc_auc"])


@pytest.mark.parametrize("columns", [["y_true", "y_pred", "proba"], ["y_true", "proba"]])
def test_a_tally_keeps_the_same_of_a_large_file_as_of_a_small_one(tmp_path, small_limits, monkeypatch, columns):
    frame = pd.DataFrame({"y_true": [0, 1, 1] * 12, "y_pred": [0, 1, 0] * 12, "proba": [0.25, 0.75, 0.125] * 12})
    small, large = tmp_path / "small.csv", tmp_path / "large.csv"
    frame[columns][:6].to_csv(small, index=False)
    frame[columns][6:].to_csv(large, index=False)
    for tally in (
        od.Tally().update(data=small).update(data=large),
        od.Tally().update(data=large) + od.Tally().update(data=small),
    ):
        assert (tally.n, tally.report()["roc_auc"].value) == (36, 0.5)
    monkeypatch.setattr(limits, "MAX_UNASKED_SCORES", 20)
    tally = od.Tally().update(data=small)
    with pytest.raises(InputError, match="bins=2000"):
        tally.update(data=large)
    assert tally.n == 6
    assert od.Tally(bins=2000).update(data=small).update(data=large).n == 36
