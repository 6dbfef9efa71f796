"""A baseline survives a change in the classes, and answers that were no class."""

import numpy as np
import pandas as pd
import pytest

import offdiag as od
from offdiag.baselines.pairing import with_baseline
from offdiag.baselines.predictions import predictions_of
from offdiag.gates.checking import hold, parsed

TRUTH, IDS = np.repeat(["a", "b", "c"], 40), np.arange(120)


def held(old, new, *rules):
    comparison, overlap = with_baseline(new, predictions_of(new), predictions_of(old))
    return hold(comparison, parsed(rules), overlap, allow_inconclusive=False)


def answers(answer, rows):
    return [answer] * rows + TRUTH[rows:].tolist()


@pytest.mark.parametrize(
    ("answer", "before", "now"),
    [
        ("junk", {"unknown": "wrong"}, {"unknown": "wrong"}),
        (None, {"missing": "wrong"}, {}),
        (None, {"missing": "wrong"}, {"missing": "drop"}),
        ("retired", {}, {"labels": ["a", "b", "c"]}),
    ],
)
def test_a_baselines_answer_that_is_no_class_is_a_miss(answer, before, now):
    old = od.evaluate(TRUTH, answers(answer, 12), id=IDS, **before)
    verdict = held(old, od.evaluate(TRUTH, answers("b", 6), id=IDS, **now), "delta(accuracy) >= 0")
    assert verdict.outcomes[0].estimate.value == pytest.approx(6 / 120)


def test_rows_broken_by_unknown_answers_are_listed():
    old, new = (od.evaluate(TRUTH, answers("junk", rows), id=IDS, unknown="wrong") for rows in (2, 5))
    (listing,) = held(old, new, "broken <= 0").listings.values()
    assert [record["id"] for record in listing.records] == [2, 3, 4]


@pytest.mark.parametrize(
    "options", [{"labels": ["a", "b", "c"]}, {"exclude": "c"}, {"names": {"c": "Cat"}, "exclude": "Cat"}]
)
def test_added_rows_may_bring_a_new_class(options):
    old = od.evaluate(TRUTH[:80], TRUTH[:80], id=IDS[:80])
    assert held(old, od.evaluate(TRUTH, TRUTH, id=IDS, **options), "delta(recall[*]) >= 0").status == "pass"
    assert held(old, od.evaluate(TRUTH, answers("b", 30), id=IDS, **options), "delta(recall[*]) >= 0").status == "fail"


def test_a_declared_class_that_lost_its_rows_is_still_untested():
    new = od.evaluate(pd.Categorical(TRUTH)[:80], TRUTH[:80], id=IDS[:80])
    assert held(od.evaluate(TRUTH, TRUTH, id=IDS), new, "delta(recall[*]) >= 0").status == "inconclusive"


def test_labels_are_matched_once_and_not_for_each_row(monkeypatch):
    seen = []
    monkeypatch.setattr("offdiag.baselines.matching.spelt", lambda text: seen.append(text) or text)
    old, new = od.evaluate(TRUTH[1:], TRUTH[1:], id=IDS[1:]), od.evaluate(TRUTH, TRUTH, id=IDS)
    assert held(old, new, "broken <= 0").passed
    assert len(seen) < 10
