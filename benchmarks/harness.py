"""Times offdiag beside its peers in one run, after checking that their answers agree."""

from __future__ import annotations

import gc
import time
import tracemalloc
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

# Rounds go on until this many seconds are spent. A peer slower than SLOW runs only once, and any other leaves the
# rounds after the third once it has had that long in all.
BUDGET = 2.0
SLOW = 8.0
MOST_ROUNDS = 200
# Ten times the work may take this many times as long.
MOST_GROWTH = 12


@dataclass(frozen=True)
class Peer:
    name: str
    run: Callable[[], Any]
    # Takes our answer and the peer's. None where the peer has no answer, as with an import.
    agrees: Callable[[Any, Any], bool] | None
    # The target: the peer's time, plus `allowance` seconds of ours, over our time is at least this.
    target: float | None = None
    allowance: float = 0.0
    # The peer does this fraction of the work, and its time is scaled up.
    fraction: float = 1.0


@dataclass(frozen=True)
class Yardstick:
    """Work that does not do the job, such as reading the input once. Our time is given as a multiple of its time."""

    name: str
    run: Callable[[], Any]
    # The target: our time is at most this many times its time.
    most: float | None = None


@dataclass(frozen=True)
class Case:
    name: str
    ours: Callable[[], Any]
    peers: Sequence[Peer | Yardstick] = ()
    most_megabytes: float | None = None
    # For work done in another process: its peak memory in bytes, from our answer.
    memory: Callable[[Any], int] | None = None
    # How many calls one run makes, where times are given for each.
    calls: int = 1
    # After the first run: the fewest rounds, and the seconds after which no more are begun.
    rounds: int = 3
    budget: float = BUDGET


def same_matrix(report: Any, matrix: Any) -> bool:
    return np.array_equal(report.confusion.to_numpy(), np.asarray(matrix))


def one_read(*arrays: Any, most: float | None = None) -> Yardstick:
    return Yardstick("One read: max() of each input", lambda: [array.max() for array in arrays], most)


def growth(name: str, build: Callable[[int], Callable[[], Any]], size: int, **limits: Any) -> Case:
    """The work that `build` makes at this size, timed beside the same work at a tenth of it."""
    smaller = Yardstick(f"The same with {size // 10:,}", build(size // 10), MOST_GROWTH)
    return Case(name.format(size), build(size), [smaller], **limits)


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


def _beside_peer(peer: Peer, ours: float, seconds: float) -> tuple[float, str, str, bool]:
    """The peer's time, the ratio and the target as they are printed, and whether the target is met."""
    theirs = seconds / peer.fraction
    ratio = f"{theirs / ours:,.{0 if theirs / ours >= 20 else 2}f}x"
    if peer.target is None:
        return theirs, ratio, "", True
    target = f"{peer.target:.3g}x".replace("1e+03", "1,000") + f" + {peer.allowance} s" * bool(peer.allowance)
    return theirs, ratio, target, theirs / peer.target + peer.allowance >= ours


def _beside_yardstick(yardstick: Yardstick, ours: float, seconds: float) -> tuple[float, str, str, bool]:
    multiple = f"{ours / seconds:,.2f} times"
    if yardstick.most is None:
        return seconds, multiple, "", True
    return seconds, multiple, f"at most {yardstick.most:g}", ours <= yardstick.most * seconds


def measure(case: Case) -> tuple[list[str], bool]:
    """Markdown rows for the case, and whether it met its targets. Each time is the best of interleaved rounds."""
    runs = [case.ours, *(peer.run for peer in case.peers)]
    gc.collect()
    best, answers = (list(column) for column in zip(*map(_timed, runs), strict=True))
    for peer, theirs in zip(case.peers, answers[1:], strict=True):
        if isinstance(peer, Peer) and peer.agrees and not peer.agrees(answers[0], theirs):
            raise AssertionError(f"{case.name}: offdiag and {peer.name} disagree")
    spent, rounds, each_spent = 0.0, 0, list(best)
    while rounds < case.rounds or (spent < case.budget and rounds < MOST_ROUNDS):
        for at, run in enumerate(runs):
            if at == 0 or (best[at] if rounds < 3 else each_spent[at]) < SLOW:
                seconds = _timed(run)[0]
                each_spent[at] += seconds
                best[at], spent = min(best[at], seconds), spent + seconds * (at == 0 or best[at] < BUDGET / 20)
        rounds += 1
    megabytes = (case.memory(answers[0]) if case.memory else _peak_bytes(case.ours)) / 1e6
    met = case.most_megabytes is None or megabytes <= case.most_megabytes
    memory = f"{megabytes:,.0f} MB" + ("" if met else f" (at most {case.most_megabytes:.0f}, missed)")
    own = [case.name, _duration(best[0] / case.calls), memory]
    rows = []
    for peer, seconds in zip(case.peers, best[1:], strict=True):
        judged = _beside_peer if isinstance(peer, Peer) else _beside_yardstick
        theirs, ratio, target, reached = judged(peer, best[0], seconds)
        cells = [peer.name, _duration(theirs / case.calls), ratio, target + ", missed" * (not reached)]
        rows.append([*(own if not rows else ["", "", ""]), *cells])
        met = met and reached
    return [f"| {' | '.join(row)} |" for row in rows or [[*own, "", "", "", ""]]], met


HEADER = "| Work | offdiag | Peak memory | Set beside | Its time | Ratio | Target |\n|---|--:|--:|---|--:|--:|--:|"
