"""A saved baseline keeps the unknown cells of a multilabel truth."""

import numpy as np
import pytest

import offdiag as od
from offdiag.baselines.pairing import alone, with_baseline
from offdiag.baselines.predictions import predictions_of
from offdiag.errors import DifferentRowsError
from offdiag.pytest_plugin.baselines import load, save

RANDOM = np.random.default_rng(2)
OLD, NEW = RANDOM.random((2, 80, 3))
TRUTH = np.where(RANDOM.random(OLD.shape) < [0, 0.3, 0.3], -1, RANDOM.random(OLD.shape) < OLD)
METRICS = ["accuracy", "hamming_loss", "specificity_macro", "roc_auc_macro", "brier"]
RELABELLED = TRUTH.copy()
RELABELLED[(TRUTH[:, 1] == -1).argmax(), 1] = 0


def values(result):
    return [result[name].value for name in METRICS]


def saved(path, **options):
    save(path / "baseline.jsonl", predictions_of(od.evaluate(TRUTH, proba=OLD, ignore=-1, **options)))
    return load(path / "baseline.jsonl")


@pytest.mark.parametrize("labels", [None, ["z", "a", "m"], [2, 0, 1]])
def test_a_row_whose_cell_became_known_is_left_out(labels, tmp_path):
    options = {"id": np.arange(80)[::-1], "labels": labels}
    baseline, report = saved(tmp_path, **options), od.evaluate(RELABELLED, proba=NEW, ignore=-1, **options)
    comparison, overlap = with_baseline(report, predictions_of(report), baseline, ("old", "new"))
    same = (RELABELLED == TRUTH).all(axis=1)
    direct = od.compare(TRUTH[same], proba={"old": OLD[same], "new": NEW[same]}, ignore=-1)
    assert overlap.relabelled == 1
    assert values(comparison.differences["new"]) == pytest.approx(values(direct.differences["new"]))
    for record in comparison.differences["new"].rows("broken"):
        assert len(record["unknown"]) == (TRUTH[record["row"]] == -1).sum()
    by_itself = alone(baseline, report._sample.options, marked=False)
    assert values(by_itself) == pytest.approx(values(od.evaluate(TRUTH, proba=OLD, ignore=-1)))


def test_without_ids_the_unknown_cells_must_stay_the_same(tmp_path):
    report = od.evaluate(RELABELLED, proba=NEW, ignore=-1)
    with pytest.raises(DifferentRowsError, match="Other cells of the truth are now unknown"):
        with_baseline(report, predictions_of(report), saved(tmp_path))
