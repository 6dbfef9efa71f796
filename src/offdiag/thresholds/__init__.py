"""Chooses the cut that turns scores into predictions."""

from offdiag.thresholds.choosing import choose

__all__ = ["choose"]
