"""The rows that a failure lists."""

import json
import pickle
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import offdiag as od

TRUTH, OLD, NEW, SITE = np.random.default_rng(0).integers(3, size=(4, 300))
TEXT = [f"<b>{at}</b> | @you\x1b" for at in range(300)]
FRAME = pd.DataFrame({"truth": TRUTH, "old": OLD, "new": NEW, "site": SITE, "text": TEXT, "secret": "hidden"})
WRONG = NEW != TRUTH
BROKEN = WRONG & (OLD == TRUTH)


@pytest.mark.parametrize("form", ["arrays", "frame", "file"])
def test_the_rows_are_those_behind_each_rule(form, tmp_path):
    expected = {
        "broken <= 3": BROKEN,
        "broken[1]@2 <= 0": BROKEN & (TRUTH == 1) & (SITE == 2),
        "delta(precision[0]) >= 0.5": BROKEN & (NEW == 0),
        "accuracy@1 >= 0.9": WRONG & (SITE == 1),
        "recall[2] >= 0.9": WRONG & (TRUTH == 2),
        "f1[2] >= 0.9": WRONG & ((TRUTH == 2) | (NEW == 2)),
    }
    FRAME.to_csv(tmp_path / "rows.csv", index=False)
    if form == "arrays":
        result = od.compare(TRUTH, {"old": OLD, "new": NEW}, by=SITE, show={"text": TEXT})
    else:
        data = FRAME if form == "frame" else tmp_path / "rows.csv"
        result = od.compare("truth", {"old": "old", "new": "new"}, by="site", show="text", data=data)
    listings = od.check(result, *expected, "accuracy >= 0.1", "rows >= 999", "accuracy <= 0.2").listings
    assert list(listings) == list(expected)
    for rule, rows in expected.items():
        assert listings[rule].total == rows.sum()
        assert [(x["row"], x["text"]) for x in listings[rule].records] == [
            (at, TEXT[at]) for at in rows.nonzero()[0][:5]
        ]


def test_every_format_lists_them_as_text_and_only_the_named_columns():
    verdict = od.check(od.compare("truth", {"old": "old", "new": "new"}, show="text", data=FRAME), "broken <= 3")
    first = BROKEN.argmax()
    assert f"<b>{first}</b> | @you\\x1b" in str(verdict)
    assert f"the first 5 of {BROKEN.sum()}" in str(verdict)
    assert f"&lt;b>{first}&lt;/b> \\| @&#8288;you" in verdict.render("markdown")
    assert f"<b>{first}</b>" in ElementTree.fromstring(verdict.render("junit")).find(".//failure").text
    assert json.loads(verdict.render("json"))["rules"][0]["rows"]["records"][0]["text"] == TEXT[first]
    assert f"<b>{first}</b>" not in verdict.render("html")
    assert not any("hidden" in verdict.render(format) for format in ("text", "markdown", "junit", "json"))


def test_an_id_is_listed_only_if_it_was_named(tmp_path):
    paths = {name: tmp_path / f"{name}.csv" for name in ("old", "new")}
    for name, path in paths.items():
        pd.DataFrame({"email": [f"who{at}" for at in range(300)], "label": TRUTH, "pred": FRAME[name]}).to_csv(
            path, index=False
        )
    guessed = str(od.check(od.compare(data=paths), "broken <= 3"))
    assert ("paired by id" in guessed, "who" in guessed, "baseline_row" in guessed) == (True, False, True)
    assert f"who{BROKEN.argmax()} " in str(od.check(od.compare(data=paths, id="email"), "broken <= 3"))


def test_a_verdict_stands_without_its_rows():
    tally = od.check(od.Tally().update(TRUTH, NEW).report(), "accuracy >= 0.9")
    unpickled = pickle.loads(pickle.dumps(od.check(od.evaluate(TRUTH, NEW), "accuracy >= 0.9")))
    assert (tally.status, tally.listings, unpickled.status, unpickled.listings) == ("fail", {}, "fail", {})
    pred = NEW.copy()
    verdict = od.check(od.evaluate(TRUTH, pred), "accuracy >= 0.9")
    pred[:] = OLD
    assert "The rows cannot be listed. The input no longer holds" in str(verdict)


def test_an_allowed_outcome_lists_none():
    report, rule = od.evaluate(TRUTH, NEW), f"accuracy >= {1.01 - WRONG.mean()}"
    assert [len(od.check(report, rule, allow_inconclusive=allow).listings) for allow in (False, True)] == [1, 0]
