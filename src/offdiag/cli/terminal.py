"""Standard output, messages on standard error, and the progress bar."""

from __future__ import annotations

import errno
import io
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

from offdiag.errors import InputError
from offdiag.render.text import printable

SECONDS_BEFORE_PROGRESS = 1.0


def say(message: str) -> None:
    """Write to standard error. Control characters from a file or a path show as escapes."""
    # With no standard error, `print` would put the message among the results.
    if sys.stderr is None:
        return
    try:
        print(printable(message), file=sys.stderr, flush=True)
    except OSError:
        _silence(sys.stderr)


def complain(message: str) -> None:
    say(f"offdiag: {message}")


def emit(text: str) -> None:
    """Write a result to standard output: in UTF-8, unless a terminal there uses something else."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=sys.stdout.encoding if sys.stdout.isatty() else "utf-8", errors="replace")
    try:
        print(text, flush=True)
    except OSError as error:
        _silence(sys.stdout)
        # Windows reports a pipe that its reader has closed as an invalid argument.
        closed = isinstance(error, BrokenPipeError) or (sys.platform == "win32" and error.errno == errno.EINVAL)
        if not closed:
            raise InputError(f"Cannot write to standard output: {error.strerror}.") from None


def _silence(stream: TextIO) -> None:
    """Nothing more can be written there, and Python would try again as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def progress(percent: Callable[[], float]) -> Iterator[None]:
    """Shows a bar on a terminal once the work has gone on for a while. `percent` is negative if unknown."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield
        return
    done = threading.Event()

    def draw() -> None:
        if done.wait(SECONDS_BEFORE_PROGRESS):
            return
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task("Reading", total=100)
            while not done.wait(0.1):
                if (now := percent()) >= 0:
                    bar.update(task, completed=now)

    thread = threading.Thread(target=draw, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
