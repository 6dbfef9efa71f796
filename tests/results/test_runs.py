"""What results, slices and gates say where there are runs, and what they refuse."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import offdiag as od
from benchmarks.runs import SPREADS, World
from offdiag.baselines.predictions import predictions_of
from offdiag.diagnosis import diagnose
from offdiag.thresholds.choosing import choose

ITEMS = 400
RANDOM = np.random.default_rng(0)
WORLD = World(SPREADS["medium"], rows=ITEMS)
TRUTH, NOISE, _ = WORLD.items(RANDOM)
OLD, NEW = WORLD.runs(RANDOM, TRUTH, NOISE, 3), WORLD.runs(RANDOM, TRUTH, NOISE, 4)
GROUP = np.arange(ITEMS) % 4
REPORT = od.evaluate(TRUTH, proba=OLD, run="stack", by=GROUP)
COMPARISON = od.compare(TRUTH, {"old": OLD > 0.5, "new": NEW > 0.5}, run="stack", by=GROUP)


def marks(*accuracies, items=2000):
    """Runs that get the same items wrong, as far as their accuracies allow."""
    return np.arange(items) < items * np.array(accuracies)[:, None]


def test_each_runs_values_are_in_every_format():
    accuracies = ((OLD >= 0.5) == TRUTH).mean(axis=1)
    runs = json.loads(REPORT.render("json"))["runs"]
    assert (runs["names"], runs["values"]["accuracy"]) == ([0, 1, 2], pytest.approx(accuracies))
    assert runs["spread"]["accuracy"] == pytest.approx(accuracies.std(ddof=1))
    assert REPORT.runs.to_frame()["accuracy"].tolist() == pytest.approx(accuracies)
    assert COMPARISON["new"].runs.to_frame("polars")["model"].to_list() == ["old"] * 3 + ["new"] * 4
    for result in (REPORT, COMPARISON):
        for format in ("text", "markdown", "html"):
            page = result.render(format)
            assert f"{accuracies.min():.4f}" in page
            assert "would help" in page
    assert od.evaluate(TRUTH, proba=OLD[0]).runs is None
    assert pickle.loads(pickle.dumps(REPORT)).runs.to_dict() == REPORT.runs.to_dict()


def test_the_plot_marks_each_run():
    for ax, values in [
        (REPORT.plot("runs", metrics="f1"), REPORT.runs.values("f1")),
        (COMPARISON.plot("runs", metric="f1"), COMPARISON["new"].runs.values("f1", model="new")),
    ]:
        assert list(ax.lines[-1].get_xdata()) == list(values.values())
        assert ax.get_xlim()[0] < min(values.values())
    with pytest.raises(od.InputError, match="needs several runs"):
        od.evaluate(TRUTH, TRUTH).plot("runs")


def test_the_advice_follows_the_larger_source_of_noise():
    assert od.evaluate(correct=marks(0.7, 0.8, 0.9), run="stack").runs.helps_more == "runs"
    steady = od.evaluate(correct=marks(0.8, 0.8, 0.8), run="stack").runs
    assert steady.helps_more == "rows"
    assert steady.narrowing == pytest.approx({"runs": 0, "rows": 1 - 0.5**0.5}, abs=0.01)
    assert od.evaluate(correct=marks(0.7, 0.8), run="stack", interval=None).runs.advice is None


def test_the_promised_narrowing_comes_about():
    random, world = np.random.default_rng(0), World(0.06, rows=400)

    def reports(world, count):
        for _ in range(60):
            truth, noise, _ = world.items(random)
            yield od.evaluate(truth, world.runs(random, truth, noise, count) > 0.5, run="stack")

    def width(found):
        return np.mean([x["accuracy"].high - x["accuracy"].low for x in found])

    now = list(reports(world, 5))
    for what, later in [("runs", reports(world, 10)), ("rows", reports(replace(world, rows=800), 5))]:
        promised = np.mean([x.runs.narrowing[what] for x in now])
        assert 1 - width(later) / width(now) == pytest.approx(promised, abs=0.06)


def test_rows_are_not_asked_for_where_only_runs_would_tell():
    result = od.compare(correct={"a": marks(0.70, 0.75, 0.80), "b": marks(0.75, 0.80, 0.85)}, run="stack")
    # Two samples of 10, a standard deviation apart, are just significant.
    assert (result["b"].call(), result["b"].rows_needed) == ("too close to call", None)
    assert 9 <= result["b"].runs_needed <= 11
    finding = od.check(result, "accuracy >= 0.82").outcomes[0].findings[0]
    assert (finding.status, finding.rows_needed) == ("inconclusive", None)
    steady = od.compare(correct={"a": marks(0.7, 0.7, items=100), "b": marks(0.72, 0.72, items=100)}, run="stack")["b"]
    assert (steady.runs_needed, steady.rows_needed > 100) == (None, True)


@pytest.mark.parametrize("cluster", [None, np.arange(ITEMS) // 5])
def test_counts_of_rows_are_means_over_every_pairing_of_runs(cluster):
    result = od.compare(TRUTH, {"old": OLD > 0.5, "new": NEW > 0.5}, run="stack", cluster=cluster)
    old, new = ((OLD > 0.5) == TRUTH)[:, None], ((NEW > 0.5) == TRUTH)[None]
    broken, fixed = (old & ~new).mean(axis=(0, 1)), (new & ~old).mean(axis=(0, 1))
    assert (result.n, result["new"].broken, result["new"].fixed) == (ITEMS, round(broken.sum()), round(fixed.sum()))
    verdict = od.check(result, "broken <= 3", "broken[True] <= 3", "rows >= 1", "rows[True] >= 1")
    measured = [outcome.findings[0].estimate.value for outcome in verdict.outcomes]
    assert measured == pytest.approx([broken.sum(), broken[TRUTH].sum(), ITEMS, TRUTH.sum()])


def test_a_gate_allows_for_retraining():
    result = od.compare(correct={"a": marks(0.75, 0.80, 0.85), "b": marks(0.70, 0.75, 0.80)}, run="stack")
    assert od.check(result, "delta(accuracy) >= 0").status == "inconclusive"
    steady = od.compare(correct={"a": marks(0.8, 0.8, 0.8), "b": marks(0.75, 0.75, 0.75)}, run="stack")
    assert od.check(steady, "delta(accuracy) >= 0").status == "fail"
    drops = [od.check(x, "delta(accuracy) >= 0").outcomes[0].catches.drop for x in (result, steady)]
    assert drops[0] > 0.1 > 0.04 > drops[1]


def test_a_slice_is_worse_only_if_the_runs_agree():
    group = np.arange(4000) % 2

    def slices(*accuracies):
        right = [np.arange(4000) < 4000 * np.where(group, own, other) for other, own in accuracies]
        return od.evaluate(correct=np.array(right), run="stack", by=group).slices

    one_bad_run = slices((0.9, 0.9), (0.9, 0.9), (0.9, 0.6))
    assert (one_bad_run.worse, one_bad_run.gap("accuracy").low) == ({}, 0)
    # The runs are far apart, but each has the same gap.
    agreed = slices((0.9, 0.7), (0.8, 0.6), (0.7, 0.5))
    assert (list(agreed.worse), agreed.gap("accuracy").low > 0) == ([1], True)


def test_unpaired_results_allow_for_retraining():
    truth = np.arange(2000) % 2

    def report(*accuracies):
        return od.evaluate(truth, np.where(marks(*accuracies), truth, 1 - truth), run="stack")

    change = od.compare_unpaired({"a": report(0.7, 0.8, 0.9), "b": report(0.6, 0.7, 0.8)})["b"]
    assert (change["accuracy"], change.call(), change.cause) == (pytest.approx(-0.1), "too close to call", None)
    assert od.compare_unpaired({"a": report(0.8, 0.8), "b": report(0.7, 0.7)})["b"].cause == "model"


def test_periods_are_shown_but_not_searched():
    days = np.datetime64("2024-01-01") + 7 * GROUP
    report = od.evaluate(TRUTH, OLD > 0.5, run="stack", by=days, by_bins="week")
    assert "No change was looked for in 4 weeks" in str(report)
    with pytest.raises(od.InputError, match="one trained model"):
        _ = report.slices.change


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: REPORT.curve("roc"), "A curve is for one trained model"),
        (lambda: REPORT.curve("reliability"), "A curve is for one trained model"),
        (lambda: REPORT.plot("threshold"), "A curve is for one trained model"),
        (lambda: diagnose(REPORT, None, None), "A diagnosis is for one trained model"),
        (lambda: choose(REPORT._sample.state, REPORT._sample.options), "threshold is for one trained model"),
        (lambda: predictions_of(REPORT), "Runs cannot be saved as a baseline"),
        (lambda: od.evaluate(TRUTH, proba=OLD, run="stack", interval="bootstrap"), "Use the default interval"),
        (lambda: COMPARISON["new"].runs.values(), "Say whose runs"),
        (lambda: REPORT.runs.reports[7], "There is no run 7"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(od.InputError, match=message):
        call()


@pytest.mark.parametrize(("column", "advice"), [("seed", "too narrow: pass run="), ("model", "their average")])
@pytest.mark.parametrize("as_file", [True, False])
def test_pooling_a_long_table_gets_a_note(tmp_path, column, advice, as_file):
    def notes(values, **options):
        items = np.tile(np.arange(6000), len(values))
        table = pd.DataFrame(
            {column: np.repeat(values, 6000), "item": items, "label": items % 2, "pred": items % 3 % 2}
        )
        table.to_csv(tmp_path / "long.csv", index=False)
        found = od.evaluate(data=tmp_path / "long.csv" if as_file else table, **options).notes
        return [note for note in found if "pooled" in note]

    [note] = notes(["a", "b"])
    assert advice in note
    assert not notes(["a"])
    assert not notes(["a", "b"], by=column)
    assert not notes(["a", "b"], run=column, id="item")
