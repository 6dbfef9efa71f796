import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import offdiag as od
from tests.samples import single_label

# Accuracy 0.8 [0.71, 0.87]; recall is 0.9 for "ok" and 0.4 for "fraud [x]".
REPORT = od.evaluate(
    ["ok", "ok", "fraud [x]", "fraud [x]"],
    ["ok", "fraud [x]", "fraud [x]", "ok"],
    counts=[72, 8, 8, 12],
    by=["a>b", "c", "a>b", "c"],
)


@pytest.mark.parametrize(
    ("rule", "status"),
    [
        ("accuracy >= 0.8", "pass"),
        ("accuracy > 0.8", "inconclusive"),
        ("accuracy>=.85", "inconclusive"),
        ("accuracy >= 9e-1", "fail"),
        ("accuracy.low >= 0.7", "pass"),
        ("accuracy.low >= 0.75", "fail"),
        ("hamming_loss <= 0.2", "pass"),
        ("hamming_loss < 0.15", "inconclusive"),
        ("hamming_loss.high <= 0.25", "fail"),
        ("recall[ok] >= 0.9", "pass"),
        ("recall[fraud [x]] >= 0.9", "fail"),
        ("recall['fraud [x]'].low >= 0.2", "pass"),
        ("recall[*] > 0.3", "pass"),
        ("recall[*] > 0.5", "inconclusive"),
        ("f0.5_macro >= 0.5", "pass"),
        ("f0.5[ok].low > 0.5", "pass"),
        ("accuracy@a>b >= 1", "pass"),
        ("accuracy@* >= 0.5", "fail"),
        ("recall[*]@* >= 0", "pass"),
        ("mcc@c <= -1", "pass"),
    ],
)
def test_outcomes(rule, status):
    assert od.check(REPORT, rule).status == status


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("acuracy >= 0.8", "Did you mean 'accuracy'"),
        ("recall[okk] >= 0.8", "Did you mean 'ok'"),
        ("accuracy@d >= 0.8", "no slice 'd'"),
        ("accuracy >= 80", "Write 80% as 0.8"),
        ("accuracy == 0.8", "Cannot read"),
        ("accuracy => 0.8", "Cannot read"),
        ("accuracy >= nan", "Cannot read"),
        ("__import__('os') > 0", "Cannot read"),
        ("accuracy[ok] > 0.5", "one number for all classes"),
        ("recall > 0.5", "positive="),
        ("roc_auc_macro > 0.5", "needs scores"),
        ("delta(accuracy) >= 0", "needs a baseline"),
        ([], "no rules"),
    ],
)
def test_bad_rules(rule, message):
    with pytest.raises(od.InputError, match=message):
        od.check(REPORT, rule)


PIECES = [
    "delta",
    "(",
    ")",
    "[",
    "]",
    "*",
    "@",
    ".low",
    ".",
    ">=",
    "<",
    "0.5",
    "-",
    "1e999",
    "f1",
    "_macro",
    "recall",
    "ok",
    "'",
    " ",
    "\n",
    "²",
    "top",
    "٣",
]


@settings(max_examples=1500)
@given(
    st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=7).map("".join),
    st.sampled_from(["", " >= 0.5"]),
    st.sampled_from(["{}", "recall[{}]"]),
)
def test_fuzzed_rules_raise_only_input_errors(text, ending, frame):
    try:
        outcome = od.check(NUMBERED, frame.format(text) + ending).status
    except od.InputError:
        outcome = "refused"
    assert outcome in ("pass", "fail", "inconclusive", "refused")


NUMBERED = od.evaluate([0, 1, 1], [0, 1, 0], names=["no", "yes"])


@pytest.mark.parametrize("label", ["1", "1.0", "true", "yes"])
def test_ways_to_name_a_class(label):
    assert od.check(NUMBERED, f"recall[{label}] >= 0.5").outcomes[0].estimate.value == 0.5


def test_inconclusive_is_not_green_unless_allowed():
    with pytest.raises(
        AssertionError, match=r"(?s)accuracy >= 0.85.*0.8000 \[0.71.*About 190 rows.*fraud \[x\] \(12 wrong\)"
    ):
        od.require(REPORT, "accuracy >= 0.85")
    assert od.require(REPORT, "accuracy >= 0.85", allow_inconclusive=True).status == "inconclusive"
    assert not od.check(REPORT, ["accuracy >= 0.85", "accuracy >= 0.9"], allow_inconclusive=True)


def test_deltas_are_paired_and_blame_the_class_that_fell():
    rows = single_label(rows=2000)
    worse = np.where((rows.truth == 2) & (np.arange(2000) % 4 == 0), 0, rows.pred)
    result = od.compare(rows.truth, {"old": rows.pred, "new": worse})
    verdict = od.check(
        result, "delta(recall_macro) >= -0.01", "delta(recall[*]) >= -0.05", "delta(recall[1]) >= 0", "accuracy > 0.5"
    )
    assert [outcome.status for outcome in verdict.outcomes] == ["fail", "fail", "pass", "pass"]
    assert verdict.outcomes[0].blame[0].startswith("2 (recall -0.1")
    assert verdict.outcomes[1].findings[0].subject == "class 2"
    assert verdict.outcomes[3].estimate.to_dict() == result.reports["new"]["accuracy"].to_dict()


def test_rules_come_from_pyproject(tmp_path, monkeypatch):
    (tmp_path / "tests").mkdir()
    monkeypatch.chdir(tmp_path / "tests")
    (tmp_path / "pyproject.toml").write_text('[tool.offdiag]\nrequire = ["accuracy >= 0.95"]')
    assert od.check(REPORT).status == "fail"
    (tmp_path / "pyproject.toml").write_text('[tool.offdiag]\nrequires = ["accuracy >= 0.95"]')
    with pytest.raises(od.InputError, match="one key"):
        od.check(REPORT)


@pytest.mark.parametrize(
    ("metric", "blamed"),
    [
        ("recall", ("1 taken for 0 (20)",)),
        ("precision", ("0 taken for 1 (50)",)),
        ("f1", ("0 taken for 1 (50)", "1 taken for 0 (20)")),
    ],
)
def test_only_the_errors_that_count_against_a_metric_are_blamed(metric, blamed):
    report = od.from_confusion([[100, 50], [20, 80]], truth="rows")
    assert od.check(report, f"{metric} >= 0.95").outcomes[0].blame == blamed
