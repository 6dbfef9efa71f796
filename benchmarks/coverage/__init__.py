"""Seeded simulations of how often intervals hold the truth, and how often gates cry wolf."""
