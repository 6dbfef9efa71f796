"""Reduces rows to small, mergeable tables of counts."""
