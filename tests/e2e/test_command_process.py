"""What only a real process shows: pipes, signals, terminals and what is imported."""

import errno
import json
import os
import signal
import subprocess
import sys
from contextlib import redirect_stdout
from types import SimpleNamespace

import duckdb
import pytest

from offdiag.cli import run

COMMAND = [sys.executable, "-m", "offdiag"]
TABLE = "y_true,y_pred\n猫,猫\n狗,猫\n狗,狗\n".encode()
on_posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and a pseudo-terminal")


def test_standard_input_under_an_ascii_locale():
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run([*COMMAND, "report", "-"], input=TABLE, capture_output=True, env=ascii_only)
    assert (done.returncode, done.stderr) == (0, b"")
    assert "猫" in done.stdout.decode()


@pytest.mark.parametrize("name", ["p.csv", "p.parquet", "p.json"])
def test_a_small_report_loads_no_heavy_library(tmp_path, name):
    with duckdb.connect() as connection:
        rows = "SELECT range % 2 AS y_true, range / 40 AS proba FROM range(40)"
        connection.execute(f"COPY ({rows}) TO '{tmp_path / name}'")
    script = "import sys; from offdiag.cli import run; run(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    arguments = ["report", tmp_path / name, "--format", "json"]
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert json.loads(done.stdout)["n"] == 40
    heavy = {"pandas", "pyarrow", "polars", "scipy", "rich", "matplotlib", "narwhals", "jinja2", "charset_normalizer"}
    assert not heavy & set(done.stderr.split())


@on_posix
def test_a_closed_pipe_is_quiet_and_keeps_the_verdict():
    reader, writer = os.pipe()
    os.close(reader)
    arguments = [*COMMAND, "check", "-", "--require", "accuracy.low >= 0.99"]
    done = subprocess.run(arguments, input=TABLE, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


@on_posix
def test_long_work_shows_a_bar_and_stops_cleanly_at_ctrl_c(tmp_path):
    # Many names for one file make minutes of work from a few megabytes.
    (shards := tmp_path / "shards").mkdir()
    (scratch := tmp_path / "scratch").mkdir()
    with duckdb.connect() as connection:
        rows = "SELECT range & 1 AS y_true, 1 AS y_pred FROM range(20_000_000)"
        connection.execute(f"COPY ({rows}) TO '{shards}/0.parquet'")
    for number in range(1, 300):
        os.link(shards / "0.parquet", shards / f"{number}.parquet")
    screen, terminal = os.openpty()
    environment = os.environ | {"TMPDIR": str(scratch), "TERM": "xterm"}
    with subprocess.Popen(
        [*COMMAND, "report", shards], stdout=subprocess.PIPE, stderr=terminal, env=environment
    ) as job:
        os.close(terminal)
        shown = b""
        while not any(b" %d%%" % percent in shown or b"m%d%%" % percent in shown for percent in range(1, 100)):
            shown += os.read(screen, 65536)
        job.send_signal(signal.SIGINT)
        assert (job.wait(60), job.stdout.read()) == (130, b"")
    assert b"Traceback" not in os.read(screen, 65536)
    os.close(screen)
    assert not list(scratch.iterdir())


@on_posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_to_stop_leaves_no_copy_of_standard_input(tmp_path, name):
    number, environment = getattr(signal, name), os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(
        [*COMMAND, "report", "-"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=environment,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as job:
        # More than a pipe holds, so the copy has begun once this returns.
        job.stdin.write(TABLE * 100_000)
        job.stdin.flush()
        assert list(tmp_path.iterdir())
        job.send_signal(number)
        assert (job.communicate(timeout=60)[1], job.returncode) == (b"", -number)
    assert not list(tmp_path.iterdir())


@on_posix
def test_closed_standard_input_is_bad_input():
    done = subprocess.run([*COMMAND, "report", "-"], capture_output=True, text=True, preexec_fn=lambda: os.close(0))
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("offdiag: - stands for standard input, which is closed.")


@on_posix
@pytest.mark.parametrize("how", ["closed", "broken"])
def test_a_check_passes_without_standard_error(tmp_path, how):
    reader, writer = os.pipe()
    os.close(reader)
    arguments = [*COMMAND, "check", "-", "--require", "accuracy >= 0.5", "--format", "json", "-o", tmp_path / "v.md"]
    close = (lambda: os.close(2)) if how == "closed" else None
    done = subprocess.run(arguments, input=TABLE, stdout=subprocess.PIPE, stderr=writer, preexec_fn=close)
    os.close(writer)
    assert (done.returncode, json.loads(done.stdout)["status"]) == (0, "pass")


@pytest.mark.parametrize(("platform", "status"), [("win32", 0), ("linux", 2)])
def test_windows_calls_a_closed_pipe_an_invalid_argument(tmp_path, monkeypatch, platform, status):
    (path := tmp_path / "rows.csv").write_bytes(TABLE)
    with (tmp_path / "out").open("w") as file:

        def write(_):
            raise OSError(errno.EINVAL, "Invalid argument")

        closed = SimpleNamespace(write=write, fileno=file.fileno)
        monkeypatch.setattr(
            "offdiag.cli.terminal.sys", SimpleNamespace(**vars(sys) | {"platform": platform, "stdout": closed})
        )
        with redirect_stdout(closed):
            assert run(["check", str(path), "--require", "accuracy >= 0.5"]) == status
