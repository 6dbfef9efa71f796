"""Says why a comparison's ranking and its verdicts differ, where they do."""

from __future__ import annotations

import math
from collections.abc import Mapping

from offdiag.errors import listed
from offdiag.results.difference import Difference
from offdiag.results.model_ranking import ModelRanking, facts_of, is_tested


def disagreements(ranking: ModelRanking, baseline: str, differences: Mapping[str, Difference]) -> list[str]:
    """A verdict allows for the comparisons with the baseline, and a ranking for every pair."""
    if not is_tested(ranking):
        return []
    ranked = [entry.name for entry in ranking if entry.rank is not None]
    rivals = [name for name in ranked if name != baseline and baseline in ranked]
    apart = {name for name in rivals if name in ranking[baseline].ahead_of or baseline in ranking[name].ahead_of}
    called = {name for name in rivals if differences[name].call(ranking.metric) != "too close to call"}
    notes = []
    stricter = (
        f"A verdict allows for {len(differences):,} comparisons, and the ranks for all "
        f"{math.comb(len(ranked), 2):,} pairs."
    )
    surer = "The ranks also draw on how the other models compare with each other."
    if (method := facts_of(ranking).interval) != "auto":
        stricter = surer = f"The verdicts rest on {method} intervals, and the ranks on the default ones."
    if only_called := [name for name in rivals if name in called - apart]:
        notes.append(f"The verdicts tell {listed(only_called)} from {baseline}, and the ranks do not. {stricter}")
    if only_apart := [name for name in rivals if name in apart - called]:
        notes.append(f"The ranks tell {listed(only_apart)} from {baseline}, and the verdicts do not. {surer}")
    if others := [name for name, own in differences.items() if own.metric != ranking.metric]:
        notes.append(
            f"The verdict on {listed(others)} rests on another metric. The ranks rest on {ranking.metric}, so that "
            "all the models are measured alike."
        )
    return notes
