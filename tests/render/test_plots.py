"""What each plot draws, against scikit-learn and hand counts."""

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LogNorm, to_rgb
from matplotlib.figure import Figure
from matplotlib.text import Text
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

import offdiag as od
from offdiag.render.plots.thinning import thinned
from offdiag.results.ordering import confusion_order

RNG = np.random.default_rng(0)
TRUTH = RNG.integers(0, 4, 400)
PRED = np.where(RNG.random(400) < 0.6, TRUTH, RNG.integers(0, 4, 400))
HIT = (RNG.random(400) < 0.3).astype(int)
SCORE = 1 / (1 + np.exp(1 - 2 * HIT - RNG.normal(size=400)))
SETS = (RNG.random((400, 3)) < 0.3).astype(int)
SET_SCORES = (0.3 * SETS + 0.7 * RNG.random((400, 3))).round(3)


def drawn(result, kind=None, **options):
    ax = Figure((9, 9)).add_subplot()
    assert result.plot(kind, ax, **options) is ax
    return ax


def names(ticks):
    return [tick.get_text() for tick in ticks]


def words(ax):
    return " ".join(" ".join(text.get_text() for text in ax.texts).split())


def cells(ax):
    return {text.get_position()[::-1]: text for text in ax.texts if type(text) is Text}


def dots(ax):
    """The values of each series, and the ends of every interval."""
    values = [line.get_xdata().tolist() for line in ax.lines if line.get_marker() != "None"]
    return values, [
        tuple(line.get_xdata()) for line in ax.lines if line.get_linewidth() == 1.5 and line.get_marker() == "None"
    ]


@pytest.mark.parametrize("normalize", [None, "true", "pred", "all"])
@pytest.mark.parametrize("weights", [None, RNG.random(400)], ids=["plain", "weighted"])
def test_the_heatmap_is_the_matrix_with_truth_in_rows(normalize, weights):
    ax = drawn(od.evaluate(TRUTH, PRED, sample_weight=weights), normalize=normalize)
    expected = sk.confusion_matrix(TRUTH, PRED, normalize=normalize, sample_weight=weights)
    np.testing.assert_allclose(ax.images[0].get_array().data, expected)
    assert (ax.get_ylabel(), ax.get_xlabel(), ax.yaxis_inverted()) == ("True", "Predicted", True)


def test_shares_of_a_part_are_of_the_whole_matrix():
    ax = drawn(od.evaluate(TRUTH, PRED), labels=[3, 1], normalize="true", errors_only=True)
    expected, shown = sk.confusion_matrix(TRUTH, PRED, normalize="true"), ax.images[0].get_array()
    assert shown.tolist() == [[None, pytest.approx(expected[3, 1])], [pytest.approx(expected[1, 3]), None]]
    assert names(ax.get_yticklabels()) == ["3", "1"]
    assert set(cells(ax)) == {(0, 1), (1, 0)}


def test_counts_are_written_in_full_and_never_rounded_to_perfect():
    report = od.from_confusion([[123_456_789_012, 3], [45_678_901, 0]], truth="rows")
    assert names(cells(drawn(report)).values()) == ["123,456,789,012", "3", "45,678,901", "0"]
    assert names(cells(drawn(report, normalize="true")).values()) == [">99.9%", "<0.1%", "100.0%", "0"]


@pytest.mark.parametrize("log", [False, True])
def test_counts_have_the_contrast_that_wcag_asks(log):
    def luminance(colour):
        rgb = np.array(to_rgb(colour))
        return np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4) @ (0.2126, 0.7152, 0.0722)

    matrix = np.arange(100).reshape(10, 10)
    ax = drawn(od.from_confusion(matrix, truth="rows"), log=log)
    colours = ax.images[0].to_rgba(ax.images[0].get_array())
    assert len(cells(ax)) == 100
    for cell, text in cells(ax).items():
        dark, light = sorted([luminance(text.get_color()), luminance(colours[cell])])
        assert (light + 0.05) / (dark + 0.05) >= 4.5


def test_missing_predictions_get_a_column_and_no_row():
    ax = drawn(od.evaluate(["a", "a", "b"], ["a", None, "b"], missing="wrong"))
    assert names(ax.get_xticklabels()) == ["a", "b", "(none)"]
    assert ax.images[0].get_array().data.tolist() == [[1, 0, 1], [0, 1, 0]]


def families(size, rows=20_000):
    """Rows whose errors stay within families of five classes, which lie far apart in label order."""
    rng = np.random.default_rng(1)
    truth = rng.integers(0, size, rows)
    return truth, (truth + (rng.random(rows) < 0.4) * rng.integers(1, 5, rows) * (size // 5)) % size


@pytest.mark.parametrize("size", [20, 300])
def test_the_order_puts_each_family_together_whatever_the_row_order(size):
    truth, pred = families(size)
    order = confusion_order(od.evaluate(truth, pred).confusion, size)
    assert sorted(order) == list(range(size))
    assert (np.ptp(order.reshape(-1, 5) % (size // 5), axis=1) == 0).all()
    assert (order == confusion_order(od.evaluate(truth[::-1], pred[::-1]).confusion, size)).all()


def test_the_order_keeps_partners_and_leaves_out_missing_predictions():
    truth, pred = list("aabbbbcdddef"), [*"ff", "e", "e", "e", None, "c", "d", "d", None, "e", "f"]
    confusion = od.evaluate(truth, pred, missing="wrong").confusion
    assert [sorted(confusion_order(confusion, most)) for most in (2, 4)] == [[1, 4], [0, 1, 4, 5]]
    assert sorted(confusion_order(confusion, 99)) == list(range(6))
    assert confusion_order(od.evaluate([0, 1, 2], [0, 1, 2]).confusion, 2).tolist() == [0, 1]


def test_many_classes_get_a_log_scale_and_names_that_match_the_cells():
    truth, pred = families(300)
    report = od.evaluate(truth, pred)
    ax, order = drawn(report), confusion_order(report.confusion, 300)
    assert isinstance(ax.images[0].norm, LogNorm)
    assert (ax.images[0].get_array().data == sk.confusion_matrix(truth, pred, labels=order)).all()
    assert names(ax.get_yticklabels()) == [str(order[at]) for at in ax.get_yticks()]
    assert "Only some of the 300 are named" in words(ax)


def test_a_million_classes_show_the_most_confused_and_say_so():
    truth = np.append(np.arange(1_000_000), [777_777] * 9)
    ax = drawn(od.evaluate(truth, np.append(truth[:-9], [123_456] * 9)))
    assert "The 30 most confused of 1,000,000 classes, holding 100.0% of the errors" in words(ax)
    cell = names(ax.get_yticklabels()).index("777777"), names(ax.get_xticklabels()).index("123456")
    assert cells(ax)[cell].get_text() == "9"


def test_confusions_are_the_commonest_errors_from_true_to_predicted():
    ax = drawn(od.evaluate(list("aaaabbc"), list("bbbaccc")), "confusions")
    assert names(ax.get_yticklabels()) == ["a → b", "b → c"]
    assert [bar.get_width() for bar in ax.patches] == [3, 2]
    assert "3 (75.0%)" in words(ax)
    assert "No errors" in words(drawn(od.evaluate([0, 1], [0, 1]), "confusions"))


def test_multilabel_views_show_each_labels_outcomes():
    report = od.evaluate(SETS, proba=SET_SCORES)
    tn, fp, fn, tp = sk.multilabel_confusion_matrix(SETS, SET_SCORES >= 0.5).reshape(3, 4).T
    assert [bar.get_width() for bar in drawn(report).patches] == [*tp, *fn, *fp]
    assert ([tp, fn, fp, tn] == drawn(report, "confusion").images[0].get_array().data.T).all()


def test_classes_show_each_metric_with_its_interval():
    report = od.evaluate(TRUTH, PRED)
    values, intervals = dots(drawn(report, "classes"))
    np.testing.assert_allclose(values, sk.precision_recall_fscore_support(TRUTH, PRED)[:3])
    assert intervals[5] == (report["recall", 1].low, report["recall", 1].high)
    worst = drawn(report, "classes", metrics="recall", most=2)
    np.testing.assert_allclose(dots(worst)[0][0], np.sort(sk.recall_score(TRUTH, PRED, average=None))[:2])
    assert "The 2 worst of 4 classes by recall" in words(worst)
    assert dots(drawn(od.evaluate(TRUTH, PRED, interval=None), "classes"))[1] == []


def test_slices_flag_only_what_was_tested():
    part = np.arange(400) % 4
    pred = np.where((part == 2) & (np.arange(400) < 300), 3 - TRUTH, TRUTH)
    report = od.evaluate(TRUTH, pred, by=part)
    ax = drawn(report, "slices")
    assert dots(ax)[0] == [[1, 1, 0.25, 1]]
    assert [text.get_position()[1] for text in ax.texts if text.get_text().endswith(" worse")] == [2]
    assert "worse" not in words(drawn(report, "slices", metric="recall", label=1)).lower()


def test_the_areas_under_the_curves_are_the_metrics():
    report = od.evaluate(HIT, proba=SCORE.round(1))
    x, y = drawn(report, "roc").lines[0].get_data()
    assert np.trapezoid(y, x) == pytest.approx(sk.roc_auc_score(HIT, SCORE.round(1)))
    curve, point = drawn(report, "pr").lines[:2]
    x, y = curve.get_path().vertices.T
    assert np.trapezoid(y, x) == pytest.approx(sk.average_precision_score(HIT, SCORE.round(1)))
    flagged = SCORE.round(1) >= 0.5
    np.testing.assert_allclose(point.get_xydata()[0], [sk.recall_score(HIT, flagged), sk.precision_score(HIT, flagged)])


def test_reliability_and_coverage():
    report = od.evaluate(HIT, proba=SCORE)
    ax = drawn(report, "reliability", bins=5)
    np.testing.assert_allclose(ax.lines[0].get_data()[::-1], calibration_curve(HIT, SCORE, n_bins=5))
    np.testing.assert_allclose([bar.get_height() for bar in ax.patches], np.histogram(SCORE, 5, (0, 1))[0] / 400)
    np.testing.assert_allclose([bar.get_center()[0] for bar in ax.patches], [0.1, 0.3, 0.5, 0.7, 0.9])
    right = ((SCORE >= 0.5) == HIT)[np.argsort(-abs(SCORE - 0.5))]
    np.testing.assert_allclose(drawn(report, "coverage").lines[0].get_ydata(), right.cumsum() / np.arange(1, 401))


def test_the_threshold_lines_hold_each_value_down_to_the_next_score():
    score = SCORE.round(1)
    report = od.evaluate(HIT, proba=score, costs={"fp": 1, "fn": 5})
    mcc, cost = (line.get_path().vertices for line in drawn(report, "threshold", metrics=["mcc", "cost"]).lines)
    for cut in (0.25, 0.55):
        flagged = score >= cut
        assert np.interp(cut, *mcc[::-1].T) == pytest.approx(sk.matthews_corrcoef(HIT, flagged))
        assert np.interp(cut, *cost[::-1].T) == pytest.approx(np.where(HIT, 5 * ~flagged, flagged).mean())


def test_a_choice_marks_its_threshold_and_draws_its_constraint():
    choice = od.choose_threshold(HIT, proba=SCORE, goal="f1", subject_to="specificity>=0.9")
    ax = drawn(choice)
    legend = [name.split()[0] for name in names(ax.get_legend().get_texts())]
    assert legend == ["f1", "specificity", "precision", "recall", "chosen"]
    marks = [line.get_xydata()[0].tolist() for line in ax.lines if line.get_marker() == "o"]
    assert marks == [[choice.threshold, choice.expected(name).value] for name in legend[:-1]]
    each = od.choose_threshold(SETS, proba=SET_SCORES, goal="f1")
    assert names(drawn(each).get_legend().get_texts()) == [f"{label}: {x}" for label, x in each.threshold.items()]


def test_a_comparison_draws_new_minus_old():
    better, part = np.where(np.arange(400) < 200, TRUTH, PRED), np.arange(400) // 200
    result = od.compare(TRUTH, {"old": PRED, "new": better}, by=part)
    ax = drawn(result, metrics="accuracy")
    gain = sk.accuracy_score(TRUTH, better) - sk.accuracy_score(TRUTH, PRED)
    assert dots(ax) == ([[pytest.approx(gain)]], [(result["new"]["accuracy"].low, result["new"]["accuracy"].high)])
    assert (ax.get_title(), ax.texts[0].get_text().split()[-1]) == ("new minus old", "better")
    by_class = sk.f1_score(TRUTH, better, average=None) - sk.f1_score(TRUTH, PRED, average=None)
    np.testing.assert_allclose(dots(drawn(result, "classes"))[0][0], by_class)
    np.testing.assert_allclose(dots(drawn(result, "classes", most=2))[0][0], np.sort(by_class)[:1:-1])
    np.testing.assert_allclose(dots(drawn(result, "slices"))[0][0], [2 * gain, 0])


def test_a_verdict_plots_what_it_judged():
    ax = drawn(od.check(od.evaluate(TRUTH, PRED), "accuracy >= 0.5"))
    assert (ax.images[0].get_array().data == sk.confusion_matrix(TRUTH, PRED)).all()


def test_thinning_keeps_the_ends_and_every_spike():
    rng = np.random.default_rng(2)
    x = np.sort(rng.random(2_000_000))[::-1]
    y = np.sin(9 * x) + 5 * rng.choice([0, 1, -1], len(x), p=[1 - 2e-5, 1e-5, 1e-5])
    few_x, few_y = thinned(x, y)
    assert len(few_x) < 17_000
    assert (few_x[[0, -1]] == x[[0, -1]]).all()
    assert (np.diff(few_x) <= 0).all()
    assert (few_x[abs(few_y) > 2] == x[abs(y) > 2]).all()


def test_a_thinned_curve_looks_like_the_whole():
    rng = np.random.default_rng(3)
    hit = rng.random(200_000) < 0.1
    score = rng.normal(size=len(hit)) + hit
    ax = Figure((6, 6)).add_subplot()
    line = od.evaluate(hit, scores=score).plot("pr", ax).lines[0]
    ax.get_legend().remove()
    canvas = FigureCanvasAgg(ax.figure)

    def pixels():
        canvas.draw()
        return np.array(canvas.buffer_rgba(), int)

    assert len(line.get_xdata()) < 17_000
    thin = pixels()
    precision, recall, _ = sk.precision_recall_curve(hit, score)
    line.set_data(recall[::-1], np.append(precision[-2], precision[-2::-1]))
    # Only the smoothing of the line's edges may differ.
    assert abs(pixels() - thin).max() <= 128
