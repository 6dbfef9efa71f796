"""The table of all the rules that a run checked."""

from __future__ import annotations

from typing import Any

import pytest

HEADER = ["test", "outcome", "rule", "measured", "note"]


def lines_of(item: pytest.Item) -> list[list[str]]:
    """The test's lines for the table, each with the cells of HEADER. Pytest has a stash for such things only from 7."""
    lines: list[list[str]] = vars(item).setdefault("_offdiag_lines", [])
    return lines


class Summary:
    def __init__(self, config: pytest.Config) -> None:
        self._lines: list[list[str]] = []
        given = config.getoption("offdiag_markdown")
        self._markdown = given and config.invocation_params.dir / given
        if self._markdown and (self._markdown.is_dir() or not self._markdown.parent.is_dir()):
            raise pytest.UsageError(f"--offdiag-markdown needs a file in a folder that exists, not {given}.")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._lines += getattr(report, "offdiag", ())

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._lines:
            from offdiag.render.text import to_text

            terminalreporter.section("offdiag")
            terminalreporter.line(to_text([self._table()]))

    def pytest_sessionfinish(self) -> None:
        if self._markdown:
            from offdiag.output import write_atomically
            from offdiag.render.markdown import to_comment

            text = (
                to_comment([self._table()], "The log of the run has them all")
                if self._lines
                else "No offdiag check ran."
            )
            write_atomically(self._markdown, f"{text}\n".encode())

    def _table(self) -> Any:
        from offdiag.render.blocks import Grid

        # Sorted, since workers finish in any order.
        lines = sorted(self._lines, key=lambda line: line[0])
        has_notes = any(line[-1] for line in lines)
        width = len(HEADER) if has_notes else len(HEADER) - 1
        return Grid(None, HEADER[:width], [line[:width] for line in lines], range(width), status_column=1)
