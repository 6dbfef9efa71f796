"""Stateless formulas, in one registry."""

from offdiag.metrics import masks, overall, per_class, scores
from offdiag.metrics.kinds import Metric
from offdiag.metrics.registry import all_names, as_saved, catalogue, lookup, main_name

__all__ = [
    "Metric",
    "all_names",
    "as_saved",
    "catalogue",
    "lookup",
    "main_name",
    "masks",
    "overall",
    "per_class",
    "scores",
]
