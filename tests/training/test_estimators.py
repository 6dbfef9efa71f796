import numpy as np
import pandas as pd
import pytest
import sklearn
from imblearn.over_sampling import SMOTE
from scipy import sparse
from sklearn import metrics, model_selection
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import EfficiencyWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, RepeatedKFold, TimeSeriesSplit, cross_val_predict
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, kneighbors_graph
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import offdiag as od

MODEL = LogisticRegression()


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, sparse.coo_matrix, np.ndarray.tolist])
def test_the_report_equals_scikit_learns_out_of_fold_results(multiclass, container):
    X, y = multiclass
    report = od.cross_validate(MODEL, container(X), pd.Series(y))
    assert report["log_loss"].value == pytest.approx(
        metrics.log_loss(y, cross_val_predict(MODEL, X, y, method="predict_proba")), rel=1e-4
    )
    by_fold = [part["accuracy"].value for part in report.slices.values()]
    assert by_fold == pytest.approx(model_selection.cross_val_score(MODEL, X, y))
    assert (report.n, list(report.slices)) == (150, [1, 2, 3, 4, 5])
    assert not hasattr(MODEL, "classes_")


def test_weights_slices_and_rows_follow_their_rows_through_a_shuffle(binary):
    X, y = binary
    cv, weights, side = KFold(3, shuffle=True, random_state=0), np.arange(150) + 1.0, X[:, 0] > 0
    pred = cross_val_predict(MODEL, X, y, cv=cv, params={"sample_weight": 1 + y})
    report = od.cross_validate(MODEL, X, y, cv=cv, params={"sample_weight": 1 + y}, sample_weight=weights, by=side)
    expected = metrics.accuracy_score(y[side], pred[side], sample_weight=weights[side])
    assert report.slices[True]["accuracy"].value == pytest.approx(expected)
    assert sorted(row["row"] for row in report.rows(limit=None)) == np.flatnonzero(y != pred).tolist()


def test_multilabel_columns_keep_their_names(multilabel):
    X, y = multilabel
    report = od.cross_validate(KNeighborsClassifier(), X, pd.DataFrame(y, columns=["z", "a", "m"]))
    pred, proba = (cross_val_predict(KNeighborsClassifier(), X, y, method=x) for x in ("predict", "predict_proba"))
    assert report["f1", "z"].value == pytest.approx(metrics.f1_score(y[:, 0], pred[:, 0]))
    assert report["roc_auc", "a"].value == pytest.approx(metrics.roc_auc_score(y[:, 1], proba[1][:, 1]))


def test_a_training_fold_may_lack_a_class(multiclass):
    order = multiclass[1].argsort(kind="stable")
    X, y = multiclass[0][order], multiclass[1][order]
    with pytest.warns(RuntimeWarning, match="Number of classes"):
        proba = cross_val_predict(MODEL, X, y, cv=KFold(2), method="predict_proba")
    report = od.cross_validate(MODEL, X, y, cv=KFold(2))
    assert report["roc_auc", "c10"].value == pytest.approx(metrics.roc_auc_score(y == "c10", proba[:, 1]))


@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.coo_array])
def test_a_precomputed_matrix_may_be_sparse(binary, container):
    X, y = binary
    graph = kneighbors_graph(X, 149, mode="distance")
    with pytest.warns(EfficiencyWarning):
        report = od.cross_validate(KNeighborsClassifier(metric="precomputed"), container(graph.toarray()), y)
    assert report["accuracy"].value == pytest.approx(np.mean(cross_val_predict(KNeighborsClassifier(), X, y) == y))
    with pytest.raises(od.InputError, match="a row and a column for each row"):
        od.cross_validate(SVC(kernel="precomputed"), X, y)


@pytest.mark.parametrize("in_pipeline", [False, True])
def test_params_follow_a_routing_alias(binary, in_pipeline):
    X, y = binary
    pred = cross_val_predict(LogisticRegression(), X, y, params={"sample_weight": 1 + 9 * y})
    with sklearn.config_context(enable_metadata_routing=True):
        model = LogisticRegression().set_fit_request(sample_weight="for_fit")
        report = od.cross_validate(make_pipeline(model) if in_pipeline else model, X, y, params={"for_fit": 1 + 9 * y})
    assert report["recall"].value == pytest.approx(metrics.recall_score(y, pred))


def test_a_precomputed_kernel_is_cut_both_ways(binary):
    X, y = binary
    ours = od.cross_validate(SVC(kernel="precomputed"), X @ X.T, y)["accuracy"].value
    assert ours == pytest.approx(np.mean(cross_val_predict(SVC(kernel="linear"), X, y) == y))


def test_groups_stay_whole_and_widen_the_intervals():
    random = np.random.default_rng(0)
    X, y = np.tile(random.normal(size=(60, 3)), (8, 1)), np.tile(random.integers(2, size=60), 8)
    groups, memoriser = np.tile([f"p{at}" for at in range(60)], 8), KNeighborsClassifier(1)
    honest = od.cross_validate(memoriser, X, y, groups=groups)["accuracy"]
    pred = cross_val_predict(memoriser, X, y, groups=groups, cv=model_selection.StratifiedGroupKFold())
    once = od.evaluate(y[:60], pred[:60])["accuracy"]
    assert honest.value == pytest.approx(once.value)
    assert (honest.low, honest.high) == pytest.approx((once.low, once.high), abs=0.01)
    leaky = od.cross_validate(memoriser, X, y, cluster=groups)
    assert leaky["accuracy"].value == 1
    assert "pass it as groups=" in leaky.notes[0]
    with pytest.raises(od.InputError, match="same group, 'p0'"):
        od.cross_validate(memoriser, X, y, groups=groups, cv=list(KFold(4).split(X)))


def test_repeating_the_folds_does_not_narrow_the_interval(binary):
    once, often = (od.cross_validate(MODEL, *binary, cv=RepeatedKFold(n_repeats=n, random_state=0)) for n in (1, 6))
    widths = [report["accuracy"].high - report["accuracy"].low for report in (once, often)]
    assert widths[1] == pytest.approx(widths[0], rel=0.15)
    assert "900 predictions come from 150 rows" in often.notes[0]


def test_rows_that_no_fold_validates_are_noted(binary):
    report = od.cross_validate(MODEL, *binary, cv=TimeSeriesSplit(4))
    assert (report.n, report.notes[0]) == (120, "Left out 30 rows that no fold validates on.")
    assert all(row["true"] == binary[1][row["row of X"]] for row in report.rows())


@pytest.mark.parametrize("call", [od.cross_validate, od.learning_curve])
@pytest.mark.parametrize("resample", ["over", "under", SMOTE(k_neighbors=1, random_state=0)])
def test_no_resampled_row_reaches_a_validation_fold(call, resample):
    fits = []

    class Spy(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            fits.append((X[:, 0], y, []))
            return self

        def predict(self, X):
            fits[-1][2].append(X[:, 0])
            return np.zeros(len(X), int)

    # The halves lie far apart, so a row made from any validation row would fall outside its own half.
    X, y = np.r_[0:100, 1000:1100][:, None] * 1.0, (np.arange(200) % 5 == 0) * 1
    call(Spy(), X, y, cv=KFold(2), resample=resample)
    assert len(fits) == (2 if call is od.cross_validate else 10)
    for trained, labels, (*on_train, validated) in fits:
        assert labels.mean() == 0.5
        assert np.ptp(trained) < 100
        assert validated.tolist() == X[(X[:, 0] < 500) != (trained[0] < 500), 0].tolist()
        assert all(len(set(rows)) == len(rows) and np.isin(rows, X).all() for rows in on_train)


def test_text_can_be_resampled():
    texts, y = ["fine day"] * 20 + ["win cash"] * 5, ["ham"] * 20 + ["spam"] * 5
    report = od.cross_validate(make_pipeline(CountVectorizer(), MultinomialNB()), texts, y, resample="over")
    assert report.confusion.to_numpy().tolist() == [[20, 0], [0, 5]]


def test_the_curve_ends_at_scikit_learns_and_does_not_depend_on_n_jobs(multiclass, capsys):
    X, y = multiclass
    curve = od.learning_curve(MODEL, X, y, train_sizes=[6, 1.0], metrics=["accuracy", "log_loss"], progress=True)
    assert "100%" in capsys.readouterr().err
    _, train, validation = model_selection.learning_curve(MODEL, X, y, train_sizes=[1.0])
    assert curve.sizes == [6, 120]
    assert curve.train["accuracy"][-1].value == pytest.approx(train.mean())
    first, last = curve.validation["accuracy"]
    assert last.value == pytest.approx(validation.mean())
    assert curve.gain["accuracy"].value == pytest.approx(last.value - first.value)
    assert str(curve).count("still improving") == 2
    parallel = od.learning_curve(MODEL, X, y, train_sizes=[6, 120], metrics=["accuracy", "log_loss"], n_jobs=2)
    pd.testing.assert_frame_equal(parallel.to_frame(), curve.to_frame())
    assert capsys.readouterr().err == ""


def test_the_training_band_counts_each_row_once(binary):
    train = od.learning_curve(MODEL, *binary, train_sizes=[1.0]).train["accuracy"][0]
    once = od.evaluate(binary[1], LogisticRegression().fit(*binary).predict(binary[0]))["accuracy"]
    assert train.high - train.low == pytest.approx(once.high - once.low, rel=0.15)


def test_the_curve_is_drawn(binary):
    from matplotlib.figure import Figure

    curve = od.learning_curve(MODEL, *binary, cv=2)
    ax = curve.plot("f1_macro", Figure().add_subplot())
    assert ax.lines[1].get_xydata().tolist() == [
        [size, x.value] for size, x in zip(curve.sizes, curve.validation["f1_macro"], strict=True)
    ]
    assert len(ax.collections) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"resample": "smote"}, "must be 'over', 'under'"),
        ({"resample": SMOTE(), "params": {"sample_weight": np.ones(150)}}, "new rows"),
        ({"train_sizes": [500]}, "up to 120"),
        ({"train_sizes": 5}, "must list"),
        ({"cv": 1}, "Cannot split"),
        ({"cv": [(np.arange(100), np.arange(99, 150))]}, "row 99 in both"),
        ({"metrics": "kappa_linear"}, "order of the classes"),
        ({"bins": 10}, "same rows"),
        ({"groups": [1, 2]}, "groups has 2"),
        ({"names": ["a", "b", "c"]}, "Pass a mapping"),
    ],
)
def test_bad_options_are_refused(multiclass, options, message):
    with pytest.raises(od.InputError, match=message):
        od.learning_curve(MODEL, *multiclass, **options)


def test_pandas_rows_in_another_order_are_refused(binary):
    with pytest.raises(od.InputError, match="different order"):
        od.cross_validate(MODEL, pd.DataFrame(binary[0]), pd.Series(binary[1])[::-1])
