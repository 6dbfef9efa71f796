"""The recommended rules, and what a verdict says it would catch, on seeded simulations."""

import json
import math
import re
import tomllib
from pathlib import Path

import pytest

import offdiag as od
from benchmarks import gate_rules
from benchmarks.gate_rules import CLAIMS, FEW, LARGE, MANY, PLAIN, SMALL, red_shares


def test_the_manual_recommends_the_rules_that_are_simulated():
    page = (Path(__file__).parents[2] / "docs/ci.md").read_text("utf-8")
    sets = [tomllib.loads(x)["tool"]["offdiag"]["require"] for x in re.findall(r"```toml\n(.*?)```", page, re.DOTALL)]
    assert sets == [SMALL, LARGE]


def test_the_small_set_spares_equal_models_and_catches_a_fall_in_twelve_rows():
    equal, fallen = (red_shares(FEW, change, 150) for change in ("Equal", "12 rows to 0.58"))
    assert equal["Small"] <= 0.06 < 0.25 <= equal["Plain"]
    assert fallen["Plain, inconclusive allowed"] <= 0.3 < 0.75 <= fallen["Small"]


def test_eleven_of_twelve_falling_to_seven_always_fails_the_small_set():
    truth = [0] * 12 + [1] * 188
    result = od.compare(truth, {"old": [1, *truth[1:]], "new": [1] * 5 + truth[5:]})
    assert od.check(result, PLAIN, allow_inconclusive=True).passed
    assert od.check(result, SMALL, allow_inconclusive=True).status == "fail"


def test_the_large_set():
    red = {change: red_shares(MANY, change, 30)["Large"] for change in gate_rules.CHANGES[MANY]}
    assert red["Equal"] <= 0.04
    assert min(red["One class to 0.85"], red["All to 0.90"]) >= 0.85


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: f"{claim.rule}, {claim.rows}, {claim.churn}")
def test_the_stated_drop_is_caught_and_half_of_it_is_not(claim):
    _, whole, half = claim.tested(80)
    assert half < 0.65 < whole


def test_what_a_verdict_says_of_it():
    truth = [0, 1] * 100 + [2] * 3
    scores = [[0.8 if at == label else 0.1 for at in range(3)] for label in truth]
    same = od.compare(truth, proba={"old": scores, "new": scores})
    rules = [
        "delta(accuracy) >= 0",
        "delta(recall[*]) >= 0",
        "delta(log_loss) <= 0.1",
        "delta(accuracy) <= 0",
        "mcc > 0",
    ]
    verdict = od.check(same, rules)
    overall, by_class, loss, *others = (x.catches for x in verdict.outcomes)
    assert (by_class.drop, by_class.subject, loss.drop > 0.1, others) == (math.inf, "class 2", True, [None, None])
    for format in ("text", "markdown", "junit"):
        text = verdict.render(format)
        assert f"a drop of {math.ceil(overall.drop * 1000) / 1000} or more" in text
        assert "no drop in class 2" in text
        assert "a rise of" in text
    assert [x["catches"]["drop"] for x in json.loads(verdict.render("json"))["rules"][:2]] == [overall.drop, None]
