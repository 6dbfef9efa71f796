"""The data behind a threshold slider: its stops, and the rows that its cells list at each."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache, partial
from typing import Any

from offdiag.render.html.samples import rows_a_list, sampled
from offdiag.render.html.tables import Cell, figure, own_span
from offdiag.results import Estimate
from offdiag.results.base import Record
from offdiag.results.facts import Facts
from offdiag.results.report import Report
from offdiag.results.stop_rows import OUTCOMES, extreme_rows
from offdiag.results.sweeps import slider_stops, two_by_two_metrics

Data = dict[str, Any]


def figures(metrics: list[str], estimates: list[Estimate]) -> list[Cell]:
    return [figure(estimate, own_span(name)) for name, estimate in zip(metrics, estimates, strict=True)]


def slider(report: Report, index: int, steps: int) -> Data | None:
    stops, metrics, facts = slider_stops(report, index, steps), two_by_two_metrics(report), Facts(report)
    if stops is None:
        return None
    remark = "Away from the report's own threshold, intervals are the default ones, not the bootstrap's."
    return {
        "index": index,
        "cuts": [repr(cut).removesuffix(".0") for cut in stops.thresholds],
        "matrices": stops.matrices,
        "figures": [figures(metrics, estimates) for estimates in stops.estimates],
        "sides": stops.sides,
        "start": stops.start,
        "exact": stops.exact,
        "score": {"proba": "probability", "logits": "logit"}.get(facts.score_kind or "", "score"),
        "remark": remark if facts.interval == "bootstrap" else "",
    }


def add_rows(report: Report, sliders: Mapping[int, Data], room: int) -> None:
    """Gives each class's slider a list for each cell, and how many of its first rows belong there at each stop."""
    limit = rows_a_list(room, [report.n] * len(OUTCOMES) * len(sliders))
    read = cache(partial(extreme_rows, report, list(sliders), limit))

    def lists(index: int) -> dict[str, list[Record]]:
        return {str(place): list(found.records) for place, found in enumerate(read()[index])}

    for index, own in sliders.items():
        own["rows"] = sampled(report, partial(lists, index), room // len(sliders))
        if "why" not in own["rows"]:
            cuts, pairs = list(map(float, own["cuts"])), zip(read()[index], OUTCOMES, strict=True)
            own["within"] = [found.within(cuts, flagged) for found, (_, flagged) in pairs]
