"""A fitted map from scores to probabilities: plain numbers, and the formulas that use them."""

from offdiag.maps.score_map import METHODS, ScoreMap

__all__ = ["METHODS", "ScoreMap"]
