"""Lets the command clean up when it is told to stop, as it does at Ctrl-C."""

from __future__ import annotations

import signal
from collections.abc import Iterator
from contextlib import contextmanager

# Windows has no SIGHUP.
STOPS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def unwinding_on_stop() -> Iterator[None]:
    """A signal to stop unwinds the work, which deletes its scratch files, and only then ends the process."""
    received: list[int] = []

    def unwind(number: int, _frame: object) -> None:
        received.append(number)
        # A second signal must not cut the cleaning short.
        if len(received) == 1:
            raise KeyboardInterrupt

    # One that is ignored, as under nohup, stays ignored.
    handled = [number for number in STOPS if signal.getsignal(number) == signal.SIG_DFL]
    for number in handled:
        signal.signal(number, unwind)
    try:
        yield
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
