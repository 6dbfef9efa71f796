"""The table of all the rules that a run checked, and the changes that it accepted."""

from __future__ import annotations

import sys
from typing import Any

import pytest

HEADER = ["test", "outcome", "rule", "measured", "note"]


def lines_of(item: pytest.Item) -> list[list[str]]:
    """The test's lines for the table, each with the cells of HEADER. Pytest has a stash for such things only from 7."""
    lines: list[list[str]] = vars(item).setdefault("_offdiag_lines", [])
    return lines


def accepted_by(item: pytest.Item) -> list[str]:
    """A sentence for each baseline that the test changed."""
    accepted: list[str] = vars(item).setdefault("_offdiag_accepted", [])
    return accepted


class Summary:
    def __init__(self, config: pytest.Config) -> None:
        self._lines: list[list[str]] = []
        self._accepted: list[str] = []
        self._shown = False
        given = config.getoption("offdiag_markdown")
        self._markdown = given and config.invocation_params.dir / given
        if self._markdown and (self._markdown.is_dir() or not self._markdown.parent.is_dir()):
            raise pytest.UsageError(f"--offdiag-markdown needs a file in a folder that exists, not {given}.")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._lines += getattr(report, "offdiag", ())
        self._accepted += getattr(report, "offdiag_accepted", ())

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._lines:
            from offdiag.render.text import to_text

            terminalreporter.section("offdiag")
            terminalreporter.line(to_text([self._table(), *self._changes()]))
            self._shown = True

    def pytest_unconfigure(self) -> None:
        # --no-summary hides the table, but a baseline never changes without a word.
        if self._accepted and not self._shown:
            from offdiag.render.text import to_text

            sys.stdout.write(f"{to_text(self._changes())}\n")

    def pytest_sessionfinish(self) -> None:
        if self._markdown:
            from offdiag.output import write_atomically
            from offdiag.render.markdown import to_comment

            text = (
                to_comment([self._table(), *self._changes()], "The log of the run has them all")
                if self._lines
                else "No offdiag check ran."
            )
            write_atomically(self._markdown, f"{text}\n".encode())

    def _changes(self) -> list[Any]:
        from offdiag.render.blocks import Bullets

        return [Bullets("Accepted by --offdiag-update", sorted(self._accepted))] if self._accepted else []

    def _table(self) -> Any:
        from offdiag.render.blocks import Grid

        # Sorted, since workers finish in any order.
        lines = sorted(self._lines, key=lambda line: line[0])
        has_notes = any(line[-1] for line in lines)
        width = len(HEADER) if has_notes else len(HEADER) - 1
        return Grid(None, HEADER[:width], [line[:width] for line in lines], range(width), status_column=1)
