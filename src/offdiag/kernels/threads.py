"""Runs independent pieces of array work side by side. Results never depend on the number of threads."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TypeVar

from offdiag.errors import InputError

Piece = TypeVar("Piece")
Result = TypeVar("Result")

WORTH_A_THREAD = 500_000
MOST_THREADS = 8


@cache
def _cpu_allowance() -> int:
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    container = Path("/sys/fs/cgroup/cpu.max")
    quota, period = container.read_text().split() if container.is_file() else ("max", "1")
    return cpus if quota == "max" else max(1, min(cpus, int(quota) // int(period)))


def thread_count() -> int:
    """The process's CPU allowance, capped by OFFDIAG_THREADS or else OMP_NUM_THREADS."""
    own = os.environ.get("OFFDIAG_THREADS", "")
    if own and not (own.isdecimal() and int(own)):
        raise InputError(f"OFFDIAG_THREADS is {own!r}. It must be a whole number, 1 or more.")
    limit = own or os.environ.get("OMP_NUM_THREADS", "")
    return min(_cpu_allowance(), (limit.isdecimal() and int(limit)) or MOST_THREADS)


def spread_out(work: Callable[[Piece], Result], pieces: Sequence[Piece], elements: int) -> list[Result]:
    """`work` on each piece, in threads if the pieces hold enough elements between them to gain."""
    threads = min(thread_count(), len(pieces)) if elements >= WORTH_A_THREAD else 1
    if threads <= 1:
        return [work(piece) for piece in pieces]
    from threading import Thread

    waiting = deque(enumerate(pieces))
    results: dict[int, Result] = {}
    failures: dict[int, BaseException] = {}

    def take_pieces() -> None:
        while not failures:
            try:
                at, piece = waiting.popleft()
            except IndexError:
                return
            try:
                results[at] = work(piece)
            except BaseException as failure:
                failures[at] = failure

    # The caller works too, which spares a thread and the wait for it to start.
    others = [Thread(target=take_pieces) for _ in range(threads - 1)]
    for thread in others:
        thread.start()
    take_pieces()
    for thread in others:
        thread.join()
    if failures:
        raise failures[min(failures)]
    return [results[at] for at in range(len(pieces))]


def row_blocks(rows: int, width: int = 1, elements: int = 1 << 20) -> list[slice]:
    """Slices that cut the rows into blocks of about `elements` values."""
    step = max(1, elements // max(width, 1))
    return [slice(start, start + step) for start in range(0, rows, step)]
