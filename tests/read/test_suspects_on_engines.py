import numpy as np
import pyarrow as pa

import offdiag as od
from tests.samples import single_label


def test_an_engine_gives_the_suspects_that_arrays_do(load):
    rows, keys = single_label(rows=400, ties=True), np.arange(400)
    other = single_label(seed=1, rows=400).pred
    scores = {f"p_{at}": column for at, column in enumerate(rows.proba.T)}
    table = pa.table({"truth": rows.truth, "key": keys, "old": other, "new": rows.pred, **scores})
    data = load(table.take(np.random.default_rng(0).permutation(400)))

    def listed(result):
        return [record | {"row": None} for record in result.suspects(limit=20)]

    expected = listed(od.evaluate(rows.truth, proba=rows.proba, id=keys))
    assert len(expected) == 20
    assert listed(od.evaluate("truth", proba=list(scores), id="key", bins=20, data=data)) == expected
    expected = listed(od.compare(rows.truth, {"old": other, "new": rows.pred}, id=keys))
    assert listed(od.compare("truth", ["old", "new"], id="key", data=data)) == expected
