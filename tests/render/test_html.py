import json
import re
from html.parser import HTMLParser

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix

import offdiag as od
from offdiag.render.html import samples


def widgets(page, name):
    found = re.findall(rf'data-widget="{name}"><script type="application/json">(.*?)</script>', page)
    return [json.loads(text) for text in found]


def views(result):
    return widgets(result.render("html"), "matrix")[0]["views"]


def tags(page):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(page)
    return found


def binary(rows=300):
    random = np.random.default_rng(0)
    truth = (random.random(rows) < 0.3).astype(int)
    return truth, (1 / (1 + np.exp(1 - 2 * truth - random.normal(size=rows)))).round(2)


def written(estimate, like):
    digits = len(like.partition(".")[2])
    return [f"{estimate.value:z.{digits}f}", f"[{estimate.low:z.{digits}f}, {estimate.high:z.{digits}f}]"]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sample_weight": np.arange(300) % 7 + 0.5},
        {"counts": np.arange(300) % 3},
        {"cluster": np.arange(300) // 10},
        {"prevalence": {0: 0.99, 1: 0.01}},
        {"costs": {"fp": 1, "fn": 5}, "interval": "classic", "level": 0.8},
        {"positive": 0, "metrics": ["f2", "kappa"]},
    ],
    ids=lambda options: "-".join(options) or "plain",
)
def test_each_stop_equals_a_report_at_that_threshold(options):
    truth, score = binary()
    score = 1 - score if "positive" in options else score
    data = widgets(od.evaluate(truth, proba=score.astype(np.float32), **options).render("html"), "matrix")[0]
    stops = data["views"][0]["stops"]
    assert (stops["cuts"][stops["start"]], stops["exact"]) == ("0.5", True)
    for at in range(10, 90, 13):
        there = od.evaluate(truth, proba=score.astype(np.float32), threshold=float(stops["cuts"][at]), **options)
        matrix = there.confusion.to_numpy()[np.ix_(stops["sides"], stops["sides"])]
        assert stops["matrices"][at] == pytest.approx(matrix.ravel(), rel=1e-12)
        for name, figure in zip(data["metrics"], stops["figures"][at], strict=True):
            assert figure[:2] == written(there[name], figure[0])


@pytest.mark.parametrize(
    ("kind", "scale", "options"),
    [("proba", 1e-4, {}), ("proba", 1, {"bins": 50}), ("scores", 1e6, {}), ("logits", -3, {"threshold": -1})],
)
def test_stops_follow_the_scores_and_are_exact(kind, scale, options):
    truth, score = binary()
    score = (score * 0.9 + np.random.default_rng(1).random(len(score)) / 10) * scale
    stops = views(od.evaluate(truth, **{kind: score}, **options))[0]["stops"]
    assert len({tuple(matrix) for matrix in stops["matrices"]}) > 10
    for cut, matrix in zip(stops["cuts"], stops["matrices"], strict=True):
        assert matrix == confusion_matrix(truth, score >= float(cut), labels=[0, 1]).ravel().tolist()


def test_given_predictions_are_not_passed_off_as_a_threshold():
    truth, score = binary()
    view = views(od.evaluate(truth, score >= 0.3, proba=score))[0]
    assert (view["stops"]["cuts"][view["stops"]["start"]], view["stops"]["exact"]) == ("0.3", False)


def test_each_label_has_its_own_stops():
    random = np.random.default_rng(2)
    truth, proba = random.random((80, 3)) < 0.4, random.random((80, 3))
    report = od.evaluate(truth, proba=proba, threshold={0: 0.2, 1: 0.333, 2: 0.9})
    for label, (view, cut) in enumerate(zip(views(report), ["0.2", "0.333", "0.9"], strict=True)):
        stops = view["stops"]
        assert stops["cuts"][stops["start"]] == cut
        assert stops["figures"][stops["start"]] == view["figures"]
        expected = confusion_matrix(truth[:, label], proba[:, label] >= float(stops["cuts"][50]))
        assert stops["matrices"][50] == expected.ravel().tolist()


ODD_INPUTS = {
    "one row": ([1], [1], {}),
    "no positive row": ([0, 0, 0], None, {"proba": [0.1, 0.7, 0.2]}),
    "no negative row": (["y", "y"], None, {"proba": [0.9, 0.9], "positive": "y"}),
    "no positive named": (["a", "b"], None, {"proba": [[0.9, 0.1], [0.6, 0.4]]}),
    "positive in no row": ([0, 0], [0, 0], {}),
    "one score": ([0, 1], None, {"scores": [3, 3]}),
    "endless logits": ([0, 1], None, {"logits": [-np.inf, np.inf]}),
    "endless threshold": ([0, 1], None, {"proba": [0.2, 0.4], "threshold": np.inf}),
    "no intervals": ([0, 1, 1], None, {"proba": [0.2, 0.4, 0.8], "interval": None, "by": list("aab")}),
    "missing predictions": ([0, 1, 1], [0, None, 1], {"proba": [0.2, 0.4, 0.8], "missing": "wrong"}),
    "ignored prediction": ([0, 1, 9], [9, 1, 1], {"proba": [0.2, 0.4, 0.8], "ignore": 9}),
    "confidence": ([0, 1, 1], [0, 0, 1], {"confidence": [0.6, 0.7, 0.8]}),
    "ranked classes": ([0, 1, 2], None, {"scores": np.eye(3)}),
    "ranked labels": ([[0, 1], [1, 1], [0, 0]], None, {"scores": [[1, 2], [3, 4], [0, 1]], "by": list("aab")}),
    "a class with no scores": ([0, 1], None, {"proba": {0: [0.9, 0.2], 1: [0.1, 0.8]}, "task": "multiclass"}),
    "class metrics only": ([0, 1, 2], [0, 1, 1], {"metrics": ["recall"], "by": list("aab")}),
    "binned classes": ([0, 1, 2], None, {"proba": np.eye(3), "bins": 10}),
}


@pytest.mark.parametrize("name", ODD_INPUTS)
def test_odd_inputs_still_give_a_page(name):
    truth, pred, options = ODD_INPUTS[name]
    report = od.evaluate(truth, pred, **options)
    page = report.render("html")
    unmarked, marks = re.subn(r' <mark class="bad">worst\??</mark>', "", page)
    assert marks == page.count("Its worst ") <= 1
    assert all(f'<th scope="row">{label}</th>' in unmarked for label in report.names)
    assert all("why" not in data["rows"] or "only rank" in data["rows"]["why"] for data in widgets(page, "matrix"))


def test_sections_come_in_order():
    truth, score = binary()
    verdict = od.check(od.evaluate(truth, proba=score, by=np.arange(300) % 2), "accuracy > 0.99")
    page = verdict.render("html")
    assert re.findall("<h2>(.*?)</h2>", page) == ["Confusion matrix", "Classes", "Curves", "Slices", "Gaps"]
    assert page.index('<div class="banner bad"><p>FAIL') < page.index("<h2>")


def test_only_the_id_and_the_shown_columns_enter_the_page(tmp_path):
    path = tmp_path / "predictions.csv"
    path.write_text(
        "key,label,pred,text,ward,secret\nk-1,a,b,shown-1,ward-1,hidden-1\nk-2,b,b,shown-2,ward-2,hidden-2\n"
    )
    columns = {"data": path, "id": "key", "cluster": "ward"}
    page = od.evaluate("label", "pred", show="text", **columns).render("html")
    rows = widgets(page, "matrix")[0]["rows"]
    assert (rows["columns"], rows["lists"]["0,1"]) == (["id", "text"], [["k-1", "shown-1"]])
    assert not re.search(r"(hidden|ward)-\d", page)
    assert "shown-1" not in od.evaluate("label", "pred", **columns).render("html")


def test_a_shown_column_may_have_any_name():
    show = {"predicted_name": ["p"], "id": ["i"], "true": ["t"]}
    rows = widgets(od.evaluate(["a"], ["b"], show=show).render("html"), "matrix")[0]["rows"]
    assert rows["columns"] == ["row", "predicted_name", "id", "input_true"]
    assert rows["lists"] == {"0,1": [["0", "p", "i", "t"]]}


def test_a_page_without_rows_says_why():
    tally = od.Tally()
    tally.update([0, 1], [1, 1])
    assert "counts and no rows" in widgets(tally.report().render("html"), "matrix")[0]["rows"]["why"]


def test_a_comparison_carries_the_rows_that_changed():
    result = od.compare([0, 1, 1], {"old": [0, 0, 1], "new": [1, 1, 1]}, names=["cat", "dog"])
    (changes,) = widgets(result.render("html"), "changes")
    assert changes["rows"]["broken"]["columns"] == ["row", "true", "baseline", "predicted"]
    assert changes["rows"]["broken"]["lists"]["broken"] == [["0", "cat", "cat", "dog"]]
    assert changes["rows"]["fixed"]["lists"]["fixed"] == [["1", "dog", "cat", "dog"]]


def test_size_is_bounded_with_many_classes_and_long_texts():
    random = np.random.default_rng(3)
    truth = random.integers(50_000, size=200_000)
    report = od.evaluate(truth, truth ^ (random.random(len(truth)) < 0.3), show={"text": ["x" * 5000] * len(truth)})
    page = report.render("html")
    (data,) = widgets(page, "matrix")
    assert len(page) < 4_000_000
    assert f"The 1,000 most confused of {len(report.labels):,}" in data["remark"]
    assert max(len(rows[0][1]) for rows in data["rows"]["lists"].values()) == samples.TEXT_WIDTH


def test_a_dense_matrix_is_drawn_in_part_and_what_is_drawn_is_exact():
    random = np.random.default_rng(4)
    truth, pred = random.integers(600, size=(2, 300_000))
    tally = od.Tally()
    tally.update(truth, pred)
    (view,) = views(tally.report())
    labels, drawn = list(map(int, view["names"])), np.zeros((view["real"],) * 2, int)
    for row, column, count in view["cells"]:
        drawn[row, column] = count
    assert 100 < len(labels) < 600
    assert (drawn == confusion_matrix(truth, pred, labels=labels)).all()
    assert view["totals"][0] == np.bincount(truth)[labels].tolist()


def test_the_imagenet_page_is_small_and_holds_every_mistake(data):
    page = od.evaluate(data=data / "imagenet" / "resnet34.csv").render("html")
    lists = widgets(page, "matrix")[0]["rows"]["lists"]
    assert len(page.encode()) < 5_000_000
    assert sum(len(rows) for key, rows in lists.items() if len(set(key.split(","))) == 2) == 50_000 - 37_556


def test_the_notebook_form_has_no_script_and_keeps_labels_as_text():
    label = "<script>alert(1)</script>"
    report = od.evaluate([label, "b"], [label, label])
    comparison = od.compare([label, "b"], {"<img src=x>": [label, label], "new": [label, "b"]})
    for result in (report, comparison, od.check(report, "recall[*] > 0.9")):
        fragment = result._repr_html_()
        assert "table" in dict(tags(fragment))
        assert not dict(tags(fragment)).keys() & {"script", "img", "html", "body"}
    assert "&lt;script&gt;alert(1)" in report._repr_html_()


def test_any_other_result_gets_a_plain_page_with_its_plot():
    evaluator = od.Evaluator(metrics=["accuracy"])
    for epoch, pred in enumerate([[0, 0, 0], [0, 1, 1]]):
        evaluator.evaluate([0, 1, 1], pred, epoch=epoch)
    found = dict(tags(evaluator.history.render("html")))
    assert "table" in found
    assert found["img"]["src"].startswith("data:image/svg+xml;base64,")


def test_all_classes_lifts_the_limits_on_tables():
    labels = [f"name{at}x" for at in range(2100)]
    report = od.evaluate(labels, labels, by=[f"part{at % 350}x" for at in range(2100)], interval=None)
    for everything in (False, True):
        page = report.render("html", all_classes=everything)
        assert ("name2099x" in page, "part349x" in page) == (everything, everything)
