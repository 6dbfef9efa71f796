import numpy as np
import pyarrow as pa
import pytest

import offdiag as od
from tests.samples import single_label


def test_an_engine_gives_the_gaps_that_arrays_do(load):
    rows, at = single_label(rows=400), np.arange(400)
    columns = {"truth": rows.truth, "pred": rows.pred, "g": at % 3, "h": at % 2, "w": rows.weights, "c": at // 8}
    roles = {"by": ["g", "h"], "sample_weight": "w", "cluster": "c"}
    found = od.evaluate("truth", "pred", data=load(pa.table(columns)), **roles).slices.by("g").gaps("fpr", 1)
    expected = od.evaluate(rows.truth, rows.pred, by=at % 3, sample_weight=rows.weights, cluster=at // 8).slices
    for key, gap in expected.gaps("fpr", 1).items():
        assert found[key].to_dict() == pytest.approx(gap.to_dict())
