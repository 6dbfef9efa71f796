"""What a report's notes say of the slices that are really worse."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from offdiag.errors import listed
from offdiag.metrics import selection
from offdiag.results.notes import counted
from offdiag.results.slices import SliceResults, each_view, shortfalls, slice_name
from offdiag.results.worse import followed_metric

MOST_SUBJECTS = 3


def worse_notes(slices: SliceResults[Any]) -> Iterator[str]:
    """A sentence for each thing that is worse, in each table of slices."""
    sample = slices._of_one_model()._sample
    for view in each_view(slices):
        found: dict[tuple[str, str], list[str]] = {}
        for key, shortfall in shortfalls(view).items():
            found.setdefault((shortfall.metric, shortfall.subject), []).append(slice_name(key))
        column = f"{view.columns[0]} " * (view is not slices)
        for (metric, subject), names in list(found.items())[:MOST_SUBJECTS]:
            way = "lower" if selection.supported(metric, sample).higher_is_better else "higher"
            by_class = metric == "accuracy" and followed_metric(sample) is None and sample.classes.real > 0
            mix = ", even at the same mix of classes" * by_class
            start = subject.replace(metric, metric.capitalize(), 1) if metric in ("accuracy", "recall") else subject
            yield f"{start} is really {way} than in the other rows in {column}{listed(names)}{mix}."
        if unsaid := sum(map(len, list(found.values())[MOST_SUBJECTS:])):
            yield f"The table by {', '.join(view.columns)} marks {counted(unsaid, 'more slice')} as really worse."
