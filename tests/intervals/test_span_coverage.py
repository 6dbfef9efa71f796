"""A quick run of the simulation in benchmarks/coverage/spans.py."""

from benchmarks.coverage.spans import SpanWorld, coverage


def test_intervals_hold_where_a_sentences_spans_fail_together():
    world = SpanWorld("long sentences", 60, 8, 0.2, evenness=0.7)
    held = {metric: figure.coverage for metric, figure in coverage(world, 150, population=20_000).items()}
    assert min(held.values()) >= 90
    assert held["f1_micro"] < 99.5
