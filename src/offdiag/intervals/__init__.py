"""Gives every metric, and every difference between two models, its interval."""
