"""What is wrong with a model, as ranked sentences. Apart from the segments, it all follows from the counts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from offdiag.diagnosis.findings.case import Case, Draft
from offdiag.diagnosis.findings.changes import Changes
from offdiag.diagnosis.findings.classes import weak_classes
from offdiag.diagnosis.findings.confusions import costly_confusions
from offdiag.diagnosis.findings.segments import segment_draft
from offdiag.diagnosis.findings.sureness import sureness
from offdiag.diagnosis.findings.threshold import misplaced_thresholds
from offdiag.results.segments import Search, Segment

# Of the findings about classes and confusions. Those that gain under SLIGHT only make up the fewest.
MOST_ON_CLASSES, FEWEST_ON_CLASSES, SLIGHT = 5, 3, 0.01


def ranked_drafts(case: Case, segments: Sequence[Segment], search: Search) -> list[Draft]:
    """The largest gain first. Segments found on another metric lead, since that is the one the user asked about."""
    drafts = [*(segment_draft(case, segment, search) for segment in segments), *_from_counts(case)]
    own_scale = search.metric != "accuracy"
    return sorted(drafts, key=lambda draft: (not (own_scale and draft.kind == "segment"), -round(draft.gain, 9)))


def _from_counts(case: Case) -> Iterator[Draft]:
    if not case.sample.predicts:
        return
    if not case.sample.classes.real:
        yield from sureness(case) if len(case.sample.models) == 1 and case.all_errors else ()
        return
    if len(case.sample.models) > 1:
        yield from _costliest(Changes(Case(case.analysis, case.sample.models[0]), case).drafts())
        return
    if case.all_errors:
        confusions = list(costly_confusions(case))
        cells = [draft.classes for draft in confusions] + [x.classes[::-1] for x in confusions if x.kind == "pair"]
        yield from _costliest([*confusions, *weak_classes(case, [(true, pred) for true, pred in cells])])
        yield from misplaced_thresholds(case)
        yield from sureness(case)


def _costliest(drafts: Iterable[Draft]) -> list[Draft]:
    ranked = sorted(drafts, key=lambda draft: -round(draft.gain, 9))[:MOST_ON_CLASSES]
    return [draft for at, draft in enumerate(ranked) if at < FEWEST_ON_CLASSES or draft.gain >= SLIGHT]
