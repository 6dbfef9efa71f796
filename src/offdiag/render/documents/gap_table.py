"""What a table of gaps says, and the part of it that a binary report shows."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from offdiag.render.blocks import Document, Grid, Paragraph
from offdiag.render.documents.grids import MOST_LISTED, fitted, fitted_by_name, names_fitted, see_all
from offdiag.render.documents.judge import judge_lines
from offdiag.render.documents.rollup import rollup_lines
from offdiag.render.numbers import amount, digits_for, doubts, number, p_value, with_interval
from offdiag.results.facts import percent, summary
from offdiag.results.gap_table import GapTable, Section, gaps_first, report_of, sections_of
from offdiag.results.slice_names import slice_name


def document(table: GapTable, all_classes: bool) -> Document:
    report = report_of(table)
    facts = [*summary(report), *rollup_lines({"": report}), *judge_lines(report.judge), *filter(None, [report.origin])]
    return of_sections(sections_of(table), facts, table.notes, all_classes, see_all())


def of_sections(
    sections: Sequence[Section], facts: list[str], notes: list[str], everything: bool, hint: str
) -> Document:
    if sections[0].groups.has_intervals:
        allowance = f' "real" allows for all {len(sections)} tables, "likely" for its own.' * (len(sections) > 1)
        level = percent(sections[0].gaps.level)
        facts = [*facts, f"The {level} intervals of a table's gaps hold all at once.{allowance}"]
    grids = [_grid(section, everything, hint) for section in sections]
    marked = doubts(x for section in sections for x in (section.widest.estimate, *section.gaps.values()))
    return Document([Paragraph([_conclusion(sections)], lead=True), Paragraph(facts)], grids, notes + marked)


def _conclusion(sections: Sequence[Section]) -> str:
    if not sections[0].groups.has_intervals:
        return "Without intervals there is no telling these gaps from noise."
    if all(math.isnan(section.widest.estimate.value) for section in sections):
        return f"There is no gap in {sections[0].subject} to measure: {sections[0].widest.estimate.reason}."
    real: dict[str, list[str]] = {}
    for section in sections:
        if any(map(section.is_real, section.gaps.values())):
            real.setdefault(section.by, []).append(section.subject)
    if not real:
        others = "the rest" if all(x.gaps.reference is None for x in sections) else "its reference"
        return f"No slice really differs from {others}. The intervals say how large a gap could still be."
    return "Real gaps " + "; ".join(f"by {by}: {', '.join(metrics)}" for by, metrics in real.items()) + "."


def _grid(section: Section, all_classes: bool, hint: str) -> Grid:
    groups, gaps, small = section.groups, section.gaps, set(section.too_small)
    keys, cut = list(groups.own), ""
    if len(keys) > MOST_LISTED and not all_classes:
        keys = gaps_first(section)[:MOST_LISTED]
        cut = f". The {MOST_LISTED} surest of {len(groups.own):,} ({hint})"
    rows, short = [], fitted_by_name(map(slice_name, groups.own))
    for key in keys:
        name = slice_name(key)
        row = [name if all_classes else short[name], amount(groups.sizes[key]), with_interval(groups.own[key])]
        if (gap := gaps.get(key)) is None:
            rows.append([*row, "(reference)", "", "too small" * (key in small)])
        else:
            remark = section.call(gap) or "too small" * (key in small)
            rows.append([*row, with_interval(gap, signed=not gaps.ratio), p_value(gap.p_value), remark])
    widest = f"{'least over greatest' if gaps.ratio else 'widest gap'} {with_interval(section.widest.estimate)}"
    reference = "the rest" if gaps.reference is None else fitted(gaps.reference, short)
    against = f"{'over' if gaps.ratio else 'minus'} {reference}"
    header = ["slice", "rows", gaps.metric, against, "p", ""]
    return Grid(f"{section.subject} by {section.by}: {widest}{cut}", header, rows, (0, 2, 3, 5))


def real_gaps(sections: Sequence[Section]) -> Iterator[Grid | Paragraph]:
    """For each real gap, the two slices that most surely differ. For the others, how wide a gap could have hidden."""
    rows, unseen = [], dict[str, list[str]]()
    for section in sections:
        widest = section.widest
        if section.has_real_gap:
            short = fitted_by_name(map(slice_name, section.groups.own))
            ends = [f"{short[slice_name(key)]} {number(section.groups.own[key].value)}" for key in widest.pair]
            rows.append([section.by, section.subject, *ends, with_interval(widest.of_pair)])
        elif not math.isnan(widest.estimate.value):
            most = f"{section.subject} (at most {number(widest.estimate.high, digits_for([widest.estimate]))})"
            unseen.setdefault(section.by, []).append(most)
    if rows:
        title = "Real gaps, each between the two slices that most surely differ"
        yield Grid(title, ["by", "metric", "higher", "lower", "gap"], names_fitted(rows), range(5))
    if unseen:
        yield Paragraph([f"By {by}, no real gap was found in {', '.join(x)}." for by, x in unseen.items()])
