"""Picks the analysis that suits how the rows were gathered."""

from offdiag.intervals.analysis import Analysis
from offdiag.tally.sample import Sample


def analysis_of(sample: Sample) -> Analysis:
    return Analysis(sample)
