"""Picks the analysis that suits how the rows were gathered."""

from offdiag.intervals.analysis import Analysis
from offdiag.intervals.judged import JudgedAnalysis
from offdiag.intervals.runs import RunsAnalysis
from offdiag.tally.sample import Sample


def analysis_of(sample: Sample) -> Analysis:
    if sample.corrected:
        return JudgedAnalysis(sample)
    return RunsAnalysis(sample) if sample.layout.has_runs else Analysis(sample)
