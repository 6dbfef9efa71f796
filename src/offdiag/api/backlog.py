"""The batches that a tally has taken on a GPU and not yet counted."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile
from weakref import WeakMethod, WeakSet

from offdiag.errors import InputError, listed
from offdiag.read import Reading
from offdiag.read.device.held import Held, HeldLabels
from offdiag.read.device.tensors import bytes_in, wait_for
from offdiag.tally.locks import before_fork

# The backlog is counted at this many batches, or at this many bytes if it also has the fewest batches.
MOST_BATCHES = 256
MOST_BYTES = 256 << 20
FEWEST_BATCHES = 4
# Only batches up to this size are joined, since counting takes about 30 bytes of the device's memory for each row.
MOST_ROWS_TO_JOIN = 1 << 15


@dataclass(frozen=True)
class Waiting:
    # Which call of `update` brought it, from 1.
    number: int
    held: Held
    reading: Reading


class Backlog:
    """Used only under its tally's lock."""

    def __init__(self, take: Callable[[Held, Reading], None]) -> None:
        """`take` is the tally's method that counts a batch in, or raises and changes nothing."""
        # Weak, so that a discarded tally frees the device's memory at once.
        self._take = WeakMethod(take)
        self._waiting: deque[Waiting] = deque()
        self._bytes = 0
        self._counting = False
        self._refused: list[int] = []
        self._first_reason = ""
        _backlogs.add(self)

    def add(self, number: int, held: Held, reading: Reading) -> None:
        """Room is made first, so that a caller who sees this fail may send the batch again."""
        batches = len(self._waiting)
        if batches >= MOST_BATCHES or (batches >= FEWEST_BATCHES and self._bytes >= MOST_BYTES):
            self.count()
        self._waiting.append(Waiting(number, held, reading))
        self._bytes += bytes_in(held.tensors)

    def count(self) -> None:
        """Wait for the device, and count every batch in order. Refusals are kept for `require_all_counted`."""
        if self._counting or not self._waiting:
            return
        # A signal most often comes during this wait. Its handler can then count the batches itself.
        wait_for(tensor for batch in list(self._waiting) for tensor in batch.held.tensors)
        self._counting = True
        try:
            while self._waiting:
                self._count_next()
            self._bytes = 0
        finally:
            self._counting = False

    def _count_next(self) -> None:
        take, first = self._take(), self._waiting[0]
        assert take is not None
        alike = list(takewhile(lambda batch: _can_join(first, batch), self._waiting))
        if len(alike) > 1:
            try:
                take(HeldLabels.joined([x.held for x in alike if isinstance(x.held, HeldLabels)]), first.reading)
            except InputError:
                # One by one, then, to find the bad batches and keep the rest.
                pass
            else:
                for _ in alike:
                    self._waiting.popleft()
                return
        for batch in alike or [first]:
            try:
                take(batch.held, batch.reading)
            except (ValueError, TypeError) as error:
                # Any other error, such as a full device, leaves the batch to be tried again.
                self._first_reason = self._first_reason or str(error)
                self._refused.append(batch.number)
            self._waiting.popleft()

    def require_all_counted(self, notes: dict[str, None]) -> None:
        """Each refusal is raised once, as by its own call. It stays in `notes`, since a debugger may swallow it."""
        if self._counting:
            raise RuntimeError("A signal came while the tally was counting its GPU batches. Read it after the handler.")
        if not self._refused:
            return
        notes[f"These batches on a GPU were refused, and are left out: {listed(self._refused)}."] = None
        (first, *later), reason = self._refused, self._first_reason
        self._refused, self._first_reason = [], ""
        also = f" Also refused: {listed(later)}." if later else ""
        raise InputError(
            f"Batch {first}, counting the calls of update() from 1, was refused: {reason}{also} Batches on a GPU are "
            "checked after their own call. All the others are counted."
        )


def _can_join(first: Waiting, other: Waiting) -> bool:
    if not (isinstance(first.held, HeldLabels) and isinstance(other.held, HeldLabels)):
        return False
    small = len(other.held.tensors[0]) <= MOST_ROWS_TO_JOIN
    return small and first.held.form == other.held.form and first.reading == other.reading


_backlogs: WeakSet[Backlog] = WeakSet()


def _count_all() -> None:
    """A forked process cannot use its parent's GPU."""
    for backlog in list(_backlogs):
        backlog.count()


before_fork.append(_count_all)
