"""How many exact scores a reading may hold, and what becomes of more."""

from __future__ import annotations

from dataclasses import replace

from offdiag.errors import InputError, option
from offdiag.inputs.options import Options
from offdiag.read.binding import score_fields
from offdiag.read.plan import Plan
from offdiag.read.source import Source
from offdiag.tally.state import MAX_EXACT_SCORES

# Scores that nobody asked for are held exactly only up to these sizes.
MAX_UNASKED_ROWS = 1_000_000
MAX_UNASKED_SCORES = 10_000_000
DEFAULT_BINS = 2000


def is_large(source: Source) -> bool:
    """Whether scores that nobody asked for, and that the predictions do not need, will be left out."""
    return source.remote or source.has_more_than(MAX_UNASKED_ROWS)


def within_limits(plan: Plan, source: Source, width: int, options: Options, *, streaming: bool) -> tuple[Plan, Options]:
    """Refuse more exact scores than fit; if nobody asked for them, leave them out or bin them instead."""
    if not score_fields(plan.batch) or options.bins is not None:
        return plan, options
    binned, name = option("bins", DEFAULT_BINS), source.datasets[0].name

    def exceeds(scores: int, rows: int = MAX_EXACT_SCORES) -> bool:
        return source.remote or source.has_more_than(min(rows, scores // width))

    if streaming and not plan.scores_wanted:
        # What a tally holds must not depend on a shard's size, or a large one would not merge with a small one.
        if not exceeds(MAX_UNASKED_SCORES):
            return plan, options
        leaving_out = ", or name only the predictions to leave them out" if plan.scores_optional else ""
        raise InputError(
            f"Unasked, a tally keeps at most {MAX_UNASKED_SCORES:,} scores a call, and none from a cluster, but {name} "
            f"has {plan.score_names()}. Pass {binned} to bin them, or name their columns to keep them{leaving_out}."
        )
    if plan.scores_optional:
        note = f"To keep memory low, the scores were left out: {plan.score_names()}. Pass {binned} to include them."
        return plan.without_scores(note) if exceeds(MAX_UNASKED_SCORES, MAX_UNASKED_ROWS) else plan, options
    has_range = all(outputs.kind not in ("scores", None) for outputs in plan.batch.models.values())
    binnable = has_range and options.prevalence is None and options.interval != "bootstrap" and not plan.batch.cluster
    has_runs = plan.batch.run is not None
    if not plan.scores_wanted and binnable and not has_runs and exceeds(MAX_EXACT_SCORES, MAX_UNASKED_ROWS):
        note = (
            f"To keep memory low, the scores were put in {DEFAULT_BINS:,} bins. Metrics of the predictions are "
            "exact. Name the score columns to have exact score metrics too."
        )
        return plan.noting(note), replace(options, bins=DEFAULT_BINS)
    if not exceeds(MAX_EXACT_SCORES):
        return plan, options
    limit = f"hold at most {MAX_EXACT_SCORES:,} scores (rows times columns), and {name} has more"
    if source.remote:
        limit = f"need every score in one process, and those of a {source.engine} data frame stay on its workers"
    remedy = f"Pass {binned} for the binned form, which takes any number."
    if has_runs:
        remedy = "Runs cannot be binned, so name only the predictions, or collect rows that fit in a local table."
    raise InputError(f"Exact score metrics {limit}. {remedy}")
