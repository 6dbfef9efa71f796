"""What a diagnosis says: the overall result, the ranked findings, and what the search could and could not see."""

from __future__ import annotations

from collections.abc import Iterator

from offdiag.errors import option, worded
from offdiag.render.blocks import Advice, Block, Document, Paragraph, Ranked
from offdiag.render.documents.comparison import sentence
from offdiag.render.documents.grids import see_all
from offdiag.render.numbers import digits_for, doubts, number, with_interval
from offdiag.render.text import short_forms
from offdiag.results.diagnosis import Diagnosis, difference_of
from offdiag.results.facts import Facts, percent, summary
from offdiag.results.notes import counted
from offdiag.results.tables import leading_metrics

MOST_COLUMNS = 8
NAME_WIDTH = 60
SPREAD_THIN = 0.02


def document(diagnosis: Diagnosis, all_classes: bool) -> Document:
    report, whole = diagnosis.report, diagnosis.comparison or diagnosis.report
    facts = Paragraph([*summary(report), *filter(None, [whole.origin])])
    body: list[Block] = []
    if diagnosis.findings:
        body.append(Ranked([Advice(finding.text, finding.next) for finding in diagnosis.findings]))
    body += [Paragraph([line]) for line in filter(None, [diagnosis.context])]
    body.append(Paragraph(list(_coverage(diagnosis, all_classes))))
    notes = diagnosis.notes + doubts(report[name] for name in _overall_metrics(diagnosis))
    if diagnosis.findings and report.task == "multilabel":
        notes.append("An error is one label missed or wrongly given, except in a segment, where it follows the metric.")
    if any((finding.next or "").startswith("found.") for finding in diagnosis.findings):
        notes.append("In the next steps, found stands for this diagnosis.")
    return Document([_conclusion(diagnosis), facts], body, notes)


def _overall_metrics(diagnosis: Diagnosis) -> list[str]:
    return [] if diagnosis.comparison else leading_metrics(diagnosis.report)[:1]


def _conclusion(diagnosis: Diagnosis) -> Paragraph:
    own, count = difference_of(diagnosis), len(diagnosis.findings)
    segments_lead = diagnosis.segments and diagnosis.search.metric != "accuracy"
    order = f", the {'segments' if segments_lead else 'costliest'} first" * (count > 1)
    if own is not None and diagnosis.comparison:
        changed = (
            "" if own.fixed is None else f"{own.name} fixes {counted(own.fixed, 'row')} and breaks {own.broken:,}. "
        )
        found = f"It got worse in {counted(count, 'place')}{order}." if count else "No place where it lost stands out."
        return Paragraph([sentence(diagnosis.comparison, own), changed + found], lead=True, status=own.call())
    [name] = _overall_metrics(diagnosis)
    overall = diagnosis.report[name]
    found = f"{counted(count, 'finding')}{order}." if count else "No weakness stands out from noise."
    if count and 0 < max(finding.gain for finding in diagnosis.findings) < SPREAD_THIN:
        found += f" The errors are spread thin: none of these would remove {percent(SPREAD_THIN)} of them."
    return Paragraph([f"Overall, {name} is {with_interval(overall, digits_for([overall]))}. {found}"], lead=True)


def _coverage(diagnosis: Diagnosis, everything: bool) -> Iterator[str]:
    search = diagnosis.search
    short = short_forms([*search.columns, *search.left_out], NAME_WIDTH)
    if not diagnosis.had_rows:
        yield "A saved tally or matrix holds no rows, so weak segments were not searched for."
    elif Facts(diagnosis.report).by_image and not search.columns:
        yield "Masks have no other columns, so weak segments were not searched for."
    elif not search.columns:
        lacking = "No other column can be searched" if search.left_out else "There are no other columns"
        remedy = worded(f"Pass some as {option('features')}", "Add some to the file")
        yield f"{lacking}, so weak segments were not searched for. {remedy}, such as an age, a source or the text."
    else:
        names = _some([short[name] for name in search.columns], ", ", everything)
        tried = f"{search.segments_tried:,} tried in {counted(len(search.columns), 'column')}: {names}."
        if diagnosis.segments:
            yield f"The weak segments were picked from {tried}"
        else:
            yield f"No segment is really worse on {search.metric}, among {tried}"
            yield from _visible(diagnosis)
    if search.left_out:
        reasons = [f"{short[name]} {why}" for name, why in search.left_out.items()]
        yield f"Not searched: {_some(reasons, '; ', everything)}."


def _visible(diagnosis: Diagnosis) -> Iterator[str]:
    search, paired = diagnosis.search, diagnosis.comparison is not None
    seen = [(size, value) for size, value in search.visible.items() if value is not None]
    if seen:
        subject = f"a change in {search.metric}" if paired else search.metric
        cases = [f"{number(value, signed=paired)} in {percent(size)} of the rows" for size, value in seen]
        yield f"Four times in five, the search would have found {subject} of {', or of '.join(cases)}."
    elif search.visible:
        yield "With so few rows, even a very weak segment could go unseen."


def _some(items: list[str], separator: str, everything: bool) -> str:
    if everything or len(items) <= 2 * MOST_COLUMNS:
        return separator.join(items)
    return f"{separator.join(items[:MOST_COLUMNS])} and {len(items) - MOST_COLUMNS:,} more ({see_all()})"
