"""One tally, shared by threads and inherited by forks."""

import copy
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import offdiag as od

CODES = np.arange(256) % 3
WORDS = np.array(["a", "b", "c"])[CODES]


@pytest.fixture(autouse=True)
def frequent_switches():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)


def together(*jobs):
    with ThreadPoolExecutor(len(jobs)) as pool:
        return [future.result() for future in [pool.submit(job) for job in jobs]]


@pytest.mark.parametrize(("labels", "batches"), [(CODES, 1000), (WORDS, 150)])
def test_threads_lose_no_row(labels, batches):
    tally = od.Tally()
    together(*[lambda: [tally.update(labels, labels) for _ in range(batches)]] * 4)
    assert tally.report().support.tolist() == (np.bincount(CODES) * 4 * batches).tolist()


@pytest.mark.parametrize(
    ("kind", "pred"), [(od.Tally, CODES), (od.ComparisonTally, {"old": CODES, "new": CODES[::-1]})]
)
def test_every_look_at_a_busy_tally_sees_whole_batches(tmp_path, kind, pred):
    tally = kind().update(CODES, pred)

    def saved():
        tally.save(tmp_path / "now")
        return kind.load(tmp_path / "now")

    looks = [saved, lambda: copy.copy(tally), lambda: pickle.loads(pickle.dumps(tally)), lambda: kind() + tally]
    writers = [lambda: [tally.update(CODES, pred) for _ in range(200)]] * 2
    readers = [lambda look=look: [look().n for _ in range(20)] for look in [*looks, tally.report]]
    for sizes in together(*readers, *writers)[: len(readers)]:
        assert sizes == sorted(sizes)
        assert not any(size % 256 for size in sizes)
    assert tally.n == 401 * 256


def test_a_copy_is_independent():
    tally = od.Tally().update(CODES, CODES).update(CODES, CODES)
    assert [twin(tally).update(CODES, CODES).n for twin in (copy.copy, copy.deepcopy)] == [768, 768]
    assert tally.n == 512


def test_two_tallies_can_be_added_both_ways_at_once():
    one, other = od.Tally().update(CODES, CODES), od.Tally().update(CODES, CODES)
    sums = together(lambda: {(one + other).n for _ in range(100)}, lambda: {(other + one).n for _ in range(100)})
    assert sums == [{512}, {512}]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_during_updates_gives_the_child_a_working_tally():
    script = """
import os, signal, threading, numpy as np, offdiag as od
codes, tally, done = np.arange(4096) % 3, od.Tally(), threading.Event()
[tally.update(codes, codes) for _ in range(50)]
def work():
    while not done.is_set():
        tally.update(codes, codes)
(thread := threading.Thread(target=work)).start()
for _ in range(20):
    if not (child := os.fork()):
        signal.alarm(60)
        os._exit(tally.update(codes[:7], codes[:7]).n % 4096)
    print(status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    if status != 7:
        break
done.set()
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).stdout.split() == [b"7"] * 20
