"""Rules over reports and comparisons, with three outcomes."""

from offdiag.gates.checking import check, require
from offdiag.gates.config import configured_rules

__all__ = ["check", "configured_rules", "require"]
