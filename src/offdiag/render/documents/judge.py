"""What is said of a judge, by itself and within the results that it helped."""

from __future__ import annotations

from offdiag.render.blocks import Document, Grid, Paragraph
from offdiag.render.documents.grids import MOST_LISTED, all_fitted, names_fitted
from offdiag.render.numbers import amount, digits_for, number, with_interval
from offdiag.render.text import width
from offdiag.results.judge import Judge
from offdiag.results.notes import counted

MOST_VERDICTS = 12
# In letters, beside the verdict and its counts.
ROOM_FOR_CLASSES = 60
NO_VERDICT = "(none)"


def document(judge: Judge, all_classes: bool) -> Document:
    return Document([Paragraph(judge_lines(judge), lead=True)], judge_grids(judge))


def judge_lines(judge: Judge | None) -> list[str]:
    """For the opening of a result."""
    if judge is None:
        return []
    if not judge.labelled:
        return ["None of these rows has a true label, so nothing corrects the judge."]
    if judge.labelled == judge.n:
        return [f"Every row has a true label, so the judge plays no part. It agrees with {judge.agreed:,} of them."]
    worth = f", which the judge makes worth about {judge.worth:,} for {judge.worth_on}" if judge.worth else ""
    return [f"Corrected for the judge's errors by {counted(judge.labelled, 'true label')}{worth}.", judge.assumption]


def judge_grids(judge: Judge | None, *, signed: bool = False) -> list[Grid]:
    """What the judge alone would claim, and its matrix. `signed` is for differences."""
    return [] if judge is None else [claim_grid(judge, signed=signed), verdict_grid(judge)]


def claim_grid(judge: Judge, *, signed: bool = False) -> Grid:
    digits = digits_for(judge.corrected.values())
    rows = [
        [name, number(judge.alone[name], digits, signed=signed), with_interval(x, digits, signed=signed)]
        for name, x in list(judge.corrected.items())[:MOST_LISTED]
    ]
    return Grid("What the judge alone would claim", ["", "judge alone", "corrected"], names_fitted(rows), (0, 2))


def verdict_grid(judge: Judge) -> Grid:
    """A row for each verdict, with the true classes of its labelled rows if they fit."""
    chosen = sorted(range(len(judge.verdicts)), key=lambda at: -judge.verdict_rows[at])[:MOST_VERDICTS]
    title = f"The judge agrees with {judge.agreed:,} of {counted(judge.labelled, 'true label')}"
    if len(chosen) < len(judge.verdicts):
        title += f" (the {len(chosen)} commonest of {len(judge.verdicts):,} verdicts)"
    header, truths = ["right"], [[hits] for hits in judge.verdict_hits]
    names = all_fitted(judge.names)
    if sum(width(name) + 2 for name in names) <= ROOM_FOR_CLASSES:
        header, truths = names, judge.matrix.T.tolist()
    rows = [
        [
            NO_VERDICT if judge.verdicts[at] is None else str(judge.verdicts[at]),
            *map(amount, [judge.verdict_rows[at], judge.verdict_labels[at], *truths[at]]),
        ]
        for at in sorted(chosen)
    ]
    corner = "verdict" if header == ["right"] else "verdict \\ true"
    return Grid(title, [corner, "rows", "labelled", *header], names_fitted(rows))
