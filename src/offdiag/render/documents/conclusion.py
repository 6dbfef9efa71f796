"""The sentences that open a report: how good the model is, its worst class, and its costliest confusion."""

from __future__ import annotations

import math

from offdiag.render.documents.images import overlap_lines
from offdiag.render.metric_names import readable
from offdiag.render.numbers import UNRELIABLE, amount, digits_for, number, percent, with_interval
from offdiag.render.text import one_among
from offdiag.results import Estimate
from offdiag.results.confusion import ABSENT
from offdiag.results.facts import Facts, facts_of, matrix_facts
from offdiag.results.report import Report
from offdiag.results.tables import leading_metrics
from offdiag.results.weak_points import CostliestConfusion, costliest_confusion, worst_of

NAME_WIDTH = 60
# From this many classes on, the lowest of them owes enough to luck that the sentence says how much.
MANY_CLASSES = 10


def sentences(report: Report) -> list[str]:
    facts = facts_of(report)
    quality = overlap_lines(report) or _quality(report, facts)
    return [*quality, *_worst_class(report, facts), *_costliest_confusion(report, facts)]


def classes_named(report: Report) -> list[int]:
    """The positions of the classes that the sentences name."""
    facts, worst = facts_of(report), worst_of(report)
    found = costliest_confusion(report.confusion) if facts.predicts and facts.class_count else None
    named = ([worst.position] if worst else []) + ([found.true, found.pred] if found else [])
    return [at for at in named if 0 <= at < facts.class_count]


def _quality(report: Report, facts: Facts) -> list[str]:
    leading = report.headline or {name: report[name] for name in leading_metrics(report)}
    defined = {name: x for name, x in leading.items() if not math.isnan(x.value)}
    digits, clauses = digits_for(defined.values()), []
    if next(iter(defined), None) == "accuracy":
        share = _as_percents(defined.pop("accuracy"), digits - 2)
        fully = "fully " * (report.task in ("multilabel", "spans"))
        rows = "pixels" if facts.by_image else f"{facts.row_noun}s"
        clauses.append(f"is {fully}right on {share} of {'weighted ' * facts.weighted}{rows}")
    # Accuracy alone flatters a model that neglects a rare class, and F1 does not.
    names = sorted(defined, key=lambda name: not name.startswith("f1")) if clauses else list(defined)
    figures = [f"{readable(name)} {with_interval(defined[name], digits)}" for name in names[: 2 - len(clauses)]]
    if figures:
        clauses.append(f"{'with' if clauses else 'has'} {' and '.join(figures)}")
    return [f"The model {', '.join(clauses)}."] if clauses else []


def _as_percents(x: Estimate, digits: int) -> str:
    value, low, high = (f"{share:z.{digits}%}" for share in (x.value, x.low, x.high))
    return f"{value} [{low}, {high}]{UNRELIABLE * (not x.reliable)}" if x.method else value


def _name(facts: Facts, position: int) -> str:
    return one_among(facts.name_of(position), map(facts.name_of, range(facts.class_count)), NAME_WIDTH)


def _worst_class(report: Report, facts: Facts) -> list[str]:
    if (worst := worst_of(report)) is None:
        return []
    digits, name = digits_for([worst.estimate]), _name(facts, worst.position)
    text = f"Its worst {facts.noun} is {name}, with {readable(worst.metric)} {with_interval(worst.estimate, digits)}."
    if worst.may_be_chance:
        text += " That may be chance."
    elif worst.among >= MANY_CLASSES and not math.isnan(worst.at_best):
        text += f" As it was picked from {worst.among:,}, the true value may reach {number(worst.at_best, digits)}."
    if worst.as_low:
        others = "other scores" if worst.as_low == 1 else "others score"
        text += f" {worst.as_low:,} {others} as low or lower."
    return [text]


def _costliest_confusion(report: Report, facts: Facts) -> list[str]:
    if not (facts.predicts and facts.class_count) or (found := costliest_confusion(report.confusion)) is None:
        return []
    if found.priced:
        size = f"{percent(found.share)} of the cost of all errors"
    elif isinstance(found.amount, int) and not report.judge:
        size = f"{amount(found.amount)} of {amount(found.all_errors)} {'error' if found.all_errors == 1 else 'errors'}"
    else:
        size = f"{percent(found.share)} of all errors"
    its = "Apart from the classes that are left out, its" if found.passes_over else "Its"
    return [f"{its} costliest {_mistake(found, matrix_facts(report))}: {size}."]


def _mistake(found: CostliestConfusion, matrix: Facts) -> str:
    def name(position: int) -> str:
        return _name(matrix, position)

    # The matrix of spans ends with a place for wrong boundaries and one for no span.
    boundary, nothing = (matrix.column_count - 2, matrix.column_count - 1) if matrix.spans else (None, ABSENT)
    if found.true == nothing:
        return f"error is a false alarm of {name(found.pred)}"
    if found.pred == nothing:
        return f"error is to miss {name(found.true)}"
    if found.pred == boundary:
        return f"error is a wrong boundary on {name(found.true)}"
    if found.pred >= matrix.class_count:
        return f"error is to give no valid answer for {name(found.true)}"
    return f"confusion is {name(found.true)} taken for {name(found.pred)}"
