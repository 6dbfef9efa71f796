"""The command as a whole process, beside a hand-written DuckDB group-by and a bare import of scikit-learn."""

import compileall
import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import duckdb

import offdiag
from benchmarks.harness import Case, Peer

SMALL_FILE = Path(__file__).parents[1] / "examples" / "digits.csv"
OFFDIAG = str(Path(sys.executable).with_name("offdiag"))
GROUP_BY = """import duckdb, sys
duckdb.sql("set enable_progress_bar = false")
cells = duckdb.sql(f"select y_true, y_pred, count(*) from '{sys.argv[1]}' group by all").fetchall()
print(sum(n for true, pred, n in cells if true == pred) / sum(n for *_, n in cells))"""
# A child's peak memory starts from its parent's, so a small process in between takes the reading.
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))"""


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def report_case(name, path, peers, most_megabytes=None):
    command = (OFFDIAG, "report", str(path))
    peak = partial(output, sys.executable, "-c", PEAK, *command)
    return Case(f"offdiag report, {name}", partial(output, *command), peers, most_megabytes, lambda _: int(peak()))


def same_accuracy(path, _, theirs):
    report = json.loads(output(OFFDIAG, "report", str(path), "--format", "json"))
    return abs(report["metrics"]["accuracy"]["value"] - float(theirs)) < 1e-12


def write(path, rows):
    duckdb.sql("set enable_progress_bar = false")
    pred = "case when hash(i, 1) % 5 < 4 then y_true else (hash(i, 2) % 10)::int end"
    duckdb.sql(f"copy (select (hash(i) % 10)::int y_true, {pred} y_pred from range({rows}) rows(i)) to '{path}'")


def cases(scale):
    # pip compiles what it installs, such as the peers, but not a checkout, which might be compiled at every start.
    compileall.compile_dir(Path(offdiag.__file__).parent, quiet=1)
    importing = Peer(
        "import sklearn.metrics", partial(output, sys.executable, "-c", "import sklearn.metrics"), None, 2.5
    )
    yield report_case("a small CSV", SMALL_FILE, [importing])
    with tempfile.TemporaryDirectory() as folder:
        for rows in (int(20_000_000 * scale), int(200_000_000 * scale)):
            for form in ("CSV", "Parquet"):
                path = Path(folder, f"predictions.{form.lower()}")
                write(path, rows)
                run = partial(output, sys.executable, "-c", GROUP_BY, str(path))
                peer = Peer("DuckDB group-by", run, partial(same_accuracy, path), 1 / 1.3, allowance=0.5)
                yield report_case(f"{rows:,} rows of {form}", path, [peer], 400)
