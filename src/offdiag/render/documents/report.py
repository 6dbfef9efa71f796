"""What a report says. It fits one screen at any class count."""

from __future__ import annotations

import math

from offdiag.render.blocks import Block, Document, Grid, Paragraph
from offdiag.render.documents import answers
from offdiag.render.documents.conclusion import sentences
from offdiag.render.documents.confusion import error_grids
from offdiag.render.documents.gap_table import real_gaps
from offdiag.render.documents.grids import MOST_LISTED, WORST_SHOWN, fitted, metric_grid, see_all, slice_grids
from offdiag.render.documents.images import image_grids, rule_notes
from offdiag.render.documents.judge import judge_grids, judge_lines
from offdiag.render.documents.periods import change_paragraphs
from offdiag.render.documents.rollup import rollup_lines
from offdiag.render.documents.runs import run_blocks
from offdiag.render.documents.spans import error_grid
from offdiag.render.numbers import digits_for, doubts, with_interval
from offdiag.results.facts import Facts, facts_of, matrix_facts, summary
from offdiag.results.report import Report
from offdiag.results.tables import class_metrics, full_class_table, gap_sections
from offdiag.results.weak_points import class_marks, worst_of
from offdiag.results.worst import worst_classes


def document(report: Report, all_classes: bool) -> Document:
    facts, headline, body = facts_of(report), report.headline, list[Block]()
    if headline:
        digits = digits_for(headline.values())
        rows = [
            [name, with_interval(x, digits) + (f" ({x.reason})" if math.isnan(x.value) else "")]
            for name, x in headline.items()
        ]
        body.append(Grid(None, ["metric", "value"], rows, (0, 1), headed=False))
    body += run_blocks(report.runs, all_classes)
    doubt: list[str] = []
    if facts.class_count:
        grid, doubt = _class_grid(report, facts, all_classes)
        body.append(grid)
    if report.spans:
        body.append(error_grid({facts.unit: report.spans}))
    if facts.predicts and facts.has_class_matrix:
        # A long table of classes leaves less of the screen for the confusions.
        most = 5 if WORST_SHOWN < facts.class_count <= MOST_LISTED else 6
        body += error_grids(report.confusion, matrix_facts(report), most)
    body += image_grids(report, all_classes)
    body += judge_grids(report.judge)
    body += answers.blocks(report.answers, all_classes)
    if facts.sliced:
        grids, slice_doubt = slice_grids(report.slices, all_classes)
        body += [*grids, *real_gaps(gap_sections(report))]
        doubt = doubt or slice_doubt
    about = [*summary(report), *rollup_lines({"": report}), *judge_lines(report.judge), *filter(None, [report.origin])]
    conclusion = sentences(report)
    opening = [Paragraph(conclusion, lead=True), Paragraph(about)] if conclusion else [Paragraph(about, lead=True)]
    return Document(
        [*opening, *change_paragraphs(report.slices if facts.sliced else None)],
        body,
        [*rule_notes(report), *report.notes] + (doubts(headline.values()) or doubt),
    )


def _class_grid(report: Report, facts: Facts, all_classes: bool) -> tuple[Grid, list[str]]:
    metrics, title, worst = class_metrics(report), None, worst_of(report)
    if all_classes or facts.class_count <= MOST_LISTED:
        chosen = list(range(facts.class_count))
    else:
        chosen = worst_classes(report, metrics[-1], WORST_SHOWN, fill=True)
        title = f"The {WORST_SHOWN} worst of {facts.class_count:,} by {metrics[-1]} ({see_all()})"
        if worst and worst.position not in chosen:
            chosen.append(worst.position)
            title = title.replace(" (", f", and the worst by {worst.metric} (", 1)
    table = full_class_table(report, chosen, metrics, class_marks(report, chosen) if worst else ())
    rows = list(zip(*table.estimates.values(), strict=True))
    digits = digits_for([x for row in rows[: len(chosen)] for x in row])
    grid = metric_grid(title, facts.noun, table, digits=digits, spell=str if all_classes else fitted)
    return grid, doubts(x for averages in rows[len(chosen) :] for x in averages)
