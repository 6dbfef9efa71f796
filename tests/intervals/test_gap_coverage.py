"""Short runs of benchmarks/gaps.py."""

import pytest

from benchmarks.gaps import World, coverage, flagged, no_gap


@pytest.mark.parametrize(
    "world", [World(), World(weighted=True), World(clusters="across"), World((3000, *[12] * 30), skill=2)], ids=str
)
def test_without_a_gap_the_widest_holds_zero(world):
    assert no_gap(world, 100, ["recall", "fpr", "roc_auc"]).min() >= 93


def test_a_true_gap_is_found_beside_tiny_groups():
    assert no_gap(World(loss=0.8), 30, ["fpr", "roc_auc"]).max() <= 10


@pytest.mark.parametrize("design", [{}, {"weighted": True}, {"clusters": "opposed", "rows_a_cluster": 30}], ids=str)
def test_intervals_hold_a_true_gap(design):
    # Three standard errors below 95.
    assert coverage(World((1000, 300), 0.4, **design), 250, ["fpr", "roc_auc"]).min() >= 91


@pytest.mark.parametrize("design", [None, "weights", "clusters"])
def test_worse_sees_a_collapse_and_not_a_mix(design):
    assert flagged(80, design=design, mixed=True) <= 7.5
    assert flagged(40, design=design, collapse=True) >= 75
