"""What the fixture gives a test."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal

import pytest

from offdiag import gates
from offdiag.api.arguments import Given, given_options
from offdiag.api.calls import evaluate
from offdiag.api.signatures import public
from offdiag.api.types import ByBins, ClassLabel, DataSource, Extract, Labels, Metrics, Paths, PerClass, PerRow
from offdiag.baselines.pairing import CURRENT, with_baseline
from offdiag.baselines.predictions import predictions_of
from offdiag.errors import DifferentRowsError, InputError, quoted
from offdiag.gates.checking import hold, parsed
from offdiag.gates.rules import Rule
from offdiag.inputs.options import TaskName
from offdiag.pytest_plugin import baselines
from offdiag.pytest_plugin.accepting import CREATED, REPLACED, is_waived, update
from offdiag.pytest_plugin.summary import accepted_by, lines_of
from offdiag.render.documents.verdict import figure, smallest_caught, worst_case
from offdiag.results.comparison import Comparison
from offdiag.results.report import Report
from offdiag.results.unpaired import UnpairedComparison
from offdiag.results.verdict import Checked, Outcome, Overlap, Verdict

Rules = str | Iterable[str]


class Checker:
    def __init__(self, item: pytest.Item) -> None:
        self._item, self._lines = item, lines_of(item)
        # Pytest 6 has only `fspath`.
        self._file = Path(getattr(item, "path", None) or item.fspath)
        self._claimed: set[str | None] = set()
        # From the nodes and not the node id, which moves with the root folder and with xdist's groups.
        self._test = "::".join(node.name for node in item.listchain() if isinstance(node, pytest.Class | pytest.Item))

    @public
    def check(
        self,
        y_true: PerRow | Report | Comparison | UnpairedComparison | None = None,
        y_pred: PerRow | Rules | None = None,
        *rules: Rules,
        require: Rules | None = None,
        name: str | None = None,
        allow_inconclusive: bool = False,
        data: DataSource | None = None,
        correct: PerRow | None = None,
        proba: PerRow | None = None,
        logits: PerRow | None = None,
        scores: PerRow | None = None,
        confidence: PerRow | None = None,
        id: PerRow | None = None,
        by: PerRow | None = None,
        cluster: PerRow | None = None,
        run: PerRow | None = None,
        judge: PerRow | None = None,
        sample_weight: PerRow | None = None,
        counts: PerRow | None = None,
        show: PerRow | None = None,
        labels: Labels | None = None,
        names: PerClass | None = None,
        positive: ClassLabel | None = None,
        threshold: float | PerClass | None = None,
        ignore: ClassLabel | Labels | None = None,
        exclude: ClassLabel | Labels | None = None,
        missing: Literal["error", "drop", "wrong"] = "error",
        unknown: Literal["wrong"] | None = None,
        extract: Extract | None = None,
        task: TaskName | None = None,
        scheme: str | None = None,
        strict: bool = False,
        class_axis: int | None = None,
        class_weight: PerClass | None = None,
        prevalence: PerClass | Literal["balanced"] | None = None,
        costs: PerClass | None = None,
        metrics: Metrics | None = None,
        interval: Literal["auto", "classic", "bootstrap"] | None = "auto",
        level: float = 0.95,
        bins: int | Iterable[float] | None = None,
        by_bins: ByBins | None = None,
        date_order: Literal["dmy", "mdy", "ymd"] | None = None,
        truth_file: Paths | None = None,
        row_order: bool = False,
        encoding: str | None = None,
        separator: str | None = None,
        header: bool | None = None,
        sheet: str | None = None,
        records: str | None = None,
        skip_lines: int | None = None,
        matrix: Literal["rows", "columns"] | None = None,
        log_score: str | None = None,
        log_filter: str | None = None,
        label_separator: str | None = None,
        ignore_case: bool | None = None,
    ) -> Verdict:
        """Fail the test unless the predictions meet the rules. `delta()` and `broken` use the saved baseline.

        Parameters
        ----------
        y_true
            The true labels. Or a ready report or comparison, which rules may follow as in `od.check`.
        rules
            More rules, after a ready result.
        require
            A rule or a list of them. By default, those in `[tool.offdiag]` of the nearest pyproject.toml.
        name
            Tells apart several checks in one test.
        allow_inconclusive
            Whether to pass a miss that noise could explain.

        Returns
        -------
        Verdict
            The outcome of each rule.

        Examples
        --------
        >>> offdiag.check([0, 1] * 50, [0, 1] * 50, require="accuracy >= 0.9").status
        'pass'
        """
        given = given_options(locals())
        __tracebackhide__ = True
        title = f"{self._item.nodeid.partition('::')[0]}::{self._test}{'' if name is None else f' ({name})'}"
        allow = allow_inconclusive or self._item.config.getoption("offdiag_allow_inconclusive")
        try:
            result, after_result = _result_and_rules(given, rules)
            held = parsed(_texts([*after_result, *([] if require is None else [require])], self._file.parent))
            if not isinstance(result, Report) or not any(rule.needs_baseline for rule in held):
                verdict, done = hold(result, held, allow_inconclusive=allow), ""
            elif self._item.config.getoption("offdiag_update"):
                change = update(result, held, self._claim(name), allow_inconclusive=allow)
                verdict, done = change.verdict, change.done
                accepted_by(self._item).extend([f"{title}: {change.accepted}"] if change.accepted else [])
            else:
                comparison, overlap = _paired(result, self._claim(name))
                verdict, done = hold(comparison, held, overlap, allow_inconclusive=allow), ""
        except InputError as error:
            self._lines.append([title, "error", "", "", str(error).partition(". ")[0].rstrip(".")])
            # The cause is the test's input, so the library's frames would only bury the message.
            raise error.with_traceback(None) from None
        for rule, outcome in zip(held, verdict.outcomes, strict=True):
            self._lines.append([title, *_line(rule, outcome, done, verdict)])
        if not verdict.passed:
            raise AssertionError("\n\n".join(map(str, [verdict, *_details(verdict)])))
        return verdict

    def _claim(self, name: str | None) -> Path:
        if name in self._claimed:
            which = "no name" if name is None else f"the name {quoted(name)}"
            raise InputError(f"Two checks with {which} would share one baseline. Give each its own name=.")
        self._claimed.add(name)
        return baselines.path_for(self._file, self._test, name)


def _result_and_rules(given: Given, rules: tuple[Rules, ...]) -> tuple[Checked, list[Any]]:
    """The result, and any rules that follow a ready one, as they do in `od.check`."""
    first, second = given.pop("y_true", None), given.pop("y_pred", None)
    if isinstance(first, Checked):
        if given:
            raise InputError(f"{next(iter(given))}= cannot change a finished result. Pass it where that is made.")
        return first, [rule for rule in (second, *rules) if rule is not None]
    if rules or ("data" not in given and (isinstance(first, str) or isinstance(second, str))):
        raise InputError("check takes y_true and y_pred by position. Pass rules as require=, and a table as data=.")
    # A baseline needs a second reading of the rows.
    columns = [list(column) if isinstance(column, Iterator) else column for column in (first, second)]
    return evaluate(*columns, **given), []


def _texts(rules: list[Any], folder: Path) -> list[str]:
    if not rules:
        return gates.configured_rules(folder)
    groups = [rule if isinstance(rule, Iterable) and not isinstance(rule, str) else [rule] for rule in rules]
    return [text for group in groups for text in group]


def _paired(report: Report, path: Path) -> tuple[Comparison, Overlap | None]:
    current = predictions_of(report)
    if not path.exists():
        raise InputError(f"There is no baseline. To create it, run this test with --offdiag-update, and commit {path}.")
    try:
        return with_baseline(report, current, baselines.load(path))
    except DifferentRowsError as error:
        raise InputError(f"{error} {baselines.UPDATE}") from None


def _line(rule: Rule, outcome: Outcome, done: str, verdict: Verdict) -> list[str]:
    """`done` says what an update did with the baseline."""
    if rule.needs_baseline and done in (CREATED, REPLACED):
        return ["waived", outcome.rule, "", done]
    worst, overlap, catches = outcome.findings[0], verdict.overlap, outcome.catches
    notes = [worst_case(worst)]
    if rule.needs_baseline and overlap:
        notes.append(
            f"{overlap.shared:,} rows paired, {overlap.added + overlap.removed + overlap.relabelled:,} left out"
        )
    if catches and catches.drop and not done:
        notes.append(f"catches {smallest_caught(catches)}" if math.isfinite(catches.drop) else "can miss any drop")
    notes += ["allowed" * (outcome.status == "inconclusive" and verdict.allow_inconclusive), done * rule.needs_baseline]
    status = "waived" if done and is_waived(rule, done) else outcome.status
    return [status, outcome.rule, figure(worst), ", ".join(filter(None, notes))]


def _details(verdict: Verdict) -> list[Checked]:
    result = verdict.result
    if isinstance(result, Comparison) and CURRENT in result.reports:
        return [result, verdict.overlap.report if verdict.overlap else result.reports[CURRENT]]
    return [result]
