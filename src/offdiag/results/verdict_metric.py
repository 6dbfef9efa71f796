"""The metric that verdicts and rankings rest on unless told."""

from __future__ import annotations

from offdiag.metrics import selection
from offdiag.tally.sample import Sample


def verdict_metric(sample: Sample) -> str | None:
    """The first of `metrics`, or else the usual one for the task. None if the sample's models have none in common."""
    names, options = selection.headline(sample), sample.options
    if not names:
        return f"{options.metrics[0]}_macro" if options.metrics else None
    only_scores = all(sample.layout.models[at].predictions != "given" for at in sample.models)
    nothing_chosen = options.metrics is None and options.threshold is None and not sample.layout.image_key
    return "roc_auc" if only_scores and nothing_chosen and "roc_auc" in names else names[0]
