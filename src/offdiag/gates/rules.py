"""The grammar of a rule. A rule is parsed, never evaluated as code."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass

from offdiag.errors import InputError, quoted
from offdiag.intervals.estimate import Estimate
from offdiag.metrics import Metric, lookup, main_name
from offdiag.metrics.registry import find

LONGEST_RULE = 1000
EVERY = "*"
GRAMMAR = (
    "Write it like 'f1_macro >= 0.8', 'recall[fraud] >= 0.9', 'recall[*] > 0.5', 'f1_macro.low >= 0.8', "
    "'f1_macro.value >= 0.8', 'delta(f1_macro) >= -0.01', 'broken <= 3', 'rows >= 200' or, for slices, "
    "'accuracy@* >= 0.7', 'gap(fpr) <= 0.1' and 'ratio(selection_rate) >= 0.8'."
)
# Numbers of rows, which a rule may name in place of a metric.
ROWS = Metric(name="rows", meaning="The rows that count.", high=math.inf)
BROKEN = Metric(name="broken", meaning="Rows that only the baseline gets right.", high=math.inf, higher_is_better=False)
_COUNTS = {count.name: count for count in (ROWS, BROKEN)}
_OPERATORS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_COMPARISON = re.compile(
    r"(.*)(>=|<=|(?<![=<>])[<>](?!=))\s*([+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?)", re.DOTALL | re.ASCII
)
_SUBJECT = re.compile(
    r"""(?:(?P<form>delta|gap|ratio)\s*\(\s*)?
    (?P<metric>\w+(?:\.\d\w*)?)\s*
    (?:\[(?P<label>.+?)\]\s*)?
    (?(form)\))
    (?:\.(?P<limit>low|high|value))?\s*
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
    # "delta", "gap" or "ratio", if the metric stands in one of these.
    form: str | None
    # "low" or "high", to hold that end of the interval to the rule in place of the value.
    limit: str | None
    comparison: str
    bound: float
    # Written with `.value`: noise is no excuse for a miss, and nothing waives it.
    hard: bool = False

    @property
    def delta(self) -> bool:
        return self.form == "delta"

    @property
    def is_gap(self) -> bool:
        """Whether it sets the slices against each other."""
        return self.form in ("gap", "ratio")

    @property
    def is_plain(self) -> bool:
        """Whether it is only a metric's name and a bound."""
        return not (self.form or self.label or self.slice or self.limit or self.hard or self.is_count)

    @property
    def higher_is_better(self) -> bool:
        return self.form == "ratio" if self.is_gap else self.metric.higher_is_better

    @property
    def has_direction(self) -> bool:
        return self.is_gap or self.metric.has_direction

    @property
    def is_count(self) -> bool:
        return self.metric in (ROWS, BROKEN)

    @property
    def needs_baseline(self) -> bool:
        return self.delta or self.metric is BROKEN

    @property
    def allows_for_noise(self) -> bool:
        """Whether a miss fails only if its whole interval misses too."""
        return not (self.limit or self.hard or self.is_count)

    @property
    def wants_more(self) -> bool:
        return self.comparison.startswith(">")

    @property
    def stops_worsening(self) -> bool:
        """Where neither way is better, a bound on either side does."""
        return self.wants_more == self.higher_is_better or not self.has_direction

    @property
    def subject(self) -> tuple[object, ...]:
        """What the rule is about, however it is spelt."""
        label, part = (name and unquoted(name) for name in (self.label, self.slice))
        return self.metric.name if self.is_count else main_name(self.metric.name), label, part, self.form

    def mirrored(self) -> str:
        """The rule that was likely meant, if this one points the wrong way."""
        subject = self.metric.name + (f"[{self.label}]" if self.label else "")
        subject = f"{self.form}({subject})" if self.form else subject
        subject += {"low": ".high", "high": ".low", None: ".value" * self.hard}[self.limit]
        subject += f"@{self.slice}" if self.slice else ""
        comparison = self.comparison.translate(str.maketrans("<>", "><"))
        return f"{subject} {comparison} {0 - self.bound if self.delta else self.bound:g}"

    def judged(self, estimate: Estimate) -> float:
        """The number that is held to the rule: the value, or one end of its interval."""
        return float(getattr(estimate, self.limit or "value"))

    def best(self, estimate: Estimate) -> float:
        """The end of the interval that comes nearest to meeting the rule."""
        return estimate.high if self.wants_more else estimate.low

    def met_by(self, value: float) -> bool:
        # 4/5 meets ">= 0.8", however the last bit was rounded on the way.
        equal = math.isclose(value, self.bound, rel_tol=1e-12, abs_tol=1e-15)
        return bool(_OPERATORS[self.comparison](self.bound if equal else value, self.bound))


def unquoted(name: str) -> str:
    return name[1:-1] if len(name) > 1 and name[0] == name[-1] and name[0] in "'\"" else name


def check_directions(rules: Sequence[Rule]) -> None:
    """Refuse a rule that any much worse model would pass, unless another rule bounds the same thing from that side.

    A plain ceiling on a score stays, since `roc_auc <= 0.55` is how one asks that two sets cannot be told apart.
    """
    bounded = {rule.subject for rule in rules if rule.stops_worsening}
    for rule in rules:
        if rule.subject not in bounded and (rule.form or not rule.higher_is_better):
            better = "higher" if rule.higher_is_better else "lower"
            own = (
                ""
                if rule.metric.built_in or rule.is_gap
                else " If that is not so, set higher_is_better= in @od.metric."
            )
            what = f"count of {rule.metric.name} rows" if rule.is_count else rule.metric.name
            what = f"{rule.form} between slices" if rule.is_gap else what
            raise InputError(
                f"The rule {quoted(rule.text)} passes however much worse the model is, since a {better} "
                f"{what} is better.{own} Write {rule.mirrored()!r}, or give both to bound it on each side."
            )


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
    name, hard = subject["metric"], subject["limit"] == "value"
    # A user's own metric keeps its name.
    metric = _COUNTS[name] if name in _COUNTS and find(name) is None else lookup(name)
    limit = None if hard else subject["limit"]
    rule = Rule(text.strip(), metric, label, part, subject["form"], limit, sides[2], bound, hard)
    if rule.is_count:
        _check_count(rule)
    else:
        _check_bound(rule, sides[3])
    if rule.is_gap and rule.slice:
        raise InputError(f"In the rule {quoted(text)}, {rule.form}() is taken over all the slices. Leave out the @.")
    return rule


def _check_count(rule: Rule) -> None:
    example = "'rows >= 200'" if rule.metric is ROWS else "'broken <= 3'"
    if rule.form or rule.limit:
        raise InputError(
            f"In the rule {quoted(rule.text)}, {rule.metric.name} is an exact count, which takes only a class and a "
            f"slice. Write it like {example}."
        )
    if rule.bound < 0 or not rule.bound.is_integer():
        raise InputError(f"The rule {quoted(rule.text)} needs a whole number of rows, as in {example}.")


def _check_bound(rule: Rule, written: str) -> None:
    metric = rule.metric
    span = metric.high - metric.low
    ranges = {None: (metric.low, metric.high), "delta": (-span, span), "gap": (0, span), "ratio": (0, 1)}
    low, high = ranges[rule.form]
    hint = (
        "It is the least value over the greatest." if rule.form == "ratio" and rule.bound < 10 else "Write 80% as 0.8."
    )
    if not low <= rule.bound <= high:
        raise InputError(f"In the rule {quoted(rule.text)}, {written} is outside the range {low:g} to {high:g}. {hint}")
