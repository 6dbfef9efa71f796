"""Locks that a fork waits for, so that the child inherits neither a held lock nor a half-made change."""

from __future__ import annotations

import os
from collections.abc import Callable
from threading import RLock
from weakref import WeakSet

_guard = RLock()
_alive: WeakSet[RLock] = WeakSet()
_held_for_fork: list[RLock] = []
# Work that the child could not do. It runs once every lock is held.
before_fork: list[Callable[[], None]] = []


def new_lock() -> RLock:
    """Reentrant, so that a signal handler can save a tally. Never call this while holding another such lock."""
    lock = RLock()
    with _guard:
        _alive.add(lock)
    return lock


def _hold_all() -> None:
    _guard.acquire()
    for lock in list(_alive):
        lock.acquire()
        _held_for_fork.append(lock)
    for finish in before_fork:
        finish()


def _release_all() -> None:
    while _held_for_fork:
        _held_for_fork.pop().release()
    _guard.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_hold_all, after_in_parent=_release_all, after_in_child=_release_all)
