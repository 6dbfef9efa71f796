"""Groups that share clusters have correlated values. The reference is worked from each cluster's counts."""

import numpy as np
import pytest

import offdiag as od
from offdiag.intervals.groups import Group
from offdiag.results.groups import question


@pytest.mark.parametrize("interval", ["classic", "auto"])
def test_the_correlation_of_two_groups_recalls(interval):
    random = np.random.default_rng(0)
    # Unequal clusters, where the delta method and the jackknife part ways.
    cluster = random.choice(8, 1200, p=np.array([12, 5, 3, 2, 1, 1, 1, 1]) / 26)
    truth, side = random.integers(3, size=1200), random.integers(2, size=1200)
    pred = np.where(random.random(1200) < np.linspace(0.4, 0.95, 8)[cluster], truth, (truth + 1) % 3)
    report = od.evaluate(truth, pred, by=side, cluster=cluster, interval=interval)
    groups, effects = [], []
    for value in (0, 1):
        analysis = report.slices[value]._analysis
        groups.append(Group(analysis, *question(analysis, "recall", 1), report._analysis))
        own = (side == value) & (truth == 1)
        rows, hits = np.bincount(cluster, own), np.bincount(cluster, own & (pred == 1))
        surplus = hits - rows * hits.sum() / rows.sum()
        changes = surplus if interval == "classic" else surplus / (rows.sum() - rows)
        effects.append(changes)
    # Only the part of a variance that comes from the clusters is shared.
    shared = np.prod([np.sqrt(group.influence.moments[1] / group.padded_variance) for group in groups])
    # The delta method is worked by a small finite step, which shows in the sixth digit.
    assert groups[0].correlation(groups[1]) == pytest.approx(np.corrcoef(effects)[0, 1] * shared, rel=1e-5)
