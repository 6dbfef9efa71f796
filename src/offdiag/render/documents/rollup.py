"""What a rolled-up result says about the classes that were merged."""

from __future__ import annotations

import math
from collections.abc import Mapping

from offdiag.render.numbers import digits_for, with_interval
from offdiag.results.facts import Facts
from offdiag.results.inside import merged_in
from offdiag.results.notes import counted
from offdiag.results.report import Report

MOST_MODELS = 5


def rollup_lines(reports: Mapping[str, Report]) -> list[str]:
    """`reports` holds each model by name; a lone one has the name ""."""
    first = next(iter(reports.values()))
    if (merged := merged_in(first)) is None:
        return []
    facts = Facts(first)
    sizes = f"Rolled up from {counted(merged.classes, facts.noun, facts.plural)} to {counted(merged.groups, 'group')}."
    shares = [f"{_share(report)}{f' for {name}' * bool(name)}" for name, report in list(reports.items())[:MOST_MODELS]]
    more = f", and {len(reports) - MOST_MODELS:,} more in the JSON" * (len(reports) > MOST_MODELS)
    subject = "errors that stay inside a group" if facts.has_class_matrix else "wrong rows that have the right groups"
    counting = ", in the rows as counted," * facts.reweighted
    return [f"{sizes} The share of {subject}{counting} is {', '.join(shares)}{more}."]


def _share(report: Report) -> str:
    inside = report.errors_inside
    assert inside is not None
    if math.isnan(inside.value):
        return f"undefined ({inside.reason})"
    return with_interval(inside, digits_for([inside]))
