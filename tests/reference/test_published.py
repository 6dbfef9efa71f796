"""Values that other people published for real predictions."""

import numpy as np
import pandas as pd
import pytest

import offdiag as od
from offdiag.intervals.limits import quantile
from tests.samples import close, numbers


def assert_values(report, expected, tolerance):
    assert {name: report[name].value for name in expected} == close(expected, tolerance)


def test_five_class_intervals(data):
    frame = pd.read_csv(data / "five_class/predictions.csv")
    report = od.evaluate(frame.y_true, frame.y_pred)
    expected = {
        "f1_macro": [0.586499, 0.430080, 0.742054],
        "balanced_accuracy": [0.622330, 0.475677, 0.749639],
        "f1_weighted": [0.545634, 0.380258, 0.700439],
        "mcc": [0.457143, 0.232294, 0.642029],
        "kappa": [0.450704, 0.228100, 0.640903],
    }
    for name, values in expected.items():
        assert numbers(report[name]) == close(values, 1e-6)


def test_hpc_cv(data):
    frame, order = pd.read_csv(data / "hpc_cv/hpc_cv.csv"), ["VF", "F", "M", "L"]
    report = od.evaluate(frame.obs, frame.pred, proba=frame[order], labels=order, by=frame.Resample)
    expected = {
        "accuracy": 0.7086818575,
        "precision_macro": 0.6314220025,
        "recall_macro": 0.5603396425,
        "f1_macro": 0.5704512091,
        "f1_weighted": 0.6857986836,
        "kappa": 0.5082484284,
        "kappa_quadratic": 0.6918924409,
        "mcc": 0.5153081351,
        "log_loss": 0.8021367509,
        "roc_auc_macro": 0.8692636277,
        "roc_auc_ovo": 0.8288674724,
        "average_precision_macro": 0.6235660786,
        "brier": 2 * 0.2108394640,
    }
    assert_values(report, expected, 1e-9)
    folds = [0.813, 0.817, 0.869, 0.849, 0.811, 0.836, 0.825, 0.846, 0.828, 0.812]
    assert [fold["roc_auc_ovo"].value for fold in report.slices.values()] == close(folds, 5e-4)
    weights = pd.read_csv(data / "hpc_cv/weights.csv")
    assert od.evaluate(frame.obs, frame.pred, sample_weight=weights)["f1_macro"].value == close(0.5709155871)


def test_two_class(data):
    frame = pd.read_csv(data / "two_class/two_class_example.csv")
    report = od.evaluate(frame.truth, frame.predicted, proba=frame[["Class2", "Class1"]], positive="Class1")
    expected = {
        "accuracy": 0.838,
        "precision": 0.8194945848,
        "recall": 0.8798449612,
        "f1": 0.8485981308,
        "kappa": 0.6748763727,
        "mcc": 0.6768475603,
        "log_loss": 0.3283096499,
        "average_precision": 0.9465570240,
        "roc_auc": 0.939313857389967,
        "brier": 0.10561859,
    }
    assert_values(report, expected, 5e-9)
    weights = pd.read_csv(data / "two_class/weights.csv").weight
    assert od.evaluate(frame.truth, proba=frame[["Class1"]], sample_weight=weights)["roc_auc"].value == close(
        0.9324405223
    )
    scans = pd.read_csv(data / "two_class/pathology.csv")
    assert_values(
        od.evaluate(scans.pathology, scans.scan, positive="abnorm"),
        {"recall": 231 / 258, "specificity": 54 / 86},
        1e-12,
    )


@pytest.mark.parametrize("counts", [None, np.ones(113)])
@pytest.mark.parametrize(
    ("marker", "auc", "variance"),
    [
        ("wfns", 0.823678861788618, 0.00146991470882363),
        ("ndka", 0.611957994579946, 0.0031908105493913),
        ("s100b", 0.731368563685637, 0.00266868245717244),
    ],
)
def test_asah_delong(data, marker, auc, variance, counts):
    frame = pd.read_csv(data / "asah_GPL/aSAH.csv")
    estimate = od.evaluate(frame.outcome, scores=frame[marker], positive="Poor", interval="classic", counts=counts)[
        "roc_auc"
    ]
    half = quantile(0.95) * variance**0.5
    assert numbers(estimate) == close([auc, auc - half, auc + half], 1e-12)


@pytest.mark.parametrize(
    ("new", "old", "p_value", "limits"),
    [
        ("wfns", "s100b", 0.0271757822291882, [0.0104061769564846, 0.174214419249478]),
        ("wfns", "ndka", 0.00514557970691098, [0.0634011709339876, 0.3600405634833566]),
        ("ndka", "s100b", 0.164295175223054, [-0.2876917446341914, 0.0488706064228094]),
    ],
)
def test_asah_paired_delong(data, new, old, p_value, limits):
    frame = pd.read_csv(data / "asah_GPL/aSAH.csv")
    given = {"scores": frame[[old, new]], "positive": "Poor"}
    classic = od.compare(frame.outcome, interval="classic", **given)[new]["roc_auc"]
    assert [classic.low, classic.high, classic.p_value] == close([*limits, p_value], 1e-12)
    assert od.compare(frame.outcome, **given)[new]["roc_auc"].p_value == close(p_value, 1e-12)


def test_asah_youden(data):
    frame = pd.read_csv(data / "asah_GPL/aSAH.csv")
    choice = od.choose_threshold(frame.outcome, scores=frame.s100b, positive="Poor")
    assert choice.threshold == 0.205
    assert_values(choice.report, {"recall": 0.6341, "specificity": 0.8056}, 5e-5)


def test_imagenet(data):
    frames = {
        name: pd.read_csv(data / f"imagenet/{name}.csv")
        for name in ("resnet34", "mobilenetv3_large_100", "resnext101_32x8d")
    }
    result = od.compare(
        frames["resnet34"].true_label,
        {name: frame.pred_label for name, frame in frames.items()},
        confidence={name: frame.confidence for name, frame in frames.items()},
    )
    resnet, mobilenet, resnext = result.reports.values()
    assert_values(resnet, {"ece": 0.0779, "accuracy": 0.75112, "f1_macro": 0.747963}, 5e-5)
    assert_values(mobilenet, {"ece": 0.0670, "accuracy": 0.75768, "f1_macro": 0.754691}, 5e-5)
    assert_values(resnext, {"ece20": 0.08073629151433703, "accuracy": 0.79312}, 1e-12)
    assert (result["mobilenetv3_large_100"].broken, result["mobilenetv3_large_100"].fixed) == (2846, 3174)


@pytest.mark.parametrize(
    ("model", "log_loss", "auc"),
    [
        ("1_Baseline", 0.551985, 0.5),
        ("2_DecisionTree", 0.365591, 0.848303),
        ("4_Default_RandomForest", 0.29752, 0.916416),
        ("5_Default_Xgboost", 0.273109, 0.931203),
        ("6_Default_NeuralNetwork", 0.319812, 0.907022),
        ("3_Linear", 0.381399, 0.857771),
    ],
)
def test_income(data, model, log_loss, auc):
    frame = pd.read_csv(data / f"income_models/{model}.csv")
    assert od.evaluate(frame.target, proba=frame.prediction)["roc_auc"].value == close(auc, 1e-6)
    # The publisher clipped the probabilities for its log loss.
    assert od.evaluate(frame.target, proba=frame.prediction.clip(1e-6, 1 - 1e-6))["log_loss"].value == close(
        log_loss, 1e-6
    )


def test_income_at_a_threshold(data):
    frame = pd.read_csv(data / "income_models/5_Default_Xgboost.csv")
    report = od.evaluate(frame.target, proba=frame.prediction, threshold=np.nextafter(0.382176, 1))
    assert report.confusion.to_numpy().tolist() == [[4491, 453], [384, 1184]]


ECG_READERS = {
    "DNN": "dnn",
    "cardio.": "cardiology_residents",
    "emerg.": "emergency_residents",
    "stud.": "medical_students",
}


@pytest.fixture(scope="module")
def ecg(data):
    folder = data / "ecg_multilabel"
    gold = pd.read_csv(folder / "gold_standard.csv")
    return (
        folder,
        gold,
        {name: pd.read_csv(folder / f"{file}.csv")[gold.columns[::-1]] for name, file in ECG_READERS.items()},
    )


def test_ecg_scores(ecg):
    folder, gold, readers = ecg
    published, reports = (
        pd.read_csv(folder / "published/scores.csv", header=[0, 1], index_col=0),
        od.compare(gold, readers).reports,
    )
    names = {"Precision": "precision", "Recall": "recall", "Specificity": "specificity", "F1 score": "f1"}
    assert published.size == 96
    for (metric, reader), column in published.items():
        assert [reports[reader][names[metric], label].value for label in column.index] == close(
            column.tolist(), 5.01e-4
        )
    cuts = [0.124, 0.07, 0.05, 0.278, 0.390, 0.174]
    scored = od.evaluate(gold, proba=np.load(folder / "model_1.npy"), threshold=cuts)
    assert_values(scored, {"f1_macro": 0.925486, "f1_micro": 0.937888, "accuracy": 0.975816}, 1e-6)


def test_ecg_mcnemar_and_kappa(ecg):
    folder, gold, readers = ecg
    p_values, kappas = (pd.read_csv(folder / f"published/{name}.csv", index_col=0) for name in ("mcnemar", "kappa"))
    assert p_values.size == kappas.size == 36
    for (pair, label), p_value in p_values.stack().items():
        columns = {name: readers[name][label] for name in pair.split(" vs ")}
        difference = od.compare(gold[label], columns, interval="classic")[pair.split(" vs ")[1]]
        assert difference["accuracy"].p_value == close(p_value, 5.01e-4)
        assert od.evaluate(*columns.values())["kappa"].value == close(kappas.loc[pair, label], 5.01e-4)


def test_semeval(data):
    truth, pred = (
        pd.read_csv(data / f"semeval2010_by_id/{name}.txt", sep="\t", header=None)[1]
        for name in ("test_answer_keys", "proposed_ans")
    )
    expected = {
        "accuracy": 0.7968,
        "precision_micro": 0.8239,
        "recall_micro": 0.8643,
        "f1_micro": 0.8436,
        "precision_macro": 0.7595,
        "recall_macro": 0.7870,
        "f1_macro": 0.7712,
    }
    assert_values(od.evaluate(truth, pred, exclude="Other"), expected, 5e-5)


def test_cifar(data):
    truth, proba = (np.load(data / f"cifar10_npy/cifar10_test_set_{name}.npy") for name in ("original_labels", "pyx"))
    assert_values(
        od.evaluate(truth, proba=proba), {"accuracy": 0.9294, "f1_macro": 0.929491, "roc_auc_macro": 0.996449}, 1e-6
    )
