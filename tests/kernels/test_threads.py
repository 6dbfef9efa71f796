import pytest

import offdiag as od
from offdiag.kernels.threads import thread_count
from tests.samples import single_label


def test_results_do_not_depend_on_threads(monkeypatch):
    rows, results = single_label(rows=30_000, classes=40), []
    for limit in ("1", "4"):
        monkeypatch.setenv("OFFDIAG_THREADS", limit)
        results.append(od.evaluate(rows.truth, proba=rows.proba)["roc_auc_macro"])
    assert results[0] == results[1]


@pytest.mark.parametrize("variable", ["OFFDIAG_THREADS", "OMP_NUM_THREADS"])
def test_the_users_limit_holds(monkeypatch, variable):
    monkeypatch.delenv("OFFDIAG_THREADS", raising=False)
    monkeypatch.setenv(variable, "1")
    assert thread_count() == 1


def test_a_bad_limit_is_named(monkeypatch):
    monkeypatch.setenv("OFFDIAG_THREADS", "many")
    with pytest.raises(od.InputError, match="OFFDIAG_THREADS"):
        thread_count()
