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
    """One rule, held against one class, slice and model."""

    # Which of them, where the rule covers several; otherwise empty.
    subject: str
    status: Status
    estimate: Estimate
    # The interval's level, which is stricter where the rule covers several.
    level: float
    # If inconclusive, about how many rows in all would settle it.
    rows_needed: int | None = None


@dataclass(frozen=True)
class Outcome:
    """One rule's result. `findings` has the worst first."""

    rule: str
    findings: tuple[Finding, ...]
    # The classes most to blame for a miss, each with its figure.
    blame: tuple[str, ...] = ()

    @property
    def status(self) -> Status:
        return self.findings[0].status

    @property
    def estimate(self) -> Estimate:
        return self.findings[0].estimate


@dataclass(frozen=True, repr=False, eq=False)
class Verdict(Result):
    """`od.check` makes these. It is true if `passed`."""

    result: Report | Comparison
    outcomes: tuple[Outcome, ...]
    allow_inconclusive: bool = False

    view = "verdict"

    @property
    def status(self) -> Status:
        """The worst of the rules' outcomes."""
        return max((outcome.status for outcome in self.outcomes), key=SEVERITY.index)

    @property
    def passed(self) -> bool:
        return self.status == "pass" or (self.status == "inconclusive" and self.allow_inconclusive)

    def __bool__(self) -> bool:
        return self.passed

    def to_dict(self) -> dict[str, Any]:
        rules = [
            {
                "rule": outcome.rule,
                "status": outcome.status,
                **outcome.estimate.to_dict(),
                "blame": list(outcome.blame),
            }
            | {"findings": [{**vars(finding), "estimate": finding.estimate.to_dict()} for finding in outcome.findings]}
            for outcome in self.outcomes
        ]
        return {
            "schema": SCHEMA,
            "status": self.status,
            "passed": self.passed,
            "rules": rules,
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
