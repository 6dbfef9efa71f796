"""What a calibration says: whether it helps, then the held-out numbers and the methods that were tried."""

from __future__ import annotations

from offdiag.render.blocks import Block, Document, Grid, Paragraph
from offdiag.render.documents.grids import fitted
from offdiag.render.numbers import UNDEFINED, digits_for, doubts, number, with_interval
from offdiag.render.numbers import percent as rounded_percent
from offdiag.results.calibration import CalibrationResult
from offdiag.results.facts import percent
from offdiag.results.notes import counted


def document(fit: CalibrationResult, all_classes: bool) -> Document:
    estimates = [*fit.before.values(), *fit.after.values(), *fit.change.values()]
    digits = min(4, digits_for(estimates))
    rows = [_row(fit, name, digits) for name in fit.after]
    body: list[Block] = [
        Grid("On held-out rows (lower is better)", ["metric", "before", "after", "change"], rows, range(4))
    ]
    if len(fit.candidates) > 1:
        tried = [[method, number(x, 4), "used" * (method == fit.method)] for method, x in fit.candidates.items()]
        body.append(Grid("Methods tried, simplest first", ["method", "log_loss", ""], tried, (0, 2)))
    lead = Paragraph([_conclusion(fit, digits), *_predictions(fit)], lead=True)
    return Document([lead, Paragraph(_facts(fit))], body, [*fit.notes, *doubts(estimates)])


def _row(fit: CalibrationResult, name: str, digits: int) -> list[str]:
    after = with_interval(fit.after[name], digits)
    if not fit.before:
        return [name, UNDEFINED, after, UNDEFINED]
    return [name, with_interval(fit.before[name], digits), after, with_interval(fit.change[name], digits, signed=True)]


def _conclusion(fit: CalibrationResult, digits: int) -> str:
    shifted, after = fit.map.shift is not None, fit.after["log_loss"]
    if fit.method == "none" and not shifted:
        why = "no method clearly lowers the log loss on held-out rows" if fit.chosen else "the method 'none' was named"
        return f"The probabilities are left as they are: {why}."
    subject = f"The {fit.method} method" + ", with the shift of prevalence," * shifted
    subject = "The shift of prevalence alone" if fit.method == "none" else subject
    if not fit.before:
        return f"{subject} turns the scores into probabilities, with a held-out log loss of {number(after, digits)}."
    change = fit.change["log_loss"]
    span = f"from {number(fit.before['log_loss'], digits)} to {number(after, digits)}"
    if change.high < 0 or change.low > 0:
        return f"{subject} {'lowers' if change < 0 else 'raises'} the log loss on held-out rows {span}."
    return f"{subject} takes the log loss on held-out rows {span}{', which may be chance' * bool(change.method)}."


def _predictions(fit: CalibrationResult) -> list[str]:
    if fit.changed is None:
        return []
    if not fit.changed:
        return ["No prediction changes."]
    return [f"The prediction changes in {counted(fit.changed, 'row')} ({rounded_percent(fit.changed / fit.n)})."]


def _facts(fit: CalibrationResult) -> list[str]:
    task, width = fit.map.task, len(fit.classes)
    what = f"{width:,} {'labels' if task == 'multilabel' else 'classes'}"
    what = {"binary": f"positive class {positive_name(fit)}", "correct": "each with its answer's confidence"}.get(
        task, what
    )
    brackets = f" Brackets hold {percent(fit.level)} intervals." if fit.after["log_loss"].method else ""
    return [
        f"{'Right or wrong' if task == 'correct' else task.capitalize()}: {counted(fit.n, 'row')}, {what}.{brackets}",
        f"Each row is scored by a fit that left out its fold, one of {fit.folds}. The kept fit uses all the folds.",
        *filter(None, [fit.origin]),
    ]


def positive_name(fit: CalibrationResult) -> str:
    return fitted(
        dict(zip(fit.classes, fit.names, strict=True)).get(fit.map.positive, ""), [*fit.names, str(fit.map.negative)]
    )
