"""A quick form of benchmarks/judges.py. The bars leave room for the noise of few runs."""

import numpy as np
import pytest

from benchmarks.judges import DRAWS, made_up, metric_runs, rate_runs, xstest


@pytest.mark.parametrize(("count", "draw"), [(30, DRAWS[0]), (100, DRAWS[2]), (300, DRAWS[1])])
def test_the_rates_of_xstest_are_covered_more_narrowly(data, count, draw):
    found = np.concatenate([rate_runs(world, count, draw, 40) for world in xstest(data / "xstest").values()])
    _, covered, width, alone = found.mean(axis=0)
    assert covered >= 0.93
    assert width < 0.92 * alone


def test_a_good_judge_narrows_every_metric():
    covered, width = metric_runs(made_up([0.92, 0.08], 0.92, 0.85, 0.9), 100, 50)
    assert covered.min() >= 0.9
    assert width.max() < 0.85


def test_a_useless_judge_gives_about_the_interval_of_the_labels_alone():
    covered, width = metric_runs(made_up([0.7, 0.3], 0, 0.7, 0.8), 100, 50)
    assert covered.mean() >= 0.92
    assert width == pytest.approx(1, abs=0.16)
