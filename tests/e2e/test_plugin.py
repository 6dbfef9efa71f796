"""The pytest plugin, through real pytest runs in a subprocess."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

# MODEL picks the predictions for 200 rows. "old" gets rows 0 to 19 wrong, "near" two more, and "bad" 40 more.
PRELUDE = """
import os
import numpy as np
import pytest
import offdiag as od

MODEL = os.environ.get("MODEL", "old")
TRUTH = ["cat", "dog"] * 100
SAME = "delta(accuracy) >= 0"

def predict(wrong={"old": 20, "near": 22, "bad": 60}[MODEL]):
    return [{"cat": "dog", "dog": "cat"}[label] if at < wrong else label for at, label in enumerate(TRUTH)]
"""
PAIRED = """
def test_model(offdiag):
    offdiag.check(TRUTH, predict(), require=["accuracy >= 0.5", SAME])
"""


@pytest.fixture
def run(pytester, monkeypatch):
    monkeypatch.delenv("CI", raising=False)

    def run(*flags, source=None, model="old"):
        if source is not None:
            pytester.makepyfile(test_gate=PRELUDE + source)
        monkeypatch.setenv("MODEL", model)
        return pytester.runpytest_subprocess("-W", "error", "-p", "no:hypothesispytest", *flags)

    return run


def saved(pytester):
    return {path: path.read_bytes() for path in sorted(pytester.path.glob("__baselines__/test_gate/*"))}


def test_the_three_outcomes_with_the_report_and_the_summary(run, pytester):
    source = """
@pytest.mark.parametrize("bound", [0.8, 0.91, 0.99])
def test_bound(offdiag, bound):
    assert offdiag.check(TRUTH, predict(), require=f"accuracy >= {bound}").status == "pass"

def test_allowed(offdiag):
    assert offdiag.check(TRUTH, predict(), require="accuracy >= 0.91", allow_inconclusive=True).status == "inconclusive"
"""
    result = run("--junitxml=junit.xml", "--offdiag-markdown=gates.md", source=source)
    result.assert_outcomes(passed=2, failed=2)
    result.stdout.fnmatch_lines(
        [
            "E*AssertionError: INCONCLUSIVE*",
            "E*AssertionError: FAIL*",
            "E*precision*recall*",
            "*= offdiag =*",
            "test_gate.py::test_allowed *inconclusive  accuracy >= 0.91  0.9000 *allowed",
            "test_gate.py::test_bound?0.8? *pass *accuracy >= 0.8 *",
            "test_gate.py::test_bound?0.91? *inconclusive *",
            "test_gate.py::test_bound?0.99? *fail *",
        ]
    )
    result.stdout.no_fnmatch_line("*checker.py*")
    assert "| fail | accuracy >= 0.99 | 0.9000 [" in (pytester.path / "gates.md").read_text()
    failures = [failure.text for failure in ElementTree.parse(pytester.path / "junit.xml").iter("failure")]
    assert ["precision" in text for text in failures] == [True, True]
    assert not saved(pytester)


def test_rules_from_pyproject_ready_results_and_misuse(run, pytester):
    pytester.makepyprojecttoml('[tool.offdiag]\nrequire = ["recall[cat] >= 0.85"]')
    source = """
REPORT = od.evaluate(TRUTH, predict())

def test_configured(offdiag, tmp_path, monkeypatch):
    monkeypatch.chdir("/")
    assert [x.rule for x in offdiag.check(TRUTH, predict()).outcomes] == ["recall[cat] >= 0.85"]

def test_ready(offdiag):
    assert len(offdiag.check(REPORT, "mcc > 0", require=["kappa > 0"]).outcomes) == 2
    with pytest.raises(AssertionError, match="FAIL"):
        offdiag.check(od.compare(TRUTH, {"a": predict(), "b": predict(60)}), SAME)

@pytest.mark.parametrize(("given", "options", "message"), [
    ((TRUTH, TRUTH), {"require": []}, "no rules"),
    ((TRUTH, TRUTH), {"require": "acuracy > 0.5"}, "Did you mean 'accuracy'"),
    ((TRUTH, TRUTH), {"require": "delta(recall[cow]) >= 0"}, "no class 'cow'"),
    ((TRUTH, TRUTH, "accuracy > 0.5"), {}, "Pass rules as require="),
    ((REPORT,), {"level": 0.9}, "level= cannot change"),
    ((od.Tally().update(TRUTH, TRUTH).report(), SAME), {}, "holds only counts"),
])
def test_refused(offdiag, given, options, message):
    with pytest.raises(od.InputError, match=message):
        offdiag.check(*given, **options)

def test_a_report_whose_input_was_changed(offdiag):
    pred = predict()
    report = od.evaluate(TRUTH, pred)
    pred[:] = TRUTH
    with pytest.raises(od.InputError, match="no longer holds"):
        offdiag.check(report, SAME)
"""
    run("--offdiag-update", source=source).assert_outcomes(passed=9)
    assert not saved(pytester)


def test_the_life_of_a_baseline(run, pytester):
    result = run(source=PAIRED)
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["E*no baseline*--offdiag-update*__baselines__/test_gate/test_model-*.jsonl*"])
    assert not saved(pytester)

    run("--offdiag-update").stdout.fnmatch_lines(["*waived*baseline created", "*1 passed*"])
    [(path, first)] = saved(pytester).items()
    header, *rows = map(json.loads, first.splitlines())
    assert (header["version"], header["fields"], rows[0], len(rows)) == (1, ["true", "pred"], ["cat", "dog"], 200)

    run(model="bad").stdout.fnmatch_lines(["E*breaks 40*", "*fail  *delta(accuracy) >= 0  -0.2000 *", "*1 failed*"])
    run(model="near").stdout.fnmatch_lines(["*inconclusive  delta(accuracy) >= 0  -0.0100 *", "*1 failed*"])
    run("--offdiag-allow-inconclusive", model="near").assert_outcomes(passed=1)
    assert path.read_bytes() == first

    run("--offdiag-update", model="bad").stdout.fnmatch_lines(["*waived*-0.2000*baseline updated", "*1 passed*"])
    changed = [old != new for old, new in zip(first.splitlines(), path.read_bytes().splitlines(), strict=True)]
    assert sum(changed) == 40
    run("--offdiag-update", model="bad").stdout.fnmatch_lines(["*baseline unchanged"])

    second = saved(pytester)
    result = run("--offdiag-update", source=PAIRED.replace("0.5", "0.99"))
    result.stdout.fnmatch_lines(["*baseline not saved", "*1 failed*"])
    assert saved(pytester) == second


def test_a_saved_baseline_gives_what_compare_gives(run):
    source = """
import pandas as pd

def noise(model, *shape):
    return np.random.default_rng(ord(model[0])).normal(size=(200, *shape))

def softmax(logits):
    return np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)

ROW = np.arange(200)
Y2, Y3, Y25, MARKS = ROW % 2, ROW % 3, ROW % 25, (noise("truth", 3) > 0) * [1, 1, 0]
WORDS, GRADES = np.array(["b", "猫", "a"]), pd.CategoricalDtype(["low", "mid", "high"])

def guess(model, truth=Y3):
    return np.where(noise(model) > 0.5, (truth + 1) % 3, truth)

def logits(model, truth):
    return noise(model, truth.max() + 1) + 2 * np.eye(truth.max() + 1)[truth]

# The truth, a model's output, the options, and the metrics to hold equal.
CASES = {
    "binary": (TRUTH, lambda m: {"proba": softmax(logits(m, Y2))[:, 1]}, {"positive": "dog"}, "roc_auc f1 log_loss"),
    "two columns": (Y2 > 0, lambda m: {"proba": softmax(logits(m, Y2))}, {"threshold": 0.3}, "roc_auc recall"),
    "ranks": (Y2, lambda m: {"scores": noise(m) + Y2}, {}, "roc_auc"),
    "float32": (Y3, lambda m: {"logits": np.float32(logits(m, Y3))}, {}, "log_loss accuracy"),
    "wide": (Y25, lambda m: {"proba": np.float32(softmax(logits(m, Y25)))}, {}, "brier top5_accuracy"),
    "column order": (WORDS[Y3], lambda m: {"logits": logits(m, Y3)}, {"labels": WORDS}, "log_loss kappa_linear"),
    "confidence": (Y3, lambda m: {"y_pred": guess(m), "confidence": softmax(noise(m, 2))[:, 0]}, {}, "ece"),
    "multilabel": (MARKS, lambda m: {"y_pred": (noise(m, 3) + MARKS > 0.5) * [1, 1, 0]}, {}, "f1_macro hamming_loss"),
    "label scores": (MARKS, lambda m: {"logits": noise(m, 3) + MARKS}, {"labels": WORDS}, "f1_samples roc_auc_micro"),
    "label sets": (
        [{0, 1}] * 199 + [set()], lambda m: {"y_pred": [{1} if x else {0, 1} for x in noise(m) > 1]}, {}, "accuracy",
    ),
    "ordinal": (
        pd.Categorical.from_codes(Y3, dtype=GRADES),
        lambda m: {"y_pred": pd.Categorical.from_codes(guess(m), dtype=GRADES)}, {}, "kappa_quadratic",
    ),
    "missing": (Y3, lambda m: {"y_pred": np.where(noise(m) > 1, None, Y3)}, {"missing": "wrong"}, "accuracy"),
    "context": (
        Y3, lambda m: {"y_pred": guess(m)},
        {"sample_weight": ROW % 5 / 3, "counts": ROW % 4 + 1, "cluster": ROW // 7, "by": {"site": WORDS[Y2]},
         "ignore": 0, "id": ROW * 7 % 200, "level": 0.9},
        "accuracy f1_macro",
    ),
}

@pytest.mark.parametrize("case", CASES)
def test_case(offdiag, case):
    truth, output, options, metrics = CASES[case]
    band = [f"delta({metrics.split()[0]}) {side}" for side in (">= -1", "<= 1")]
    verdict = offdiag.check(truth, **output(MODEL), **options, require=band)
    both = {key: {"baseline": output("old")[key], "current": output(MODEL)[key]} for key in output(MODEL)}
    expected = od.compare(truth, **both, **options)["current"]
    found = verdict.result["current"]
    assert list(found.slices) == list(expected.slices)
    for ours, theirs in [(found, expected), *zip(found.slices.values(), expected.slices.values())]:
        for metric in metrics.split():
            numbers = [[getattr(x[metric], key) for key in ("value", "low", "high", "p_value")] for x in (ours, theirs)]
            np.testing.assert_allclose(*numbers, rtol=1e-9, atol=1e-12)
            assert ours.report[metric].value == pytest.approx(theirs.report[metric].value, rel=1e-9)
            assert (ours[metric].value == 0) == (MODEL == "old")

def test_a_new_threshold_is_a_new_model(offdiag):
    cut = 0.4 if MODEL == "old" else 0.6
    verdict = offdiag.check(Y2, proba=0.3 + Y2 / 5, threshold=cut, require="delta(recall) >= -1")
    assert verdict.outcomes[0].estimate.value == (0 if MODEL == "old" else -1)

def test_scores_join_a_baseline_without_any(offdiag):
    if MODEL == "old":
        offdiag.check(iter(TRUTH), iter(predict()), require=SAME)
    else:
        offdiag.check(TRUTH, proba=Y2, positive="dog", require=["delta(accuracy) >= 0.1", "roc_auc >= 1"])

@pytest.mark.parametrize("form", ["frame", "file", "report"])
def test_rows_in_another_order_pair_by_id(offdiag, tmp_path, form):
    frame = pd.DataFrame({"key": ROW, "y": TRUTH, "p": predict(), "site": WORDS[ROW // 100], "w": ROW + 1})
    frame = frame.sample(frac=1, random_state=len(MODEL))
    frame.to_csv(tmp_path / "rows.csv", index=False)
    options = {"data": tmp_path / "rows.csv" if form == "file" else frame, "id": "key", "by": "site"}
    options["sample_weight"] = "w"
    given, options = ([od.evaluate("y", "p", **options)], {}) if form == "report" else (["y", "p"], options)
    change = offdiag.check(*given, **options, require="delta(accuracy)@* >= -0.5").result["current"]
    assert (change.fixed, change.broken, change.slices["猫"].broken) == (0, 0 if MODEL == "old" else 2, 0)
    assert change["accuracy"].value == pytest.approx(0 if MODEL == "old" else -(21 + 22) / (ROW + 1).sum())
"""
    run("--offdiag-update", source=source).assert_outcomes(passed=18)
    run(model="near").assert_outcomes(passed=18)


def test_a_changed_test_set_is_an_error_until_it_is_accepted(run):
    source = """
ROW = list(range(200))
CHANGES = {
    "rows": ({}, {"y_true": TRUTH[1:], "y_pred": TRUTH[1:]}),
    "order": ({}, {"y_true": TRUTH[::-1]}),
    "label": ({"id": ROW}, {"y_true": TRUTH[:100] + TRUTH[:99:-1]}),
    "ids": ({"id": ROW}, {"id": [at + 102 for at in ROW]}),
    "unkeyed": ({}, {"id": ROW}),
    "dropped": ({"missing": "drop"}, {"y_pred": [None] + TRUTH[1:]}),
    "positive": ({"scores": ROW, "positive": "dog"}, {"positive": "cat"}),
}

@pytest.mark.parametrize("change", CHANGES)
def test_change(offdiag, change):
    before, after = CHANGES[change]
    offdiag.check(require=SAME, **{"y_true": TRUTH, "y_pred": TRUTH} | before | ({} if MODEL == "old" else after))
"""
    run("--offdiag-update", source=source).assert_outcomes(passed=7)
    result = run(model="near")
    result.assert_outcomes(failed=7)
    result.stdout.fnmatch_lines(
        [
            "E*test set has changed*200 rows, and now 199*--offdiag-update*",
            "E*row 0 was 'cat', and is 'dog'*pass id=*",
            "E*100 of the 200 shared ids have a new true label*id 100 was 'cat', and is 'dog'*",
            "E*Only 98 of the baseline's 200 rows remain*Ids gone: 0, 1, 2*",
            "E*Only the current rows have ids*",
            "E*now 199 count*",
            "E*positive class has changed*",
        ]
    )
    result = run("--offdiag-update", model="near")
    result.assert_outcomes(passed=7)
    assert result.stdout.str().count("baseline replaced, unpaired") == 7


def test_a_damaged_baseline_is_never_trusted(run, pytester):
    source = """
@pytest.mark.parametrize("at", range(5))
def test_model(offdiag, at):
    offdiag.check(TRUTH, predict(), require=SAME)
"""
    run("--offdiag-update", source=source)
    damages = [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text[: text.rindex(b"[")],
        lambda text: text.replace(b"\n", b"\n<<<<<<< HEAD\n", 1),
        lambda text: text.replace(b'"version": 1', b'"version": 2'),
        lambda text: b"",
    ]
    for (path, text), damage in zip(saved(pytester).items(), damages, strict=True):
        path.write_bytes(damage(text))
    result = run()
    result.assert_outcomes(passed=1, failed=4)
    result.stdout.fnmatch_lines(["E*199 of its 200 rows*", "E*merge conflict*", "E*version 2*", "E*cannot be read*"])


def test_no_two_checks_share_a_baseline_and_workers_report_to_one_table(run, pytester):
    source = """
EXACT = [SAME, "delta(accuracy) <= 0"]
NAMES = ["a/b", "a b", "A b", "../../up", "猫", "狗", "x" * 300, "x" * 301]

@pytest.mark.xdist_group("one")
@pytest.mark.parametrize("at", range(len(NAMES)), ids=NAMES)
def test_model(offdiag, at):
    offdiag.check(TRUTH, predict(at), require=EXACT)

class TestOne:
    wrong = 30

    def test_model(self, offdiag):
        for at, name in enumerate([None, "", "a", "A", "../a"]):
            offdiag.check(TRUTH, predict(self.wrong + at), require=EXACT, name=name)
        with pytest.raises(od.InputError, match="would share one baseline"):
            offdiag.check(TRUTH, TRUTH, require=EXACT)

class TestTwo(TestOne):
    wrong = 40
"""
    result = run("-n", "2", "--dist", "loadgroup", "--offdiag-update", "--offdiag-markdown=gates.md", source=source)
    result.assert_outcomes(passed=10)
    assert result.stdout.str().count("baseline created") == 36
    assert (pytester.path / "gates.md").read_text().count("baseline created") == 36
    assert len({path.name.lower() for path in saved(pytester)}) == len(list(pytester.path.rglob("*.jsonl"))) == 18
    run("--rootdir", "..").assert_outcomes(passed=10)


def test_nothing_is_loaded_until_a_test_uses_the_fixture(run, pytester):
    pytester.makepyfile("""
import sys

def test_before():
    assert "offdiag.pytest_plugin" in sys.modules
    assert not [name for name in sys.modules if name.startswith(("numpy", "offdiag.")) and "plugin" not in name]
""")
    result = run()
    result.assert_outcomes(passed=1)
    result.stdout.no_fnmatch_line("*= offdiag =*")


def test_the_markdown_file_is_never_stale_and_its_path_is_checked_first(run, pytester):
    pytester.makefile(".md", gates="| pass |")
    run("--offdiag-markdown=gates.md")
    assert (pytester.path / "gates.md").read_text() == "No offdiag check ran.\n"
    assert run("--offdiag-markdown=absent/gates.md").ret == pytest.ExitCode.USAGE_ERROR


def test_a_baseline_of_masks_with_a_cluster_for_each_image(run):
    source = """
def test_masks(offdiag):
    truth, pred = np.random.default_rng(0).integers(3, size=(2, 12, 4, 5))
    offdiag.check(truth, pred, cluster=np.arange(12), require=SAME)
"""
    run("--offdiag-update", source=source).assert_outcomes(passed=1)
    run(source=source).assert_outcomes(passed=1)


def test_a_baseline_of_masks_keeps_images_inside_patients(run):
    source = """
def test_masks(offdiag):
    truth, pred = np.random.default_rng(0).integers(3, size=(2, 12, 4, 5))
    columns = {"cluster": np.arange(12) // 4, "id": list("abcdefghijkl")}
    verdict = offdiag.check(list(truth), list(pred), **columns, require="delta(iou_per_image).value >= 0")
    assert "240 rows of 12 images in 3 clusters" in str(verdict)
"""
    run("--offdiag-update", source=source).assert_outcomes(passed=1)
    run(source=source).assert_outcomes(passed=1)


def test_a_baseline_of_masks_is_compared_image_by_image(run):
    source = """
def test_masks(offdiag):
    truth, pred = np.random.default_rng(0).integers(3, size=(2, 12, 4, 5))
    assert "240 rows in 12 images" in str(offdiag.check(truth, pred, require=SAME))
"""
    run("--offdiag-update", source=source).assert_outcomes(passed=1)
    run(source=source).assert_outcomes(passed=1)


def test_a_stored_baseline_pairs_though_its_ids_and_labels_have_other_types(run, pytester):
    """The sample is of version 1, and holds the ids as text and the labels as numbers."""
    source = """
import polars as pl

def test_parquet(offdiag):
    rows = {"id": range(12), "t": ["1", "2", "10"] * 4, "p": ["1", "2", "2"] * 3 + ["1", "2", "10"]}
    pl.DataFrame(rows).write_parquet("rows.parquet")
    verdict = offdiag.check("t", "p", id="id", data="rows.parquet", require=SAME)
    assert verdict.result["current"]["accuracy"].value == pytest.approx(1 / 12)
"""
    shutil.copytree(Path(__file__).parent / "saved", pytester.path / "__baselines__" / "test_gate")
    run(source=source).assert_outcomes(passed=1)


FALLS = """
ROW = list(range(200))
CHANGES = {
    "same": {},
    "grown": {"y_true": TRUTH + ["cat"] * 50, "y_pred": predict() + ["cat"] * 50, "id": range(250)},
    "other": {"id": [at + 500 for at in ROW]},
}

@pytest.mark.parametrize("change", CHANGES)
def test_fall(offdiag, change):
    given = {"y_true": TRUTH, "y_pred": predict(), "id": ROW} | ({} if MODEL == "old" else CHANGES[change])
    offdiag.check(**given, require=RULE)
"""


@pytest.mark.parametrize("flags", [["-qq"], ["-n", "2"], ["--no-summary"]], ids=" ".join)
def test_an_update_always_shows_what_it_accepts(run, pytester, flags):
    run("--offdiag-update", source=FALLS.replace("RULE", '"broken <= 3"'))
    result = run("--offdiag-update", "--offdiag-markdown=gates.md", *flags, model="bad")
    assert result.ret == 0
    for text in (" ".join(result.stdout.str().split()), (pytester.path / "gates.md").read_text()):
        assert text.count("accuracy 0.9000 -> 0.7000") == 3
        assert text.count("fixes 0 rows and breaks 40") == 2
        assert "left out: 50 added. Now: accuracy 0.7600" in text


def test_a_hard_rule_is_never_waived(run, pytester):
    run("--offdiag-update", source=FALLS.replace("RULE", '"delta(accuracy).value >= -0.1"')).assert_outcomes(passed=3)
    first = saved(pytester)
    result = run("--offdiag-update", "--offdiag-allow-inconclusive", model="bad")
    result.assert_outcomes(failed=3)
    result.stdout.fnmatch_lines(["E*never waived*0.9000 -> 0.7000*delete*", "*same*fail*-0.2000*baseline not saved"])
    assert saved(pytester) == first
    result = run("--offdiag-update", "-k", "same", model="near")
    result.stdout.fnmatch_lines(["*pass *-0.0100*baseline updated"])
