"""A result holds no connection, thread or temporary file, and opens its source again for rows."""

import io
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import offdiag as od
from offdiag.cli import run

TABLE = "y_true,y_pred,text\na,a,x\nb,a,y\nb,b,z\n"


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.chdir(tmp_path)
    Path("p.csv").write_text(TABLE)
    return folder


@pytest.mark.skipif(sys.platform != "linux", reason="threads and open files are read from /proc")
def test_reports_on_files_hold_nothing(scratch):
    def held():
        return [len(list(Path("/proc/self", kind).iterdir())) for kind in ("task", "fd")], list(scratch.iterdir())

    reports = [od.evaluate(data="p.csv")]
    before = held()
    reports += [od.evaluate(data="p.csv") for _ in range(10)]
    assert [len(report.rows()) for report in reports] == [1] * 11
    (threads, files), folders = held()
    assert (threads <= before[0][0], files <= before[0][1], folders) == (True, True, [])


def test_rows_are_found_from_another_working_folder(scratch, monkeypatch):
    report = od.evaluate(data="p.csv", show="text")
    monkeypatch.chdir(scratch)
    assert [row["text"] for row in report.rows()] == ["y"]
    assert pickle.loads(pickle.dumps(report)).n == 3


def test_the_command_keeps_standard_input_only_while_it_runs(scratch, monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(TABLE.encode())))
    assert run(["rows", "-", "--show", "text"]) == 0
    assert (capsys.readouterr().out.splitlines()[1], list(scratch.iterdir())) == ("1,b,a,y", [])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(TABLE.encode())))
    with pytest.raises(od.InputError, match="second time"):
        od.evaluate(data="-").rows()


@pytest.mark.parametrize("given", [{"encoding": "gbk"}, {"truth_file": "p.csv"}, {"header": False}])
def test_an_option_for_files_is_refused_elsewhere(given):
    for call in ({"y_true": [0], "y_pred": [0]}, {"data": {"y_true": [0], "y_pred": [0]}}):
        with pytest.raises(od.InputError, match=f"{next(iter(given))}= is for reading files"):
            od.evaluate(**call, **given)


def test_a_file_that_is_rewritten_while_it_is_read_is_refused(scratch, monkeypatch):
    from offdiag.read.pipeline import Pipeline

    count = Pipeline.count

    def rewrite_and_count(pipeline):
        before = Path("p.csv").stat()
        Path("p.csv").write_text(TABLE.replace("b,a,y", "b,b,y"))
        os.utime("p.csv", ns=(before.st_atime_ns, before.st_mtime_ns + 10**9))
        return count(pipeline)

    monkeypatch.setattr(Pipeline, "count", rewrite_and_count)
    with pytest.raises(od.InputError, match="changed while it was read"):
        od.evaluate(data="p.csv")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_can_drop_a_report_and_read_the_file_again(scratch):
    script = """
import gc, os, sys, offdiag as od
report = od.evaluate(data="p.csv")
if not (child := os.fork()):
    report = od.evaluate(data="p.csv")
    gc.collect()
    sys.exit(report.n)
print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), len(report.rows()))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert done.stdout.split() == ["3", "1"]
