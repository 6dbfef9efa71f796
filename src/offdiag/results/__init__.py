"""What users hold, and the tables that are read from it. No result changes once made."""

from offdiag.intervals.estimate import Estimate
from offdiag.metrics import lookup as metric_named

# What `render` needs of the core, which it may not import.
__all__ = ["Estimate", "metric_named"]
