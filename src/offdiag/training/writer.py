"""Appends to a log, and refuses a second writer, whose records would hide the first's."""

from __future__ import annotations

import errno
import gc
import os
import sys
import threading
import weakref
from pathlib import Path
from typing import Any, BinaryIO

from offdiag.errors import InputError, option

# Windows keeps readers out of the bytes that are locked, so the lock lies beyond the end of any log.
_LOCKED_BYTE = 2**31 - 2


class _Claim:
    """This process's lock on one log. It ends with the process, or with the last writer that refers to it."""

    def __init__(self, path: Path) -> None:
        descriptor = os.open(path, os.O_RDWR)
        self.release = weakref.finalize(self, os.close, descriptor)
        self.thread = threading.current_thread()
        if not _lock(descriptor):
            self.release()
            raise _in_use(path, "process")


# By each file's device and inode, so that another path to the same file finds the same claim.
_claims: weakref.WeakValueDictionary[tuple[int, int], _Claim] = weakref.WeakValueDictionary()
_appending = threading.Lock()


class Writer:
    """Claims the log at its first write, since every rank makes an evaluator before it knows which will write."""

    def __init__(self, path: Path) -> None:
        """A log that cannot be written fails now, not after the first epoch."""
        self.path = path
        self._claim: _Claim | None = None
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("ab") as file:
                self._size = file.tell()
        except OSError as error:
            raise _unwritable(path, error) from error

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_claim": None}

    def append(self, lines: str) -> None:
        try:
            with _appending, self.path.open("a+b") as file:
                self._claim = self._claimed(file)
                file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
                # A killed run may have left half a line, which must not swallow this one.
                opening = "" if file.read(1) in (b"", b"\n") else "\n"
                try:
                    with file:
                        file.write((opening + lines).encode())
                        file.flush()
                        os.fsync(file.fileno())
                finally:
                    # Part of a failed write may be there too, and is not another writer's.
                    self._size = self.path.stat().st_size
        except OSError as error:
            raise _unwritable(self.path, error) from error

    def close(self) -> None:
        with _appending:
            if self._claim is not None and self._claim.release.alive and self._wrote_last():
                self._claim.release()
            self._claim = None

    def _wrote_last(self) -> bool:
        """Whether the log is as this writer left it or found it. One that was deleted or emptied starts again."""
        return not self.path.exists() or self.path.stat().st_size in (0, self._size)

    def _claimed(self, file: BinaryIO) -> _Claim:
        status = os.fstat(file.fileno())
        identity = (status.st_dev, status.st_ino)
        if self._busy_in_another_thread(identity):
            # Its evaluator may be gone but for a reference cycle.
            gc.collect()
            if self._busy_in_another_thread(identity):
                raise _in_use(self.path, "thread")
        # In the same thread, a newer evaluator takes over: a notebook may keep the old one alive for ever.
        claim = _claims.get(identity)
        is_new = claim is None or not claim.release.alive
        if claim is None or is_new:
            claim = _claims[identity] = _Claim(self.path)
        if not self._wrote_last():
            if is_new:
                claim.release()
            raise InputError(
                f"{self.path} has been written to since this evaluator last saw it, and two runs' records would hide "
                f"each other. Give each run its own {option('log')}. To go on from what the log now holds, make a "
                f"new Evaluator."
            )
        claim.thread = threading.current_thread()
        return claim

    def _busy_in_another_thread(self, identity: tuple[int, int]) -> bool:
        claim = _claims.get(identity)
        if claim is None or claim is self._claim or not claim.release.alive:
            return False
        return claim.thread is not threading.current_thread() and claim.thread.is_alive()


def _lock(descriptor: int) -> bool:
    """False if another process has the lock. Some network file systems have no locks, and there the size must do."""
    try:
        if sys.platform == "win32":
            import msvcrt

            os.lseek(descriptor, _LOCKED_BYTE, os.SEEK_SET)
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return error.errno not in (errno.EACCES, errno.EAGAIN)
    return True


def _in_use(path: Path, by: str) -> InputError:
    return InputError(
        f"An evaluator in another {by} is writing {path}, and two runs' records would hide each other. Give each "
        f"run its own {option('log')}. If the other run is over, call its evaluator's close()."
    )


def _unwritable(path: Path, error: OSError) -> InputError:
    return InputError(f"Cannot write {path}: {error.strerror}.")


def _drop_inherited_claims() -> None:
    """A DataLoader's forked worker can outlive its run, and must not keep the log locked."""
    global _appending
    _appending = threading.Lock()
    for claim in list(_claims.values()):
        claim.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_drop_inherited_claims)
