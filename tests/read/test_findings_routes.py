"""Findings come from the counts, so every engine gives the same."""

import numpy as np
import pyarrow as pa

import offdiag as od
from benchmarks.findings import distorted
from tests.samples import assert_same

GIVEN = distorted(np.random.default_rng(0), shift=2, flipped=0.03)
NAMES = {"y_true": "y_true", "proba": "proba", "bins": 2000}


def test_a_cluster_gives_the_same_findings_and_sends_rows_only_on_request(load_remotely):
    data = load_remotely(pa.table(GIVEN | {"note": ["same"] * len(GIVEN["proba"])}))
    found, expected = od.diagnose(data=data, **NAMES), od.diagnose(**GIVEN, bins=2000)
    assert {finding.kind for finding in found.findings} == {"class", "threshold", "suspects", "too_sure"}
    assert_same(found.to_dict()["findings"], expected.to_dict()["findings"])
    assert "The rows are on a cluster" in found.render("html")
    assert od.diagnose(data=data, show="note", **NAMES).render("html").count('data-widget="finding"') == 4
