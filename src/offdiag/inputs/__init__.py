"""Turns what users pass into checked, integer-coded columns."""
