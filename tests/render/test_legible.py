"""Rounding and shortening never hide what tells two things apart."""

import re
from types import SimpleNamespace

import pandas as pd
import pytest

import offdiag as od
from offdiag.render.numbers import with_interval
from offdiag.render.text import told_apart, width

LONG = [f"a_long_beginning_that_all_share_{x}_and_a_long_ending_that_all_share" for x in ("cat", "dog", "owl")]


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (-0.0068, -0.0004, "-0.0036 [-0.0068, -0.0004]"),
        (-0.0068, 0.00003, "-0.00360 [-0.00680, +0.00003]"),
        (-0.0068, 0.0, "-0.004 [-0.007, +0.000]"),
        (-0.0068, 1e-17, "-0.004 [-0.007, +0.000]"),
        (-0.0068, -0.0006, "-0.004 [-0.007, -0.001]"),
    ],
)
def test_an_end_is_not_rounded_onto_zero(low, high, expected):
    estimate = SimpleNamespace(value=-0.0036, low=low, high=high, method="wald", reliable=True)
    assert with_interval(estimate, signed=True) == expected


@pytest.mark.parametrize("names", [LONG, [*LONG, *(name + "x" * 40 + y + "x" * 40 for name in LONG for y in "ab")]])
def test_shortened_names_stay_distinct(names):
    assert len(set(told_apart(names, 26))) == len(names)


def test_names_keep_the_part_that_differs():
    short = told_apart([*LONG, "brief", LONG[0]], 26)
    assert all(word in name for word, name in zip(["cat", "dog", "owl", "brief", "cat"], short, strict=True))
    assert max(map(width, short)) <= 26


def test_text_tells_classes_and_models_apart():
    truth = LONG * 10
    report = str(od.evaluate(truth, truth[1:] + truth[:1]))
    assert all(f"...hare_{word}" in report for word in ("cat", "dog", "owl"))
    lines = str(od.compare([0, 1] * 9, {LONG[0]: [0, 1] * 9, LONG[1]: [1, 1] * 9})).splitlines()
    heading = next(line for line in lines if line.startswith("metric"))
    assert "cat" in heading
    assert "dog" in heading


def test_each_threshold_stands_beside_its_label():
    truth = pd.DataFrame({"zebra": [0, 1, 1], "ant": [1, 0, 1], "moth": [0, 0, 1]})
    cuts = {"zebra": 0.124, "ant": 0.07, "moth": 0.39}
    report = od.evaluate(truth, proba=truth * 0.8, threshold=list(cuts.values()))
    page = re.sub("<[^>]*>", " ", report.render("html"))
    for name, cut in cuts.items():
        assert re.search(rf"{name}\D+\d\s+{cut}\s", str(report))
        assert re.search(rf"{name}\D+\d\s+{cut}\s", page)
