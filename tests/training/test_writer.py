"""One log has one writer at a time."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import offdiag as od

Y = [0, 1, 0, 1]
# It writes an epoch, forks a worker that outlives it, and waits to be killed.
OTHER_RUN = """
import os, sys, offdiag as od
evaluator = od.Evaluator("accuracy", log=sys.argv[1])
evaluator.evaluate([0, 1], [0, 1])
if not hasattr(os, "fork") or os.fork() == 0:
    print("written", flush=True)
sys.stdin.read()
"""


@pytest.fixture
def log(tmp_path):
    return tmp_path / "run.jsonl"


def started(log):
    evaluator = od.Evaluator("accuracy", log=log)
    evaluator.evaluate(Y, Y)
    return evaluator


def epochs(log):
    return list(od.read_history(log).series())


def test_of_two_live_evaluators_the_second_to_write_is_refused(log):
    first, second = od.Evaluator("accuracy", log=log), od.Evaluator("accuracy", log=log)
    first.evaluate(Y, Y)
    with pytest.raises(od.InputError, match="its own log="):
        second.evaluate(Y, Y[::-1])
    first.evaluate(Y, Y)
    assert [x["accuracy"] for x in od.read_history(log)] == [1, 1]
    assert len(second.history) == 0


def test_a_notebook_cell_can_run_again_while_the_old_evaluator_lives_on(log):
    old = started(log)
    new = started(log)
    with pytest.raises(od.InputError, match="make a new Evaluator"):
        old.evaluate(Y, Y)
    new.evaluate(Y, Y)
    assert epochs(log) == [1, 2, 3]


def test_another_thread_is_refused_until_the_first_closes(log):
    first = started(log)
    with ThreadPoolExecutor(1) as pool:
        with pytest.raises(od.InputError, match=r"another thread.*close\(\)"):
            pool.submit(started, log).result()
        first.evaluate(Y, Y)
        first.close()
        pool.submit(started, log).result()
    assert epochs(log) == [1, 2, 3]


def test_another_process_is_refused_until_it_dies(log):
    command = [sys.executable, "-c", OTHER_RUN, log]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as other:
        assert other.stdout.readline() == "written\n"
        evaluator = od.Evaluator("accuracy", log=log).update(Y, Y)
        with pytest.raises(od.InputError, match="another process"):
            evaluator.end_epoch()
        assert epochs(log) == [1]
        other.kill()
        other.wait()
        assert evaluator.end_epoch()["validation"].n == 4
    assert epochs(log) == [1, 2]


def test_the_lock_outlasts_readers_and_older_evaluators_but_not_close(log):
    def other_run():
        return subprocess.run([sys.executable, "-c", OTHER_RUN, log], input="", capture_output=True, text=True)

    old, new = started(log), started(log)
    old.close()
    assert epochs(log) == [1, 2]
    assert "another process" in other_run().stderr
    new.close()
    assert other_run().returncode == 0
    assert epochs(log) == [1, 2, 3]


def test_a_pickled_copy_goes_on_only_from_the_log_that_it_saw(log):
    saved = pickle.dumps(started(log))
    pickle.loads(saved).evaluate(Y, Y)
    with pytest.raises(od.InputError, match="has been written to"):
        pickle.loads(saved).evaluate(Y, Y)
    assert epochs(log) == [1, 2]


def test_a_deleted_log_starts_again(log):
    evaluator = started(log)
    log.unlink()
    evaluator.evaluate(Y, Y)
    assert epochs(log) == [2]


def test_a_failed_write_is_not_taken_for_another_writers(log, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    evaluator = started(log)
    with monkeypatch.context() as patched:
        patched.setattr(os, "fsync", full)
        with pytest.raises(od.InputError, match="No space"):
            evaluator.evaluate(Y, Y)
    evaluator.evaluate(Y, Y)
    assert epochs(log) == [1, 2]
