"""The distances of the ordinal metrics. The answers are scikit-learn's, with every grade listed."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score
from sklearn.neighbors import KNeighborsClassifier

import offdiag as od
from offdiag import sklearn as drop_in

TRUTH, PRED = np.array([1, 1, 2, 2, 5, 5, 1, 2, 5, 2]), np.array([1, 2, 2, 5, 5, 2, 1, 1, 5, 5])
WORDS = np.array(["", "poor", "fair", "good", "great", "best"])
both = pytest.mark.parametrize("weights", ["linear", "quadratic"])


def expected(weights, truth=TRUTH, pred=PRED, labels=(1, 2, 3, 4, 5)):
    return pytest.approx(cohen_kappa_score(truth, pred, labels=labels, weights=weights))


@both
@pytest.mark.parametrize(
    "spelt",
    [
        lambda x: x,
        lambda x: x * 10 - 30,
        lambda x: (x * 3).astype(str),
        pd.Categorical,
        lambda x: pd.Categorical(x, [5, 2, 1], ordered=True),
        lambda x: pd.Categorical(WORDS[x], WORDS[1:]),
        lambda x: pd.Categorical(np.array(list(" ABCDE"))[x], list("ABCDE"), ordered=True),
    ],
)
def test_absent_grades_keep_their_place(weights, spelt):
    assert od.evaluate(spelt(TRUTH), spelt(PRED))[f"kappa_{weights}"].value == expected(weights)


def test_a_file_and_a_crosstab_go_by_the_numbers(tmp_path):
    pd.DataFrame({"truth": TRUTH, "prediction": PRED}).to_csv(tmp_path / "grades.csv", index=False)
    for report in (
        od.evaluate(data=tmp_path / "grades.csv"),
        od.from_confusion(pd.crosstab(TRUTH, PRED), truth="rows"),
    ):
        assert report["kappa_quadratic"].value == pytest.approx(0.5017, abs=5e-5)


@both
@pytest.mark.parametrize("labels", [[1, 2, 5], [5, 1, 2], [1, 2, 3, 4, 5]])
def test_labels_set_the_scale(weights, labels):
    assert od.evaluate(TRUTH, PRED, labels=labels)[f"kappa_{weights}"].value == expected(weights, labels=labels)


@both
def test_the_drop_in_keeps_scikit_learns_rule(weights):
    assert drop_in.cohen_kappa_score(TRUTH, PRED, weights=weights) == expected(weights, labels=None)


@both
@pytest.mark.parametrize("interval", ["auto", "classic", "bootstrap"])
def test_slices_and_intervals_are_as_with_every_grade_listed(weights, interval):
    given = {"y_true": np.tile(TRUTH, 3), "y_pred": np.tile(PRED, 3), "by": np.arange(30) // 17, "interval": interval}
    found, listed = od.evaluate(**given), od.evaluate(**given, labels=[1, 2, 3, 4, 5])
    for ours, theirs in [(found, listed), (found.slices[1], listed.slices[1])]:
        assert ours[f"kappa_{weights}"].to_dict() == pytest.approx(theirs[f"kappa_{weights}"].to_dict())


def test_a_scorer_goes_by_the_numbers():
    rows = np.arange(10)[:, None]
    model = KNeighborsClassifier(1).fit(rows, PRED)
    assert od.scorer("kappa_quadratic")(model, rows, TRUTH) == expected("quadratic")


def test_text_needs_a_stated_order(tmp_path):
    frame = pd.DataFrame({"y_true": WORDS[TRUTH], "y_pred": WORDS[PRED]})
    frame.astype("category").to_parquet(tmp_path / "sorted.parquet")
    od.Tally().update(data=frame.astype("category")).save(tmp_path / "sorted.tally")
    reports = [od.evaluate(data=data) for data in (frame, frame.astype("category"), tmp_path / "sorted.parquet")]
    reports += [
        od.evaluate(data=frame.astype("category"), ignore_case=True),
        od.evaluate(data=duckdb.connect().from_df(frame.astype("category"))),
        od.Tally.load(tmp_path / "sorted.tally").report(),
        od.from_confusion(pd.crosstab(frame.y_true, frame.y_pred), truth="rows"),
        od.evaluate(pd.get_dummies(frame.y_true), pd.get_dummies(frame.y_pred)),
        od.evaluate(pd.Categorical(frame.y_true, ["poor", "fair", "best"], True), frame.y_pred.replace("fair", "good")),
    ]
    for report in reports:
        with pytest.raises(od.InputError, match="List every grade in labels="):
            report["kappa_quadratic"]
    assert od.evaluate(data=frame, labels=WORDS[1:])["kappa_quadratic"].value == expected("quadratic")


def test_the_order_in_which_partitions_show_categories_is_no_order():
    dask, dd = pytest.importorskip("dask"), pytest.importorskip("dask.dataframe")
    frame = dd.from_pandas(pd.DataFrame({"y_true": WORDS[TRUTH], "y_pred": WORDS[PRED]}), npartitions=5)
    with dask.config.set(scheduler="synchronous"), pytest.raises(od.InputError, match="order of the classes"):
        od.evaluate(data=frame.astype("category"), metrics="kappa_linear")


def test_two_classes_need_no_order():
    report = od.evaluate(WORDS[TRUTH.clip(max=2)], WORDS[PRED.clip(max=2)])
    assert report["kappa_quadratic"].value == pytest.approx(report["kappa"].value)


def test_a_predicted_label_that_is_ignored_is_no_grade():
    report = od.evaluate([*TRUTH, 1], [*PRED, -100], ignore=-100)
    assert "no place in their order" in report["kappa_quadratic"].reason


@both
def test_cross_validation_takes_no_order_from_its_own_sorting(weights):
    def kappa(truth, **options):
        model, every_row = KNeighborsClassifier(1), np.arange(10)
        folds = [(every_row + 10, every_row)]
        X = np.concatenate([PRED, TRUTH])[:, None]
        return od.cross_validate(model, X, np.tile(truth, 2), cv=folds, **options)[f"kappa_{weights}"].value

    assert kappa(TRUTH.astype(str)) == expected(weights)
    with pytest.raises(od.InputError, match="List every grade"):
        kappa(WORDS[TRUTH])
    assert kappa(WORDS[TRUTH], labels=WORDS[1:]) == expected(weights)
