"""Seeded simulations: a sound model is left alone, planted faults are found, and the gains' intervals hold."""

from functools import partial

import numpy as np
import pytest

import offdiag as od
from benchmarks import findings as worlds


@pytest.mark.parametrize("name", worlds.SOUND)
def test_each_kind_is_reported_in_few_runs_on_a_sound_model(name):
    assert max(worlds.false_alarms(worlds.SOUND[name], 100).values(), default=0) <= 0.05


def test_it_is_the_clusters_that_keep_the_findings_away():
    def unclustered(random):
        return worlds.one_label(random, 10, cluster=10) | {"cluster": None}

    assert max(worlds.false_alarms(unclustered, 20).values()) > 0.5


@pytest.mark.parametrize("name", worlds.PLANTED)
def test_a_planted_fault_is_found(name):
    assert worlds.power(*worlds.PLANTED[name], 30) >= 0.75


def weak_site(random, *, paired=False):
    site, truth = random.integers(8, size=worlds.ROWS), random.integers(2, size=worlds.ROWS)
    old, new = (truth ^ (random.random(worlds.ROWS) < np.where(site == 3, rate, 0.05)) for rate in (0.05, 0.5))
    return {
        "y_true": truth,
        "y_pred": {"old": old, "new": new} if paired else new,
        "features": {"site": site.astype(str)},
    }


@pytest.mark.parametrize(
    ("world", "kind"),
    [*((world, kind) for world, kind, _ in worlds.PLANTED.values() if kind != "too_sure"),
     (weak_site, "segment"), (partial(weak_site, paired=True), "segment")],
)  # fmt: skip
def test_a_gain_holds_what_far_more_rows_give(world, kind, monkeypatch):
    found = [x for each in worlds.diagnoses(world, 60) for x in each.findings if x.kind == kind]
    monkeypatch.setattr(worlds, "ROWS", 300_000)
    truly = next(x for x in od.diagnose(**world(np.random.default_rng(99))).findings if x.kind == kind)
    gains = [x.gain for x in found if set(x.labels) == set(truly.labels)]
    assert len(gains) >= 40
    assert np.mean([gain.low <= truly.gain <= gain.high for gain in gains]) >= 0.93
