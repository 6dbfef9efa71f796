"""The short simulation that CI runs must be able to fail."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.coverage.__main__ import QUICK_RUNS, QUICK_TABLES, table


@pytest.mark.parametrize("design", QUICK_TABLES, ids=lambda design: design[0])
def test_intervals_that_are_a_quarter_too_narrow_miss_the_floor(design):
    title, worlds, metrics, paired, _, floor = design
    # An 86% interval reaches 1.48 standard errors each way, where a 95% interval reaches 1.96.
    with ThreadPoolExecutor(1) as pool:
        assert table(pool, "quick", QUICK_RUNS, title, worlds[:1], metrics, paired, {"level": 0.86}, floor)().misses
