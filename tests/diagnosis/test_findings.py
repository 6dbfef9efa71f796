"""What each kind of finding says, against numbers worked out from the rows."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import offdiag as od
from benchmarks import findings as worlds
from tests.samples import assert_same


def rows_of(matrix):
    """The truth and the predictions that have this matrix, with the truth in rows."""
    truth, pred = np.indices(np.shape(matrix)).reshape(2, -1)
    return truth.repeat(np.ravel(matrix)), pred.repeat(np.ravel(matrix))


def evenly(classes=6, right=200, wrong=2):
    return np.full((classes, classes), wrong) + (right - wrong) * np.eye(classes, dtype=int)


def kinds(found):
    return [(finding.kind, finding.labels) for finding in found.findings]


def only(found, kind):
    [finding] = [finding for finding in found.findings if finding.kind == kind]
    return finding


def numbers_of(finding):
    return sorted(row["row"] for row in finding.rows(limit=None))


def where(mask):
    return np.flatnonzero(mask).tolist()


def seeded(world, **settings):
    return world(np.random.default_rng(0), **settings)


def test_a_confusion_gains_its_share_of_the_errors_and_hides_its_classes():
    matrix = evenly()
    matrix[1, 4] = 42
    truth, pred = rows_of(matrix)
    found = od.diagnose(truth, pred)
    [finding] = found.findings
    assert (finding.kind, finding.labels, finding.gain, finding.estimate) == ("confusion", (1, 4), 0.42, 42 / 250)
    assert finding.p_value == pytest.approx(2 * 30 * binom.sf(41, 50, 210 / 1050))
    assert finding.gain.low < 0.33 < 0.51 < finding.gain.high
    assert "Class 1 is taken for 4 in 42 of its 250 rows" in str(finding)
    assert numbers_of(finding) == where((truth == 1) & (pred == 4))
    assert len(finding.rows(limit=3)) == 3


def test_a_pair_confused_both_ways_is_one_finding():
    matrix = evenly()
    matrix[1, 4], matrix[4, 1] = 30, 44
    truth, pred = rows_of(matrix)
    [finding] = od.diagnose(truth, pred, names=list("abcdef")).findings
    assert (finding.kind, finding.labels, finding.gain) == ("pair", (4, 1), 74 / 130)
    assert "e is taken for b in 44 rows, and the reverse in 30" in finding.text
    assert numbers_of(finding) == where((truth + pred == 5) & (truth * pred == 4))


def test_a_class_gains_only_what_it_loses_beyond_the_others():
    matrix = evenly()
    matrix[2] = [10, 10, 160, 10, 10, 10]
    truth, pred = rows_of(matrix)
    [finding] = od.diagnose(truth, pred).findings
    assert (finding.kind, finding.labels) == ("class", (2,))
    assert (finding.gain, finding.estimate) == pytest.approx((0.4, 160 / 210))
    assert numbers_of(finding) == where((truth == 2) & (pred != 2))
    assert od.diagnose(truth, pred, exclude=2).findings == ()


def test_a_class_that_draws_errors_from_all_others():
    matrix = evenly(12, wrong=1)
    matrix[np.arange(12) != 7, 7] = 5
    truth, pred = rows_of(matrix)
    [finding] = od.diagnose(truth, pred).findings
    assert (finding.kind, finding.labels, finding.estimate) == ("false_alarms", (7,), pytest.approx(200 / 255))
    assert numbers_of(finding) == where((truth != 7) & (pred == 7))


def test_a_binary_task_says_a_class_and_its_confusion_once():
    assert kinds(od.diagnose(*rows_of([[300, 10], [60, 140]]))) == [("class", (1,))]


def test_errors_that_go_to_a_class_by_its_size_are_no_confusion():
    matrix = [[9000, 50, 50], [90, 900, 10], [90, 10, 900]]
    assert {kind for kind, _ in kinds(od.diagnose(*rows_of(matrix)))} == {"class"}


def test_a_tiny_difference_is_no_finding_however_many_rows_show_it():
    assert od.diagnose([0, 0, 1, 1], [0, 1, 1, 0], counts=[9_000_000, 1_000_000, 8_950_000, 1_050_000]).findings == ()


def test_the_evidence_follows_counts_weights_clusters_and_the_level():
    matrix = evenly()
    matrix[1, 4] = 16
    truth, pred = rows_of(matrix)
    plain, cell = od.diagnose(truth, pred), (truth == 1) & (pred == 4)
    assert kinds(plain) == [("confusion", (1, 4))]
    counted = od.diagnose(*np.indices((6, 6)).reshape(2, -1), counts=matrix.ravel())
    scaled = od.diagnose(truth, pred, sample_weight=np.full(len(truth), 50.0))
    for same in (counted, scaled):
        assert_same(same.findings[0].to_dict(), plain.findings[0].to_dict(), ignoring=["text"])
    assert od.diagnose(truth, pred, level=1 - plain.findings[0].p_value / 2).findings == ()
    # One patient, or one heavy row, is one piece of evidence.
    assert od.diagnose(truth, pred, cluster=np.where(cell, -1, np.arange(len(truth)))).findings == ()
    truth, pred = rows_of(evenly())
    weights = np.ones(len(truth))
    weights[where((truth == 1) & (pred == 4))[0]] = 60
    assert od.diagnose(truth, pred, sample_weight=weights).findings == ()


def test_without_intervals_the_findings_are_the_same():
    given = seeded(worlds.distorted, scale=1.5, shift=3, flipped=0.03)
    bare = od.diagnose(**given, interval=None)
    assert kinds(bare) == kinds(od.diagnose(**given))
    assert "[0" not in str(bare)
    assert "%]" not in str(bare)


@pytest.mark.parametrize("kind", ["proba", "logits", "scores"])
@pytest.mark.parametrize("shift", [-2.5, 2.5])
def test_a_better_cut_fixes_the_rows_that_it_says(kind, shift):
    truth, proba = seeded(worlds.distorted, shift=shift).values()
    scores, now = (proba, 0.5) if kind == "proba" else (np.log(proba / (1 - proba)), 0)
    finding = only(od.diagnose(truth, **{kind: scores}, threshold=now), "threshold")
    before, after = (truth != (scores >= cut) for cut in (now, finding.estimate.value))
    assert finding.gain == pytest.approx(1 - after.sum() / before.sum())
    assert f"too {'low' if shift > 0 else 'high'}" in finding.text
    assert f"fix {(before & ~after).sum()} rows and break {(after & ~before).sum()}" in finding.text
    assert numbers_of(finding) == where(before & ~after)


def test_costs_say_where_the_cut_belongs():
    given = seeded(worlds.distorted)
    assert "threshold" not in dict(kinds(od.diagnose(**given)))
    finding = only(od.diagnose(**given, costs={"fp": 1, "fn": 9}), "threshold")
    assert 0.04 < finding.estimate < 0.2
    assert "of the cost" in finding.text
    assert "threshold" not in dict(kinds(od.diagnose(**given, costs={"fp": 1, "fn": 9}, threshold=0.1)))


def test_predictions_that_follow_from_no_cut_have_no_threshold_to_move():
    given = seeded(worlds.distorted)
    pred = (given["proba"] > 0.9) ^ (np.arange(worlds.ROWS) % 5 == 0)
    assert "threshold" not in dict(kinds(od.diagnose(**given, y_pred=pred.astype(int))))
    assert "threshold" in dict(kinds(od.diagnose(**given, y_pred=(given["proba"] > 0.9).astype(int))))


@pytest.mark.parametrize("form", ["proba", "matrix", "confidence", "bins"])
def test_sure_mistakes_and_too_sure_probabilities(form):
    truth, proba = seeded(worlds.distorted, flipped=0.1).values()
    pred, sure = (proba >= 0.5).astype(int), np.maximum(proba, 1 - proba)
    forms = {
        "proba": {"proba": proba},
        "matrix": {"proba": np.c_[1 - proba, proba]},
        "confidence": {"y_pred": pred, "confidence": sure},
        "bins": {"proba": proba, "bins": 2000},
    }
    found = od.diagnose(truth, **forms[form])
    suspects, too_sure, wrong = only(found, "suspects"), only(found, "too_sure"), truth != pred
    assert numbers_of(suspects) == where(wrong & (sure > 0.99))
    assert suspects.gain == pytest.approx(np.mean(sure[wrong] > 0.99))
    assert (too_sure.gain, too_sure.estimate) == pytest.approx((0, wrong.mean()))
    assert f"wrong in {1 - sure.mean():.0%} of the rows" in too_sure.text
    assert found.findings[-1] is too_sure


def test_probabilities_that_are_too_timid_are_not_called_too_sure():
    assert od.diagnose(**seeded(worlds.distorted, scale=0.3)).findings == ()


@pytest.mark.parametrize("bins", [None, 2000])
def test_several_labels(bins):
    truth, proba = seeded(worlds.several_labels).values()
    proba[:, 2] = proba[:, 2] ** 8
    found = od.diagnose(truth, proba=proba, bins=bins)
    assert {("class", (2,)), ("threshold", (2,)), ("too_sure", (2,)), ("suspects", (2,))} == set(kinds(found))
    missed, errors = (truth[:, 2] == 1) & (proba[:, 2] < 0.5), np.sum(truth != (proba >= 0.5))
    assert numbers_of(only(found, "class")) == where(missed)
    cut = only(found, "threshold")
    saved = np.sum(truth[:, 2] != (proba[:, 2] >= 0.5)) - np.sum(truth[:, 2] != (proba[:, 2] >= cut.estimate))
    assert cut.gain == pytest.approx(saved / errors, abs=0.002 if bins else 1e-9)


def test_one_label_given_for_another():
    truth, proba = seeded(worlds.several_labels).values()
    pred = (proba >= 0.5).astype(int)
    swapped = (truth[:, 0] == 1) & (truth[:, 3] == 0) & (np.arange(len(truth)) % 2 == 0)
    pred[swapped, 0], pred[swapped, 3] = 0, 1
    finding = only(od.diagnose(truth, pred), "confusion")
    cell = (truth[:, 0] > pred[:, 0]) & (truth[:, 3] < pred[:, 3])
    assert (finding.labels, finding.gain) == ((0, 3), pytest.approx(2 * cell.sum() / np.sum(truth != pred)))
    assert numbers_of(finding) == where(cell)


def test_two_models_say_where_the_new_one_lost_after_the_verdict():
    given = seeded(worlds.regressed, target=5)
    truth, (old, new) = given["y_true"], given["y_pred"].values()
    found = od.diagnose(**given)
    [finding] = found.findings
    broken, fixed = (truth == 3) & (old == 3) & (new == 5), (truth == 3) & (old == 5) & (new == 3)
    assert (finding.kind, finding.labels) == ("confusion", (3, 5))
    assert finding.gain == pytest.approx((broken.sum() - fixed.sum()) / found.comparison["new"].broken)
    assert numbers_of(finding) == where(broken)
    assert str(found).splitlines()[0] == str(found.comparison).splitlines()[0]
    assert found.report is found.comparison.reports["new"]
    assert od.diagnose(truth, {"old": new, "new": old}).findings == ()


def test_a_model_that_is_worse_everywhere_has_no_place_to_name():
    truth, old = rows_of(evenly(right=400))
    new = np.where(np.arange(len(truth)) % 7 == 0, (truth + 1 + np.arange(len(truth)) % 5) % 6, old)
    found = od.diagnose(truth, {"old": old, "new": new})
    assert (found.comparison["new"].call(), found.findings) == ("worse", ())


def test_two_models_with_several_labels():
    truth, proba = seeded(worlds.several_labels).values()
    old = (proba >= 0.5).astype(int)
    new = old.copy()
    new[::4, 1], new[1::9, 4] = 0, 1
    found = od.diagnose(truth, {"old": old, "new": new})
    assert set(kinds(found)) == {("class", (1,)), ("false_alarms", (4,))}
    finding, lost = only(found, "class"), (truth[:, 1] == 1) & (old[:, 1] > new[:, 1])
    assert finding.gain == pytest.approx(lost.sum() / np.sum((old == truth) & (new != truth)))
    assert finding.estimate == pytest.approx(found.comparison["new"]["recall", 1])
    assert numbers_of(finding) == where(lost)


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    site, truth = random.choice(["north", "south", "east", "west"], 3000), random.integers(4, size=3000)
    wrong = random.random(3000) < np.where(site == "east", 0.4, 0.05)
    pred = np.where(wrong, (truth + random.integers(1, 4, 3000)) % 4, truth)
    pred[(truth == 0) & (random.random(3000) < 0.15)] = 2
    return pd.DataFrame(
        {"y_true": truth, "y_pred": pred, "site": site, "same": 1, "age": random.integers(80, size=3000)}
    )


def test_segments_rank_among_the_other_findings_by_gain(frame):
    found = od.diagnose(data=frame)
    segment, confusion = found.findings
    assert (segment.kind, segment.subject, confusion.labels) == ("segment", "site = east", (0, 2))
    assert segment.gain.low < segment.gain == found.segments[0].excess_share > confusion.gain
    assert segment.rows() == found.segments[0].rows()
    assert f"{(frame.site == 'east').sum()} rows" in segment.text
    assert "Not searched: same " in str(found)


def test_the_order_of_the_rows_does_not_matter(frame):
    assert_same(od.diagnose(data=frame).to_dict(), od.diagnose(data=frame.sample(frac=1, random_state=0)).to_dict())


def test_it_says_what_it_could_have_seen_or_that_there_was_nothing_to_search(frame):
    found = od.diagnose(data=frame, features="age")
    text = " ".join(str(found).split())
    assert "No segment is really worse on accuracy" in text
    assert f"accuracy of {found.search.visible[0.2]:.3f} in 20% of the rows" in text
    assert "There are no other columns" in str(od.diagnose(frame.y_true, frame.y_pred))
    masks = frame[["y_true", "y_pred"]].to_numpy().T.reshape(2, 30, 10, 10)
    assert "Masks have no other columns" in str(od.diagnose(*masks))


def test_every_step_in_python_runs(frame):
    from matplotlib import pyplot

    truth, proba = seeded(worlds.several_labels).values()
    diagnoses = [
        od.diagnose(data=frame),
        od.diagnose(**seeded(worlds.distorted, shift=2, flipped=0.03)),
        od.diagnose(truth, proba=proba ** [1, 1, 8, 1, 1, 1], labels=["a", "b", "it's", "d", "e", "f"]),
        od.diagnose(**seeded(worlds.overused)),
    ]
    for found in diagnoses:
        for finding in found.findings:
            answer = eval(finding.next, {"found": found, "od": od})
            assert answer == finding.rows() if ".rows(" in finding.next else answer
    assert len({finding.kind for found in diagnoses for finding in found.findings}) == 7
    pyplot.close("all")


def test_it_saves_in_every_form(frame, tmp_path):
    found = od.diagnose(data=frame)
    for name in ("a.json", "a.md", "a.csv", "a.html", "a.png"):
        found.save(tmp_path / name)
    saved = json.loads((tmp_path / "a.json").read_text())
    assert saved == found.to_dict()
    assert saved["findings"][0]["gain"]["low"] == found.findings[0].gain.low
    assert saved["report"] == found.report.to_dict()
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "a.csv"), found.to_frame())
    assert found.to_frame("polars")["kind"].to_list() == ["segment", "confusion"]
    assert "Next: `found.findings[0].rows()`" in (tmp_path / "a.md").read_text()
    assert "Where site = east" in found._repr_html_()
    assert "<script" not in found._repr_html_()


def test_plots_draw_the_estimates_or_say_why_not(frame):
    from matplotlib.figure import Figure

    found = od.diagnose(data=frame)
    assert list(found.plot(ax=Figure().subplots()).lines[0].get_xdata()) == [x.gain for x in found.findings]
    assert list(found.plot("segments", Figure().subplots()).lines[0].get_xdata()) == [found.segments[0].estimate]
    for kind, message in (("findings", "no findings to draw"), ("segments", "No weak segment")):
        with pytest.raises(od.InputError, match=message):
            od.diagnose([0, 1], [0, 1]).plot(kind)


def test_a_pickle_keeps_the_findings_and_leaves_the_rows(frame):
    found = od.diagnose(data=frame)
    copy = pickle.loads(pickle.dumps(found))
    assert str(copy) == str(found)
    assert "No rows are listed" in copy.render("html")
    with pytest.raises(od.InputError, match="counts and no rows"):
        copy.findings[0].rows()


@pytest.mark.parametrize(
    "given",
    [
        {"y_true": [0], "y_pred": [0]},
        {"y_true": [0] * 50, "y_pred": [1] * 50},
        {"y_true": ["a"] * 50, "y_pred": ["a", None] * 25, "missing": "wrong"},
        {"y_true": [0, 1] * 25, "proba": [0.5] * 50},
        {"y_true": [0, 1] * 25, "logits": [np.inf, -np.inf] * 25, "cluster": [0] * 50},
        {"y_true": [[0], []] * 25, "y_pred": [[], []] * 25, "task": "multilabel"},
        {"y_true": [0, 1, 2] * 9, "y_pred": {"a": [0, 1, 2] * 9, "b": [0, 1, 2] * 9}},
    ],
)
def test_degenerate_rows_give_valid_output(given):
    found = od.diagnose(**given)
    for format in ("text", "markdown", "json", "csv", "html"):
        assert "nan" not in found.render(format).split("<script>")[0].split()
    assert all(0 <= x.gain <= 1 for x in found.findings)
