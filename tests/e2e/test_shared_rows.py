"""A baseline whose test set has changed, in the command and in the plugin."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import offdiag as od

RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.integers(3, size=260)
ROWS = pd.DataFrame({"key": range(260), "label": TRUTH, "site": RANDOM.choice(["a", "b"], 260)})
# Ids 0 to 19 are removed, 200 to 259 are added, and 50 and 51 get a new true label.
OLD = ROWS.assign(pred=np.where(RANDOM.random(260) < 0.9, TRUTH, (TRUTH + 1) % 3))[:200].drop(columns="site")
NEW = ROWS.assign(pred=np.where(RANDOM.random(260) < 0.7, TRUTH, (TRUTH + 1) % 3), text=[f"t{x}" for x in range(260)])
NEW.loc[[50, 51], "label"] = (TRUTH[[50, 51]] + 2) % 3
NEW = NEW[20:].sample(frac=1, random_state=0)
BOTH = NEW.merge(OLD, on="key", suffixes=("", "_old"))
SHARED = BOTH[BOTH.label == BOTH.label_old]
RULES = ["delta(accuracy)@* >= 0", "broken <= 3", "accuracy >= 0.5", "rows >= 200"]


def check(folder, *flags, old=OLD, new=NEW):
    old.to_csv(folder / "old.csv", index=False)
    new.to_csv(folder / "new.csv", index=False)
    rules = [word for rule in RULES for word in ("--require", rule)]
    command = ["check", "new.csv", "--baseline", "old.csv", "--by", "site", "--format", "json", *rules, *flags]
    return subprocess.run([sys.executable, "-m", "offdiag", *command], cwd=folder, capture_output=True, text=True)


def assert_paired_on(shared, verdict, listed=True):
    by_hand = od.compare(shared.label, {"old": shared.pred_old, "new": shared.pred}, by=shared.site)["new"]
    delta, broken, accuracy, rows = verdict["rules"]
    for finding in delta["findings"]:
        expected = by_hand.slices[finding["subject"][-1]].estimate("accuracy", level=0.975)
        assert [finding["estimate"][key] for key in ("value", "low")] == pytest.approx([expected.value, expected.low])
    lost = shared[(shared.pred_old == shared.label) & (shared.pred != shared.label)]
    assert broken["value"] == len(lost)
    if listed:
        assert [(int(x["id"]), x["text"]) for x in broken["rows"]["records"]] == list(
            zip(lost.key, lost.text, strict=True)
        )[:5]
    assert (accuracy["value"], rows["value"]) == (pytest.approx((NEW.pred == NEW.label).mean()), 240)
    assert verdict["overlap"] == {"shared": len(shared), "added": 60, "removed": 20, "relabelled": 180 - len(shared)}


def test_the_command_pairs_on_the_shared_rows(tmp_path):
    done = check(tmp_path, "--id", "key", "--show", "text", "-o", "gates.md", "-o", "junit.xml", "-o", "gates.html")
    assert done.returncode == 1, done.stderr
    assert_paired_on(SHARED, json.loads(done.stdout))
    for name in ("gates.md", "junit.xml", "gates.html"):
        assert "left out: 60 added, 20 removed, 2 with a new true label" in (tmp_path / name).read_text("utf-8")


@pytest.mark.parametrize("apart", [False, True])
def test_a_baseline_without_true_labels_takes_the_current_ones(tmp_path, apart):
    NEW[["key", "label"]].to_csv(tmp_path / "gold.csv", index=False)
    flags, new = (["--truth-file", "gold.csv"], NEW.drop(columns="label")) if apart else ([], NEW)
    done = check(tmp_path, "--id", "key", "--show", "text", *flags, old=OLD.drop(columns="label"), new=new)
    assert_paired_on(BOTH, json.loads(done.stdout))


@pytest.mark.parametrize(
    ("flags", "new", "message"),
    [
        ([], NEW, "To pair on the shared rows, name their ids with --id"),
        (["--id", "key"], NEW[NEW.key > 100], "Only 99 of the baseline's 200 rows remain"),
        (["--id", "key"], NEW.assign(key=range(240)), "may now name other rows"),
        (["--id", "key", "--missing", "drop"], NEW.assign(pred=NEW.pred.where(NEW.key != 30)), "answered: '30'"),
    ],
    ids=["no id", "too few", "renumbered", "unanswered"],
)
def test_the_command_refuses(tmp_path, flags, new, message):
    done = check(tmp_path, *flags, new=new)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def test_the_plugin_pairs_as_the_command_does(pytester):
    pytester.makepyfile(f"""
import pandas as pd

def test_model(offdiag):
    rows = pd.read_csv("rows.csv")
    verdict = offdiag.check("label", "pred", id="key", by="site", show="text", data=rows, require={RULES})
    open("verdict.json", "w").write(verdict.render("json"))
    for row in verdict.result["current"].rows(limit=None):
        assert rows.key[row["row"]] == row["id"]
""")
    OLD.assign(site="a", text="").to_csv(pytester.path / "rows.csv")
    pytester.runpytest_subprocess("--offdiag-update").assert_outcomes(passed=1)
    NEW.to_csv(pytester.path / "rows.csv")
    result = pytester.runpytest_subprocess()
    result.stdout.fnmatch_lines(["E*Broken rows*", "E*predicted*text", "*broken <= 3*178 rows paired, 82 left out"])
    pytester.runpytest_subprocess("--offdiag-update").assert_outcomes(passed=1)
    assert_paired_on(SHARED, json.loads((pytester.path / "verdict.json").read_text()), listed=False)


def test_a_pipe_cannot_be_paired_on_shared_rows(tmp_path):
    OLD.to_csv(tmp_path / "old.csv", index=False)
    command = [sys.executable, "-m", "offdiag", "check", "-", "--baseline=old.csv", "--id=key", "--require=broken<=3"]
    done = subprocess.run(command, cwd=tmp_path, input=NEW.to_csv(index=False), capture_output=True, text=True)
    assert (done.returncode, "give files in place of pipes" in done.stderr) == (2, True)
