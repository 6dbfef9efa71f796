"""What a gate decided, rule by rule."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from offdiag.intervals.estimate import Estimate
from offdiag.lazy import cached_property
from offdiag.results.base import SCHEMA, Record, Result
from offdiag.results.comparison import Comparison
from offdiag.results.report import Report
from offdiag.results.unpaired import UnpairedComparison

Status = Literal["pass", "inconclusive", "fail"]
# What rules can be held against.
Checked = Report | Comparison | UnpairedComparison
SEVERITY: tuple[Status, ...] = ("pass", "inconclusive", "fail")
# Which mistakes about a class count.
Errors = Literal["missed", "wrongly given", "either"]
# How often a drop must fail its rule, to count as reliably caught.
POWER = 0.8


@dataclass(frozen=True)
class Pair:
    """Two slices, by name, with their values."""

    higher: str
    higher_value: float
    lower: str
    lower_value: float


@dataclass(frozen=True)
class Finding:
    """One rule, held against one class, slice and model.

    `subject` says which of them, where the rule covers several; then the interval's `level` is stricter too.
    If `status` is inconclusive, `rows_needed` is about how many rows in all would settle it.
    `is_average` marks the average of all that a rule covers, which is listed only where it alone proves a miss.
    `unproven` marks a `.low` or `.high` rule that is met by an interval which is not reliable.
    `is_count` marks a number of rows, which has no interval.
    For a gap, `pairs` has the slices that lie furthest apart, and then any others that differ more surely.
    """

    subject: str
    status: Status
    estimate: Estimate
    level: float
    rows_needed: int | None = None
    is_average: bool = False
    unproven: bool = False
    is_count: bool = False
    pairs: tuple[Pair, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Plain data, exactly as in the JSON."""
        return vars(self) | {"estimate": self.estimate.to_dict(), "pairs": list(map(asdict, self.pairs))}


@dataclass(frozen=True)
class Sensitivity:
    """The smallest true `drop` that would fail a `delta()` rule on four in five test sets like this one.

    It is infinite if none would. Where the rule covers several things, `subject` names the one that needs the largest.
    """

    drop: float
    subject: str = ""
    # Whether a worse model has more of the metric, as of a loss.
    rises: bool = False

    def to_dict(self) -> dict[str, Any]:
        """Plain data, exactly as in the JSON."""
        return {
            "drop": self.drop if math.isfinite(self.drop) else None,
            "subject": self.subject,
            "rises": self.rises,
            "power": POWER,
        }


@dataclass(frozen=True)
class Focus:
    """Which rows lie behind a miss."""

    model: str
    # Only the mistakes that the baseline does not make.
    broken: bool
    # A slice's key in a tuple, or empty for all the rows.
    place: tuple[Any, ...]
    # The position of a class, and which of the mistakes about it.
    at: int | None
    errors: Errors


@dataclass(frozen=True)
class Listing:
    """The first of the `total` rows behind a miss. `title` says which they are, and `problem` why none can be shown."""

    title: str
    total: int = 0
    records: tuple[Record, ...] = ()
    problem: str | None = None


@dataclass(frozen=True)
class Overlap:
    """How the test set differs from the baseline's, in numbers of rows. `report` is that of all the current rows."""

    shared: int
    added: int
    removed: int
    relabelled: int
    report: Report = field(repr=False)

    def to_dict(self) -> dict[str, int]:
        """Plain data, exactly as in the JSON."""
        return {name: getattr(self, name) for name in ("shared", "added", "removed", "relabelled")}


@dataclass(frozen=True)
class Outcome:
    """One rule's result. `findings` has the worst first. `blame` names the classes most to blame for a miss.

    `catches` says what a `delta()` rule could have caught. `widened` is whether the intervals allow for their number.
    """

    rule: str
    findings: tuple[Finding, ...]
    blame: tuple[str, ...] = ()
    catches: Sensitivity | None = None
    widened: bool = False
    _focus: Focus | None = field(default=None, repr=False)

    @property
    def status(self) -> Status:
        """That of the worst finding."""
        return self.findings[0].status

    @property
    def estimate(self) -> Estimate:
        """That of the worst finding."""
        return self.findings[0].estimate


@dataclass(frozen=True, repr=False, eq=False)
class Verdict(Result):
    """The `outcomes` of some rules, held against `result`. `od.check` makes these. It is true if `passed`.

    `overlap` is set where a baseline was paired on only the rows that it shares with the test set.

    >>> verdict = od.check(od.evaluate([0, 1] * 50, [0, 1] * 50), "accuracy >= 0.9")
    >>> verdict.passed, verdict.outcomes[0].status
    (True, 'pass')
    """

    result: Checked
    outcomes: tuple[Outcome, ...]
    allow_inconclusive: bool = False
    overlap: Overlap | None = None

    _view = "verdict"

    @property
    def status(self) -> Status:
        """The worst of the rules' outcomes: "pass", "inconclusive" or "fail"."""
        return max((outcome.status for outcome in self.outcomes), key=SEVERITY.index)

    @property
    def passed(self) -> bool:
        """Whether every rule passed, or with `allow_inconclusive` none failed."""
        return self.status == "pass" or (self.status == "inconclusive" and self.allow_inconclusive)

    def __bool__(self) -> bool:
        return self.passed

    @cached_property
    def listings(self) -> dict[str, Listing]:
        """For each rule that turns the verdict red, the first broken rows or mistakes behind it, if any can be read."""
        from offdiag.results.verdict_rows import listings_of

        red = ("fail",) if self.allow_inconclusive else ("fail", "inconclusive")
        return listings_of(self, {x.rule: x._focus for x in self.outcomes if x._focus and x.status in red})

    def to_dict(self) -> dict[str, Any]:
        rows = {rule: vars(each) | {"records": list(each.records)} for rule, each in self.listings.items()}
        rules = [
            {"rule": outcome.rule, "status": outcome.status, **outcome.estimate.to_dict(), "blame": list(outcome.blame)}
            | {"findings": [finding.to_dict() for finding in outcome.findings]}
            | {"catches": outcome.catches and outcome.catches.to_dict(), "rows": rows.get(outcome.rule)}
            for outcome in self.outcomes
        ]
        head = {"schema": SCHEMA, "status": self.status, "passed": self.passed}
        return head | {
            "rules": rules,
            "overlap": self.overlap and self.overlap.to_dict(),
            "result": self.result.to_dict(),
        }

    def to_records(self) -> list[Record]:
        return [
            {"rule": outcome.rule, "subject": finding.subject, "status": finding.status}
            | {"value": finding.estimate.value, "low": finding.estimate.low, "high": finding.estimate.high}
            | {"level": finding.level, "rows_needed": finding.rows_needed}
            for outcome in self.outcomes
            for finding in outcome.findings
        ]
