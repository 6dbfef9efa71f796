"""Fits a map from scores to probabilities, choosing its method by cross-validation."""
