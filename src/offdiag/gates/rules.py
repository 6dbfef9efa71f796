"""The grammar of a rule. A rule is parsed, never evaluated as code."""

from __future__ import annotations

import math
import operator
import re
from dataclasses import dataclass

from offdiag.errors import InputError, quoted
from offdiag.intervals.estimate import Estimate
from offdiag.metrics import Metric, lookup

LONGEST_RULE = 1000
EVERY = "*"
GRAMMAR = (
    "Write it like 'f1_macro >= 0.8', 'recall[fraud] >= 0.9', 'recall[*] > 0.5', 'f1_macro.low >= 0.8', "
    "'delta(f1_macro) >= -0.01' or, for slices, 'accuracy@* >= 0.7'."
)
_OPERATORS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_COMPARISON = re.compile(
    r"(.*)(>=|<=|(?<![=<>])[<>](?!=))\s*([+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?)", re.DOTALL | re.ASCII
)
_SUBJECT = re.compile(
    r"""(?P<delta>delta\s*\(\s*)?
    (?P<metric>\w+(?:\.\d\w*)?)\s*
    (?:\[(?P<label>.+?)\]\s*)?
    (?(delta)\))
    (?:\.(?P<limit>low|high))?\s*
    (?:@(?P<slice>.+))?""",
    re.VERBOSE | re.DOTALL,
)


@dataclass(frozen=True)
class Rule:
    text: str
    metric: Metric
    # As written: EVERY, or a name, which may be in quotes.
    label: str | None
    slice: str | None
    delta: bool
    # "low" or "high", to hold that end of the interval to the rule in place of the value.
    limit: str | None
    comparison: str
    bound: float

    @property
    def wants_more(self) -> bool:
        return self.comparison.startswith(">")

    def judged(self, estimate: Estimate) -> float:
        """The number that is held to the rule: the value, or one end of its interval."""
        return float(getattr(estimate, self.limit or "value"))

    def met_by(self, value: float) -> bool:
        # 4/5 meets ">= 0.8", however the last bit was rounded on the way.
        equal = math.isclose(value, self.bound, rel_tol=1e-12, abs_tol=1e-15)
        return bool(_OPERATORS[self.comparison](self.bound if equal else value, self.bound))


def unquoted(name: str) -> str:
    return name[1:-1] if len(name) > 1 and name[0] == name[-1] and name[0] in "'\"" else name


def parse(text: str) -> Rule:
    if not isinstance(text, str) or len(text) > LONGEST_RULE:
        raise InputError(
            f"A rule is text of at most {LONGEST_RULE:,} characters, but this is {quoted(text)}. {GRAMMAR}"
        )
    sides = _COMPARISON.fullmatch(text.strip().replace("≥", ">=").replace("≤", "<="))
    subject = sides and _SUBJECT.fullmatch(sides[1].strip())
    if not sides or not subject or not math.isfinite(bound := float(sides[3])):
        raise InputError(f"Cannot read the rule {quoted(text)}. {GRAMMAR}")
    label, part = (name and name.strip() for name in (subject["label"], subject["slice"]))
    metric, delta = lookup(subject["metric"]), bool(subject["delta"])
    low, high = (metric.low - metric.high, metric.high - metric.low) if delta else (metric.low, metric.high)
    if not low <= bound <= high:
        raise InputError(
            f"In the rule {quoted(text)}, {sides[3]} is outside the range {low:g} to {high:g}. Write 80% as 0.8."
        )
    return Rule(text.strip(), metric, label, part, delta, subject["limit"], sides[2], bound)
