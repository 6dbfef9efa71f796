"""Turns results into text, Markdown, JSON, CSV, HTML and plots."""
