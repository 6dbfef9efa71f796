"""What a comparison says: the answer first, then what changed."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from offdiag.arrays import Label
from offdiag.render.blocks import Block, Document, Grid, Paragraph
from offdiag.render.documents import model_ranking
from offdiag.render.documents.grids import (
    WORST_SHOWN,
    all_fitted,
    fitted,
    metric_grid,
    names_fitted,
    see_all,
    slice_grids,
)
from offdiag.render.documents.judge import judge_grids, judge_lines, verdict_grid
from offdiag.render.documents.rollup import rollup_lines
from offdiag.render.documents.runs import run_blocks
from offdiag.render.documents.spans import error_grid
from offdiag.render.numbers import (
    SMALLEST_P,
    UNDEFINED,
    UNRELIABLE,
    amount,
    digits_for,
    doubts,
    number,
    p_value,
    with_interval,
)
from offdiag.results.comparison import Comparison, Difference
from offdiag.results.facts import Facts, summary
from offdiag.results.lookup import obstacle
from offdiag.results.model_ranking import is_tested
from offdiag.results.notes import counted
from offdiag.results.ranking_notes import disagreements
from offdiag.results.slices import slice_name
from offdiag.results.tables import class_change_table, class_metrics, headline_changes, sides_of

# More models than this are shown only in the ranking, unless all is asked for.
MOST_DETAILED = 5
MOST_WITH_ALL_NOTES = 10
MOST_NOTES = 5


def document(comparison: Comparison, all_classes: bool) -> Document:
    differences = comparison.differences.values()
    facts = [*summary(comparison.reports[comparison.baseline]), *filter(None, [comparison.origin])]
    judge = next(iter(differences)).judge
    facts += [*rollup_lines(comparison.reports), *judge_lines(judge)]
    if len(differences) > 1:
        facts.append(f"P-values are Holm-corrected for {len(differences)} comparisons with {comparison.baseline}.")
        facts += model_ranking.promise(comparison.ranking)
    if len(comparison.reports) > MOST_DETAILED and not all_classes:
        return _overview(comparison, facts)
    answers = [Paragraph([sentence(comparison, own)], lead=True, status=own.call()) for own in differences]
    body = [block for own in differences for block in _details(own, all_classes, brief=len(differences) > 2)]
    notes = comparison.notes + doubts(x for own in differences for x in own.headline.values())
    if len(differences) == 1:
        return Document([*answers, Paragraph(facts)], [*body, *judge_grids(judge, signed=True)], notes)
    body += [verdict_grid(judge)] if judge else []
    opening = [model_ranking.conclusion(comparison.ranking), Paragraph(facts)]
    ranks = ranking_blocks(comparison, all_classes, with_changes=False)
    return Document(opening, [*ranks, *answers, *body], _ranking_notes(comparison, notes))


def _overview(comparison: Comparison, facts: list[str]) -> Document:
    """The ranking alone, with each model's difference from the baseline."""
    notes = _ranking_notes(comparison, comparison.notes)
    if len(notes) > MOST_NOTES and len(comparison.reports) > MOST_WITH_ALL_NOTES:
        notes[MOST_NOTES - 1 :] = [f"There are {len(notes) - MOST_NOTES + 1:,} more notes ({see_all('them')})."]
    opening = [model_ranking.conclusion(comparison.ranking), Paragraph(facts)]
    rest = Paragraph([f"{see_all(f'each model against {fitted(comparison.baseline, comparison.reports)}')}."])
    return Document(opening, [*ranking_blocks(comparison, False, with_changes=True), rest], notes)


def _ranking_notes(comparison: Comparison, others: list[str]) -> list[str]:
    """With `others`, and the meaning of the mark of doubt if they lack it."""
    doubt = doubts(entry.estimate for entry in comparison.ranking)
    explained = any(note.startswith(UNRELIABLE) for note in others)
    return [*comparison.ranking.notes, *([] if explained else doubt), *others]


def ranking_blocks(comparison: Comparison, everything: bool, *, with_changes: bool) -> list[Block]:
    """The ranking, why any verdict differs from it, and who may be the best in each slice."""
    ranking = comparison.ranking
    more = {f"minus {fitted(comparison.baseline, comparison.reports)}": _changes(comparison)} if with_changes else {}
    blocks: list[Block] = [model_ranking.grid(ranking, everything, more, keep=comparison.baseline)]
    if reasons := disagreements(ranking, comparison.baseline, comparison.differences):
        blocks.append(Paragraph(reasons))
    if comparison.slices and is_tested(ranking):
        blocks.append(_contenders_by_slice(comparison, everything))
    return blocks


def _changes(comparison: Comparison) -> dict[str, str]:
    """Each model's difference from the baseline in the ranking's metric, with the call if it is real."""
    metric, cells = comparison.ranking.metric, dict.fromkeys(comparison.reports, UNDEFINED)
    able = {name: own for name, own in comparison.differences.items() if not obstacle(own, metric)}
    digits = digits_for(own[metric] for own in able.values())
    for name, own in able.items():
        call = own.call(metric)
        cells[name] = with_interval(own[metric], digits, signed=True) + f"  {call}" * (call != "too close to call")
    return cells | {comparison.baseline: "(the baseline)"}


def _contenders_by_slice(comparison: Comparison, everything: bool) -> Grid:
    slices, keys = comparison.slices, list(comparison.slices)
    title = f"May be first, by {', '.join(slices.columns)}"
    if len(keys) > WORST_SHOWN and not everything:
        keys = sorted(keys, key=lambda key: -slices[key].n)[:WORST_SHOWN]
        title += f": the {WORST_SHOWN} largest of {len(slices):,} ({see_all()})"
    rows = []
    for key in keys:
        contenders = slices[key].ranking.contenders
        everyone = len(contenders) == len(comparison.reports)
        names = "any" if everyone else model_ranking.joined(comparison.ranking, contenders)
        rows.append([slice_name(key), amount(slices[key].n), names or UNDEFINED])
    return Grid(f"{title}. Each slice is ranked by itself.", ["slice", "rows", "models"], names_fitted(rows), (0, 2))


def sentence(comparison: Comparison, own: Difference) -> str:
    """Better, worse, or too close to call."""
    metric, baseline, call = own.metric, comparison.baseline, own.call()
    estimate = own[metric]
    if math.isnan(estimate.value):
        return f"{own.name} and {baseline} cannot be compared on {metric}: {estimate.reason}."
    figure = f"{metric} {with_interval(estimate, digits_for([estimate]), signed=True)}"
    if estimate.method is None:
        return f"{own.name} against {baseline}: {figure}. Without an interval there is no telling that from noise."
    tiny = estimate.p_value is not None and estimate.p_value < SMALLEST_P
    figure += f", p < {SMALLEST_P}" if tiny else f", p = {p_value(estimate.p_value)}"
    if call == "too close to call":
        text = f"{own.name} and {baseline} are too close to call: {figure}."
        text += _what_would_tell(own)
    else:
        text = f"{own.name} is {call} than {baseline}: {figure}."
    for other in ("worse", "better"):
        if other != call and (dissent := [name for name in own.headline if own.call(metric=name) == other]):
            text += f" It is {other} on {', '.join(dissent)}."
    return text


def _what_would_tell(own: Difference) -> str:
    runs, rows, noun = own.runs_needed, own.rows_needed, Facts(own).row_noun
    if runs and rows:
        return f" About {runs:,} runs of each, or {rows:,} rows, would tell, if that difference is real."
    needed = f"{runs:,} runs of each" if runs else f"{rows:,} {noun}s" if rows else None
    return f" About {needed} would tell, if that difference is real." if needed else ""


def _details(own: Difference, all_classes: bool, *, brief: bool) -> Iterator[Block]:
    headline, sides, rows = headline_changes(own), sides_of(own), []
    digits = digits_for(headline.values())
    for name, change in headline.items():
        values = [number(report[name].value, digits) for report in sides.values()]
        rows.append([name, *values, with_interval(change, digits, signed=True), p_value(change.p_value)])
    yield Grid(None, ["metric", *all_fitted(sides), "difference", "p"], rows, (0, 3))
    yield from run_blocks(own.runs, all_classes)
    if spans := {name: x.spans for name, x in zip(all_fitted(sides), sides.values(), strict=True) if x.spans}:
        yield error_grid(spans)
    if own.fixed is not None and own.broken is not None:
        mean = ", on average over the runs" if own.runs else ""
        yield Paragraph(
            [f"{own.name} fixes {counted(own.fixed, Facts(own).row_noun)} and breaks {own.broken:,}{mean}."]
        )
    if Facts(own).class_count and (all_classes or not brief):
        yield from _classes(own, all_classes)
        yield from grown_confusions(own, 5, all_fitted(sides), all_fitted)
    if own.slices:
        yield from slice_grids(own.slices, all_classes)[0]


def _classes(own: Difference, all_classes: bool) -> Iterator[Grid]:
    facts, metric = Facts(own), class_metrics(own)[-1]
    gained, lost = own.class_changes(metric=metric, count=facts.class_count if all_classes else 3)
    if chosen := [facts.position_of(label) for label in [*gained, *reversed(lost)]]:
        title = f"Largest gains and losses in {metric}"
        if len(chosen) < facts.class_count:
            title += f" (picked from {facts.class_count:,}, so chance plays a part)"
        yield metric_grid(
            title, "type" if facts.spans else "class", replace(class_change_table(own, chosen, metric), weighted=False)
        )


def grown_confusions(
    own: Difference, count: int, sides: list[str], spell: Callable[[list[str]], Iterable[str]]
) -> Iterator[Grid]:
    """`sides` heads the two models' columns, and `spell` writes the classes' names."""
    facts = Facts(own.report.confusion if own.report.spans else own)

    def name(label: Label) -> str:
        return "(none)" if label is None else facts.name_of(facts.position_of(label))

    if grown := own.new_confusions(count=count):
        whole = [name(label) for true, pred, _, _ in grown for label in (true, pred)]
        spelt = dict(zip(whole, spell(whole), strict=True))
        rows = [
            [spelt[name(true)], spelt[name(pred)], amount(before), amount(now)] for true, pred, before, now in grown
        ]
        yield Grid("Confusions that grew most", ["true", "predicted", *sides], rows, (0, 1))
