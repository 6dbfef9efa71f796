"""Every set of real predictions, from the command, against the values published with it."""

import json

import pytest
from scipy.stats import binom

from offdiag.cli import run

CIFAR = "cifar10_npy/cifar10_test_set"
GOLD = "--truth-file ecg_multilabel/gold_standard.csv"
REPORTS = [
    ("hpc_cv/hpc_cv.csv", {"f1_macro": 0.5704512, "log_loss": 0.8021368, "roc_auc_macro": 0.8692636}),
    ("hpc_cv/hpc_cv.csv --labels VF,F,M,L --metrics kappa_quadratic", {"kappa_quadratic": 0.6918924}),
    ("two_class/two_class_example.csv", {"accuracy": 0.838, "log_loss": 0.3283096}),
    ("two_class/two_class_example.csv --positive Class1", {"f1": 0.8485981, "average_precision": 0.946557}),
    ("two_class/pathology.csv --truth pathology --pred scan --positive abnorm", {"recall": 0.8953488}),
    ("asah_GPL/aSAH.csv --scores wfns --positive Poor", {"roc_auc": 0.8236789}),
    ("imagenet/resnext101_32x8d.csv", {"accuracy": 0.79312, "f1_macro": 0.790548}),
    (f"ecg_multilabel/dnn.csv {GOLD}", {"f1_macro": 0.925486, "accuracy": 0.975816}),
    (f"ecg_multilabel/model_1.npy {GOLD} --threshold 0.124,0.07,0.05,0.278,0.390,0.174", {"f1_micro": 0.937888}),
    ("income_models/5_Default_Xgboost.csv", {"roc_auc": 0.931203, "log_loss": 0.273109}),
    (
        "semeval2010_by_id/proposed_ans.txt --truth-file semeval2010_by_id/test_answer_keys.txt --exclude Other",
        {"accuracy": 0.796835, "f1_micro": 0.843649, "f1_macro": 0.771168},
    ),
    (f"{CIFAR}_pyx.npy --truth-file {CIFAR}_original_labels.npy", {"accuracy": 0.9294, "roc_auc_macro": 0.996449}),
    (f"{CIFAR}_pyx_argmax_predicted_labels.npy --truth-file {CIFAR}_original_labels.npy", {"f1_macro": 0.929491}),
    ("five_class/predictions.csv", {"accuracy": 22 / 39}),
]


@pytest.fixture
def result(data, monkeypatch, capsys):
    monkeypatch.chdir(data)

    def result(line):
        assert run([*line.split(), "--format", "json"]) == 0
        return json.loads(capsys.readouterr().out)

    return result


@pytest.mark.parametrize(("arguments", "published"), REPORTS)
def test_reports(result, arguments, published):
    metrics = result(f"report {arguments}")["metrics"]
    assert {name: metrics[name]["value"] for name in published} == pytest.approx(published, abs=1e-6)


def test_mcnemar_between_two_files(result):
    found = result("compare imagenet/resnet34.csv imagenet/mobilenetv3_large_100.csv")
    # Only one model is right in 2,846 and 3,174 rows. The mid-p value counts that outcome by half.
    mid_p = 2 * binom.cdf(2846, 6020, 0.5) - binom.pmf(2846, 6020, 0.5)
    assert found["differences"]["mobilenetv3_large_100"]["accuracy"]["p_value"] == pytest.approx(mid_p)


def test_delong_between_two_columns(result):
    found = result("compare asah_GPL/aSAH.csv --scores s100b --scores wfns --positive Poor")
    assert found["differences"]["wfns"]["roc_auc"]["p_value"] == pytest.approx(0.0271757822)


def test_the_youden_threshold(result):
    assert result("threshold asah_GPL/aSAH.csv --scores s100b --positive Poor")["threshold"] == pytest.approx(0.205)
