"""Says why a model fails: its weak segments, and the other findings."""

from __future__ import annotations

from functools import partial
from typing import Any

from offdiag.arrays import Label
from offdiag.diagnosis.findings import ranked_drafts
from offdiag.diagnosis.findings.case import Case, Draft
from offdiag.diagnosis.findings.rows import RowFinder
from offdiag.diagnosis.findings.segments import broadest_text
from offdiag.diagnosis.findings.steps import Speller, in_python
from offdiag.diagnosis.segments import weak_segments
from offdiag.errors import InputError, called, listed, option
from offdiag.results.comparison import Comparison, Difference
from offdiag.results.confusion import only_ranks
from offdiag.results.diagnosis import Diagnosis, Finding
from offdiag.results.report import Report
from offdiag.results.segments import Search, Segment
from offdiag.tally.runs import needs_one_run
from offdiag.tally.sample import Sample
from offdiag.tally.verdicts import needs_every_label


def diagnose(result: Report | Comparison, features: Any, label: Label, spell: Speller = in_python) -> Diagnosis:
    """`spell` writes each finding's next step as its caller would type it."""
    measured = result if isinstance(result, Report) else _only_difference(result)
    report, sample = measured if isinstance(measured, Report) else measured.report, measured._sample
    if sample.layout.spans:
        raise InputError(
            "A diagnosis needs one answer a row, and these are spans. Their report splits the errors into kinds, and "
            f"{option('by')} finds the slices that are worse."
        )
    if sample.layout.has_runs:
        raise needs_one_run("A diagnosis")
    if sample.layout.judged:
        raise needs_every_label("A diagnosis")
    segments, search = _searched(report, sample, features, label)
    case = Case(measured._analysis, sample.models[-1])
    drafts = ranked_drafts(case, segments, search)
    finder = None if report._source is None else RowFinder(sample, report._source, features, label)

    def finding(position: int, draft: Draft) -> Finding:
        step = spell(draft.step, position) if finder or not draft.step.needs_rows else None
        labels = tuple(map(sample.classes.label, draft.classes))
        rows = partial(finder.of_one, draft.rows) if finder else None
        return Finding(
            draft.kind, draft.subject, draft.text, draft.gain, draft.estimate, draft.p_value, labels, step, rows
        )

    return Diagnosis(
        tuple(finding(position, draft) for position, draft in enumerate(drafts)),
        segments,
        search,
        report,
        result if isinstance(result, Comparison) else None,
        broadest_text(case, search),
        had_rows=finder is not None,
        _rows=partial(finder.of_each, [draft.rows for draft in drafts]) if finder else None,
    )


def _only_difference(comparison: Comparison) -> Difference:
    if len(comparison.differences) > 1:
        raise InputError(
            f"A diagnosis takes one model, or a baseline and one more, but has {listed(comparison.reports)}."
        )
    [difference] = comparison.differences.values()
    return difference


def _searched(report: Report, sample: Sample, features: Any, label: Label) -> tuple[list[Segment], Search]:
    if report._source is not None:
        return weak_segments(report, sample, features, label)
    for name in (name for name, value in (("features", features), ("label", label)) if value is not None):
        raise InputError(
            f"{called(name)} steers the search for segments, which needs each row, and a saved tally or matrix holds "
            "only counts. Give the predictions themselves, or drop it."
        )
    if not sample.predicts:
        raise only_ranks("so no row is wrong yet")
    return [], Search("accuracy", counts_errors=True, higher_is_better=True)
