"""A quick run of benchmarks/multilabel.py."""

import pytest

from benchmarks.multilabel import coverage, ecgs


@pytest.mark.parametrize("design", ["unknown", "clusters", "difference", "calibrated"])
def test_intervals_hold_the_population_value(design, data):
    metrics = ["hamming_loss", "specificity_macro", "precision_at_1", "recall_at_1", "ece"]
    held = coverage(design, *ecgs(data / "ecg_multilabel"), 100, metrics)
    assert min(held.values()) >= 0.88, held
