"""Finds the columns that the user did not name."""
