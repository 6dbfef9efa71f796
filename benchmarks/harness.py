"""Times offdiag beside its peers in one run, after checking that their answers agree."""

from __future__ import annotations

import gc
import time
import tracemalloc
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

# Rounds go on until this many seconds are spent. A peer slower than SLOW runs only once.
BUDGET = 2.0
SLOW = 8.0
MOST_ROUNDS = 200


@dataclass(frozen=True)
class Peer:
    name: str
    run: Callable[[], Any]
    # Takes our answer and the peer's. None only for a floor, such as reading the input once.
    agrees: Callable[[Any, Any], bool] | None
    # The target: the peer's time, plus `allowance` seconds of ours, over our time is at least this.
    target: float | None = None
    allowance: float = 0.0
    # The peer does this fraction of the work, and its time is scaled up.
    fraction: float = 1.0


@dataclass(frozen=True)
class Case:
    name: str
    ours: Callable[[], Any]
    peers: Sequence[Peer] = ()
    most_megabytes: float | None = None
    # For work done in another process: its peak memory in bytes, from our answer.
    memory: Callable[[Any], int] | None = None
    # How many calls one run makes, where times are given for each.
    calls: int = 1


def _timed(run: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    answer = run()
    return time.perf_counter() - start, answer


def _peak_bytes(run: Callable[[], Any]) -> int:
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _duration(seconds: float) -> str:
    unit, factor = next((u, f) for u, f in (("s", 1), ("ms", 1e3), ("µs", 1e6)) if seconds * f >= 1 or f == 1e6)
    return f"{seconds * factor:.3g} {unit}" if seconds < 1000 else f"{seconds:,.0f} s"


def measure(case: Case) -> tuple[list[str], bool]:
    """Markdown rows for the case, and whether it met its targets. Each time is the best of interleaved rounds."""
    runs = [case.ours, *(peer.run for peer in case.peers)]
    gc.collect()
    best, answers = (list(column) for column in zip(*map(_timed, runs), strict=True))
    for peer, theirs in zip(case.peers, answers[1:], strict=True):
        if peer.agrees and not peer.agrees(answers[0], theirs):
            raise AssertionError(f"{case.name}: offdiag and {peer.name} disagree")
    spent, rounds = 0.0, 0
    while rounds < 3 or (spent < BUDGET and rounds < MOST_ROUNDS):
        for at, run in enumerate(runs):
            if at == 0 or best[at] < (SLOW if rounds < 3 else BUDGET):
                seconds = _timed(run)[0]
                best[at], spent = min(best[at], seconds), spent + seconds * (at == 0 or best[at] < BUDGET / 20)
        rounds += 1
    megabytes = (case.memory(answers[0]) if case.memory else _peak_bytes(case.ours)) / 1e6
    met = case.most_megabytes is None or megabytes <= case.most_megabytes
    memory = f"{megabytes:,.0f} MB" + ("" if met else f" (MISSED: {case.most_megabytes:.0f})")
    own = [case.name, _duration(best[0] / case.calls), memory]
    rows = []
    for peer, seconds in zip(case.peers, best[1:], strict=True):
        theirs = seconds / peer.fraction
        reached = peer.target is None or theirs / peer.target + peer.allowance >= best[0]
        target = "" if peer.target is None else f"{peer.target:.3g}x".replace("1e+03", "1,000")
        target += f" + {peer.allowance} s" * bool(peer.allowance) + " MISSED" * (not reached)
        ratio = f"{theirs / best[0]:,.{0 if theirs / best[0] >= 20 else 2}f}x"
        rows.append([*(own if not rows else ["", "", ""]), peer.name, _duration(theirs / case.calls), ratio, target])
        met = met and reached
    return [f"| {' | '.join(row)} |" for row in rows or [[*own, "", "", "", ""]]], met


HEADER = "| Work | offdiag | Peak memory | Peer | Its time | Ratio | Target |\n|---|--:|--:|---|--:|--:|--:|"
