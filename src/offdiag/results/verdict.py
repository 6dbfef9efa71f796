"""What a gate decided, rule by rule."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from offdiag.intervals.estimate import Estimate
from offdiag.results.base import SCHEMA, Record, Result
from offdiag.results.comparison import Comparison
from offdiag.results.report import Report

Status = Literal["pass", "inconclusive", "fail"]
SEVERITY: tuple[Status, ...] = ("pass", "inconclusive", "fail")


@dataclass(frozen=True)
class Finding:
    """One rule, held against one class, slice and model.

    `subject` says which of them, where the rule covers several; then the interval's `level` is stricter too.
    If `status` is inconclusive, `rows_needed` is about how many rows in all would settle it.
    `is_average` marks the average of all that a rule covers, which is listed only where it alone proves a miss.
    `unproven` marks a `.low` or `.high` rule that is met by an interval which is not reliable.
    """

    subject: str
    status: Status
    estimate: Estimate
    level: float
    rows_needed: int | None = None
    is_average: bool = False
    unproven: bool = False


@dataclass(frozen=True)
class Outcome:
    """One rule's result. `findings` has the worst first. `blame` names the classes most to blame for a miss."""

    rule: str
    findings: tuple[Finding, ...]
    blame: tuple[str, ...] = ()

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

    >>> verdict = od.check(od.evaluate([0, 1] * 50, [0, 1] * 50), "accuracy >= 0.9")
    >>> verdict.passed, verdict.outcomes[0].status
    (True, 'pass')
    """

    result: Report | Comparison
    outcomes: tuple[Outcome, ...]
    allow_inconclusive: bool = False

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

    def to_dict(self) -> dict[str, Any]:
        rules = [
            {"rule": outcome.rule, "status": outcome.status, **outcome.estimate.to_dict(), "blame": list(outcome.blame)}
            | {"findings": [{**vars(finding), "estimate": finding.estimate.to_dict()} for finding in outcome.findings]}
            for outcome in self.outcomes
        ]
        head = {"schema": SCHEMA, "status": self.status, "passed": self.passed}
        return head | {"rules": rules, "result": self.result.to_dict()}

    def to_records(self) -> list[Record]:
        return [
            {"rule": outcome.rule, "subject": finding.subject, "status": finding.status}
            | {"value": finding.estimate.value, "low": finding.estimate.low, "high": finding.estimate.high}
            | {"level": finding.level, "rows_needed": finding.rows_needed}
            for outcome in self.outcomes
            for finding in outcome.findings
        ]
