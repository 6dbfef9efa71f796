"""When a change began: against scikit-learn's values and Fisher's test, and by simulation."""

import json
import pickle
import re
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact
from sklearn.metrics import recall_score

import offdiag as od
from benchmarks.periods import CHANGED, STEADY, World, false_alarms, power, year

WEEKS = pd.date_range("2024-01-01", periods=20, freq="7D")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def table(fallen, classes=2, rows=300, to=0.4, of=None):
    """Rows whose chance of being right falls from 0.85 in some weeks, for the last class or those named."""
    random, week = np.random.default_rng(0), np.repeat(np.arange(len(WEEKS)), rows)
    truth = random.integers(classes, size=len(week))
    chance = np.where(np.isin(week, fallen) & np.isin(truth, of or classes - 1), to, 0.85)
    pred = np.where(random.random(len(week)) < chance, truth, (truth + 1) % classes)
    proba = np.eye(classes)[pred] * 0.6 + random.dirichlet(np.ones(classes), len(week)) * 0.4
    frame = pd.DataFrame({"y_true": truth, "y_pred": pred, "when": WEEKS[week], "week": week})
    return frame, proba


def report_of(frame, **options):
    return od.evaluate(frame.y_true, frame.y_pred, **{"by": frame.when, "by_bins": "week"} | options)


def recall(frame, weights=None):
    return recall_score(frame.y_true, frame.y_pred, sample_weight=weights and frame[weights])


@pytest.mark.parametrize("weights", [None, "w"])
def test_a_lasting_change(weights):
    frame = table(range(12, 20))[0].assign(w=lambda rows: 1 + rows.index % 3)
    change = report_of(frame, sample_weight=weights and frame.w).slices.change
    assert (change.metric, change.label, change.start, change.end, change.since) == (
        "recall",
        1,
        "2024-03-25",
        None,
        None,
    )
    assert change.before.value == pytest.approx(recall(frame[frame.week < 12], weights))
    assert change.after.value == pytest.approx(recall(frame[frame.week >= 12], weights))
    assert change.worse


def test_a_change_that_passed_and_one_for_the_better():
    frame = table([5, 6, 7])[0]
    change = report_of(frame).slices.change
    assert (change.start, change.end) == ("2024-02-05", "2024-02-19")
    assert change.since.value == pytest.approx(recall(frame[frame.week > 7]))
    better = report_of(table(range(8))[0]).slices.change
    assert (better.start, better.end, better.worse) == ("2024-02-26", None, False)


def weekly(recalls, rows):
    hits = np.round(np.array(recalls) * rows).astype(int)
    counts, weeks = np.r_[hits, rows - hits], np.tile(WEEKS[: len(hits)], 2)
    pred = np.repeat([1, 0], len(hits))
    return od.evaluate(np.ones_like(pred), pred, counts=counts, by=weeks, by_bins="week", labels=[0, 1])


def test_unlucky_first_weeks_do_not_turn_a_fall_into_a_rise():
    change = weekly([0.68] + [0.82] * 9 + [0.65] * 10, 100).slices.change
    assert (change.start, change.end, change.worse) == ("2024-03-11", None, True)


def test_a_fall_after_the_clearest_change_is_told_and_marked():
    report = weekly([0.3] * 8 + [0.9] * 9 + [0.8] * 3, 500)
    assert (report.slices.change.start, report.slices.change.worse) == ("2024-02-26", False)
    assert "After that it fell from 0.900 to 0.800, beginning with the week of 2024-04-29" in report.render("markdown")
    line, *marks = report.plot().lines
    assert [mark.get_xdata()[0] - line.get_xdata()[0] for mark in marks] == [7.5, 16.5]
    assert "After that" not in weekly([0.3] * 8 + [0.9] * 12, 500).render("markdown")


def test_a_small_change_gets_the_digits_to_show_it():
    assert "fell from 0.9999 to 0.9996," in weekly([0.9999, 0.9996], 1_000_000).slices.change.text


def test_two_periods_get_fishers_test_with_half_the_alarms():
    counts = [80, 20, 58, 42]
    report = od.evaluate(
        [1] * 4, [1, 0, 1, 0], counts=counts, by=WEEKS[[0, 0, 1, 1]], by_bins="week", labels=[0, 1], metrics="recall"
    )
    assert report.slices.change.p_value == pytest.approx(2 * fisher_exact([counts[:2], counts[2:]]).pvalue, rel=0.1)


def test_all_classes_slipping_together_are_given_at_a_fixed_mix():
    frame = table(range(10, 20), classes=12, to=0.76, of=range(12))[0]
    change, late = report_of(frame).slices.change, frame[frame.when >= report_of(frame).slices.change.start]
    recalls = (late.y_true == late.y_pred).groupby(late.y_true).mean()
    assert (change.metric, change.fixed_mix) == ("accuracy", True)
    assert change.after.value == pytest.approx(recalls @ frame.y_true.value_counts(normalize=True))


SINGLE = ["accuracy", "f1_macro", "mcc", "kappa", "balanced_accuracy", "log_loss", "brier", "roc_auc_macro", "ece"]


@pytest.mark.parametrize("extra", ["plain", "weights", "clusters", "bins"])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("metric", [*SINGLE, "recall", "precision", "f1", "fpr", "roc_auc", "average_precision"])
def test_it_follows_the_first_metric(metric, classes, extra):
    frame, proba = table(range(12, 20), classes, to=0.2, of=range(classes))
    options = {
        "plain": {},
        "weights": {"sample_weight": 1 + frame.index % 3},
        "clusters": {"cluster": frame.index // 7},
        "bins": {"bins": 200},
    }[extra]
    change = report_of(frame, proba=proba, metrics=[metric, "accuracy"], **options).slices.change
    assert (change.metric, change.start, change.end, change.worse) == (metric, "2024-03-25", None, True)


def test_precision_at_a_given_prevalence_is_tested():
    options = {"metrics": "precision", "prevalence": {0: 0.99, 1: 0.01}}
    change = report_of(table(range(12, 20))[0], **options).slices.change
    assert (change.metric, change.start, change.worse) == ("precision", "2024-03-25", True)
    assert "No real change in precision" in report_of(table([])[0], **options).render()


def test_multilabel_false_alarms_and_scores_that_only_rank():
    frame, proba = table(range(12, 20))
    truth, pred = (np.c_[1 - x, frame.index % 2, frame.index % 3 == 0] for x in (frame.y_true, frame.y_pred))
    change = od.evaluate(truth, pred, by=frame.when, by_bins="week").slices.change
    assert (change.metric, change.label, change.start) == ("specificity", 0, "2024-03-25")
    change = od.evaluate(frame.y_true, scores=proba[:, 1], by=frame.when, by_bins="week").slices.change
    assert (change.metric, change.start) == ("roc_auc", "2024-03-25")


def test_other_columns_missing_dates_and_row_order_do_not_move_it():
    frame = table([9])[0]
    expected = report_of(frame).slices.change.to_dict()
    undated = frame.head(500).assign(when=pd.NaT, y_pred=0).astype({"when": frame.when.dtype})
    mixed = pd.concat([frame, undated]).sample(frac=1, random_state=0).reset_index(drop=True)
    report = report_of(mixed, by={"site": mixed.index % 3, "when": mixed.when}, by_bins={"when": "week"})
    assert report.slices.change.to_dict() == report.slices.by("when").change.to_dict() == expected
    assert pickle.loads(pickle.dumps(report)).slices.change.to_dict() == expected


def test_one_bad_cluster_is_no_change():
    frame = table([9])[0]
    struck = (frame.week == 9) & (frame.y_true != frame.y_pred)
    assert report_of(frame, cluster=frame.index).slices.change.start == "2024-03-04"
    assert report_of(frame, cluster=np.where(struck, -1, frame.index)).slices.change is None


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_each_format_says_it(format):
    assert "fell from 0.8" in report_of(table([9])[0]).render(format)
    steady = " ".join(report_of(table([])[0]).render(format).split())
    assert "No real change in how well any class is recognised over 20 weeks. A change of about 0.0" in steady
    assert "Weeks start on Monday" in steady


def test_other_classes_that_changed_are_named():
    assert "Also changed: recall of " in report_of(table(range(12, 20), of=[0, 1])[0]).render("markdown")
    assert "Also changed" not in report_of(table(range(12, 20))[0]).render("markdown")


def test_the_change_that_would_have_shown_is_found_about_four_times_in_five():
    reach = float(re.search(r"A change of about (\S+) in recall of 1,", year(World(), 1)[0].render("markdown"))[1])
    assert 0.65 <= power(World(fall_to=0.8 - reach), 100)[0] <= 0.95


def test_a_long_table_keeps_the_order_of_time_and_periods_have_no_unasked_gaps():
    report, start = year(CHANGED["0.30 for a week"], 0)
    listed = re.findall(r"(?m)^2024-\d\d-\d\d", report.render())
    assert listed == [list(report.slices)[start], *list(report.slices)[-9:]]
    assert report.to_dict()["gaps"] == []
    page = report.render("html")
    assert re.findall(r">(2024-\d\d-\d\d)[ <]", page) == list(report.slices)
    assert "Worst first" not in page


def test_worse_weeks_get_half_of_the_alarms():
    frame = table([9])[0]
    as_plain_slices = od.evaluate(frame.y_true, frame.y_pred, by=frame.when).slices.worse
    assert report_of(frame).slices.worse == {"2024-03-04": pytest.approx(2 * as_plain_slices["2024-03-04"], abs=0)}


def test_json():
    report = report_of(table([9])[0])
    found = json.loads(report.render("json"))["change"]
    assert (found["start"], found["end"]) == ("2024-03-04", "2024-03-04")
    assert found["after"]["value"] == report.slices["2024-03-04"]["recall"].value
    assert report_of(table([])[0]).to_dict()["change"] is None


@pytest.mark.parametrize("by", [[None, None], ["2024-01-01", None], ["2024-01-01", "2024-02-01"]])
def test_too_little_to_test(by):
    report = od.evaluate([0, 1], [0, 1], by=by, by_bins="week")
    assert report.slices.change is None
    assert "No change was looked for" in report.render("html")


def test_without_periods_there_is_no_answer():
    for options in ({}, {"by": [1, 2]}, {"by": [1, 2], "by_bins": 2}):
        with pytest.raises(od.InputError, match="by_bins='week'"):
            _ = od.evaluate([0, 1], [0, 1], **options).slices.change


def test_a_day_that_is_no_key_is_pointed_to_its_own_week():
    report = report_of(table([])[0])
    with pytest.raises(od.InputError, match=r"It falls in the slice '2024-02-19'\."):
        report.slices["2024-02-25"]
    with pytest.raises(od.InputError, match="It falls in the slice '2025-02-17', which has no rows"):
        report.slices["2025-02-19"]


def test_diagnose_searches_dates_in_the_order_given():
    frame = table(range(12, 20))[0]
    days = 1 + frame.index % 12
    frame["when"] = [f"{day:02}/{1 + week // 4:02}/2024" for day, week in zip(days, frame.week, strict=True)]
    found = od.diagnose(data=frame.drop(columns="week"), by="when", by_bins="month", date_order="dmy")
    assert found.segments[0].text == "when >= 2024-04-01"


def test_bins_come_in_their_own_order():
    ages = np.arange(120)
    report = od.evaluate(ages % 2, ages % 2, by=ages, by_bins=[5, 18, 100])
    ticks = [tick.get_text() for tick in report.plot("periods").get_xticklabels()]
    assert list(report.slices) == ticks == ["< 5", "5 to < 18", "18 to < 100", ">= 100"]


def test_the_plot_breaks_at_gaps_in_time_and_marks_the_change():
    frame = table(range(12, 20))[0].query("week not in [3, 4]")
    line, mark = report_of(frame).plot().lines
    across = line.get_xdata() - line.get_xdata()[0]
    np.testing.assert_array_equal(across, [0, 1, 2, np.nan, *range(5, 20)])
    assert line.get_ydata()[~np.isnan(across)] == pytest.approx([recall(rows) for _, rows in frame.groupby("week")])
    assert mark.get_xdata()[0] - line.get_xdata()[0] == 11.5


@pytest.mark.parametrize("name", ["Two classes", "Seasonal mix", "Weights", "Clusters: patients, over 8 weeks"])
def test_a_steady_model_seldom_raises_an_alarm(name):
    assert false_alarms(replace(STEADY[name], rows=200), 200)[1] <= 0.05


def test_a_seasonal_mix_moves_accuracy_but_is_no_change_in_the_model():
    seasonal = World(seasonal=True, rare_share=0.2)
    assert year(seasonal, 1)[0].slices.change is None
    assert year(replace(seasonal, metric="accuracy"), 1)[0].slices.change


@pytest.mark.parametrize("name", ["0.65 from then on, seasonal mix", "0.30 for a week"])
def test_a_fall_is_found_and_dated(name):
    found, median, _ = power(CHANGED[name], 30)
    assert found >= 0.9
    assert median <= 1


def test_a_fall_in_selection_rate_is_not_worse_and_a_rule_is_told_its_week():
    days = np.datetime64("2030-01-07") + np.arange(5600) // 100
    pred = np.arange(5600) % 10 < np.where(days < np.datetime64("2030-02-04"), 6, 2)
    report = od.evaluate(np.arange(5600) % 3 > 0, pred, by=days, by_bins="week", metrics="selection_rate")
    assert (report.slices.change.start, report.slices.change.worse) == ("2030-02-04", False)
    with pytest.raises(od.InputError, match="2030-01-14"):
        od.check(report, "recall@2030-01-20 >= 0.5")
