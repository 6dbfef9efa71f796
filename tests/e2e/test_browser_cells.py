"""The page's dialogs, class views and sliders, in the browser."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import offdiag as od
from tests.e2e.test_browser import animals, browser, cell, playwright, scored, texts, visit  # noqa: F401

# ruff: noqa: F811
expect = playwright.expect


def top(page):
    return page.locator("dialog[open]").last


def first_column(page):
    return list(map(int, texts(top(page), "tbody td:first-child")))


def test_a_class_view_holds_every_mistake_of_an_imagenet_class(visit, data):
    path = data / "imagenet" / "resnet34.csv"
    frame, page = pd.read_csv(path), visit(od.evaluate(data=path))
    wrong = frame[frame.true_label != frame.pred_label]
    for label in (620, 648):
        page.get_by_label("Go to a class").select_option(label=str(label))
        view = page.locator("dialog").first
        for side, (own, other) in enumerate([("true_label", "pred_label"), ("pred_label", "true_label")]):
            section, expected = view.locator("section").nth(side), wrong[wrong[own] == label]
            shown = zip(texts(section, "tbody th"), texts(section, "td .link"), strict=True)
            assert {int(name): int(count) for name, count in shown} == expected[other].value_counts().to_dict()
            section.locator("p .link").click()
            assert sorted(first_column(page)) == list(expected.index)
            top(page).get_by_role("button", name="Close").click()
        view.get_by_role("button", name="Close").click()


def test_class_names_lead_to_the_view_and_back_closes_one_dialog_at_a_time(visit):
    page = visit(animals())
    page.locator('[data-noun="classes"]').get_by_role("button", name="eel").click()
    top(page).get_by_role("button", name="dog", exact=True).click()
    assert texts(page, "dialog h3") == ["Class eel", "Class dog"]
    page.go_back()
    expect(page.locator("dialog h3")).to_have_text(["Class eel"])
    page.go_back()
    expect(page.locator("dialog")).to_have_count(0)
    page.locator(".matrix tbody th").first.click()
    assert texts(page, "dialog h3") == ["Class cat"]


def test_a_long_list_is_searched_and_filtered_with_close_in_view(visit):
    truth = np.arange(900) % 3
    page = visit(od.compare(truth, {"old": truth, "new": (truth + 1) % 3}), viewport={"width": 390, "height": 700})
    page.get_by_role("button", name="900 rows").click()
    assert texts(page, "dialog code") == ["result['new'].rows('broken', limit=None)"]
    for _ in range(2):
        page.get_by_role("button", name="Show more").click()
    assert first_column(page) == list(range(900))
    page.locator("dialog tbody tr").last.scroll_into_view_if_needed()
    expect(page.get_by_role("button", name="Close")).to_be_in_viewport()
    page.get_by_label("Filter by true class").select_option(label="2 (300)")
    page.get_by_label("Search these rows").fill("89")
    assert first_column(page) == [row for row in range(900) if row % 3 == 2 and "89" in str(row)]
    page.get_by_role("button", name="Close").click()
    page.locator('[data-noun="classes"] tbody .link').first.click()
    expect(page.locator("dialog h3")).to_have_text(["Class 0, for new"])


@pytest.mark.parametrize("positive", ["ham", "spam"])
def test_either_class_can_be_positive_and_cells_list_their_rows_at_any_threshold(visit, positive):
    hit, score = scored()
    truth, proba = np.where(hit, "spam", "ham"), pd.DataFrame({"ham": (1 - score).round(2), "spam": score})
    page = visit(od.evaluate(truth, proba=proba))
    page.get_by_label("Positive class").select_option(label=positive)
    page.get_by_role("slider").fill("30")
    cut = float(page.locator("output").inner_text().rpartition(" ")[2])
    pred = np.where(proba[positive] >= cut, positive, "ham" if positive == "spam" else "spam")
    for true, predicted in [("ham", "spam"), ("spam", "ham"), ("spam", "spam")]:
        cell(page, f"True {true}, predicted {predicted}").click()
        assert sorted(first_column(page)) == np.flatnonzero((truth == true) & (pred == predicted)).tolist()
        page.keyboard.press("Escape")


def test_a_label_lists_its_rows_at_any_threshold(visit):
    random = np.random.default_rng(0)
    truth, logits = random.random((80, 3)) < 0.4, random.normal(size=(80, 3)).astype(np.float32)
    page = visit(od.evaluate(truth, logits=logits, labels=["c", "a", "b"]))
    page.get_by_role("combobox").select_option(label="a")
    page.get_by_role("slider").fill("20")
    cut = np.float32(page.locator("output").inner_text().rpartition(" ")[2])
    cell(page, "a missed").click()
    assert sorted(first_column(page)) == np.flatnonzero(truth[:, 1] & (logits[:, 1] < cut)).tolist()


def limits(page):
    found = re.findall(r"\[([\d.]+)%, ([\d.]+)%\]", top(page).inner_text())
    return np.array(found, float) / 100


ROWS = np.arange(400)


@pytest.mark.parametrize("options", [{}, {"cluster": ROWS // 8}, {"sample_weight": 1 + ROWS % 5}, {"level": 0.8}])
def test_the_shares_of_a_right_cell_have_the_intervals_of_recall_and_precision(visit, options):
    truth, score = scored()
    report = od.evaluate(truth, (score >= 0.5).astype(int), **options)
    page = visit(report)
    cell(page, "True 1, predicted 1").click()
    expected = [[report[name].low, report[name].high] for name in ("recall", "precision")]
    assert limits(page)[:2] == pytest.approx(np.array(expected), abs=6e-4)


def test_classic_shares_have_wilsons_intervals(visit):
    page = visit(od.evaluate([0] * 10 + [1] * 20, [0] * 7 + [1] * 23, interval="classic"))
    cell(page, "True 0, predicted 1").click()
    expected = [binomtest(3, rows).proportion_ci(method="wilson") for rows in (10, 23, 30)]
    assert limits(page) == pytest.approx(np.array(expected), abs=6e-4)


def test_a_column_has_one_number_of_digits_and_hides_no_near_miss(visit):
    truth = np.repeat([0, 1, 2], 4000)
    pred = truth.copy()
    pred[0], pred[4000:5000], pred[8000:9000] = 1, 2, 1
    shown = texts(visit(od.evaluate(truth, pred)), '[data-noun="classes"] tbody td:nth-of-type(3) b')
    assert shown == ["0.9998", "0.7500", "0.7500"]


@pytest.mark.parametrize("more", [0, 40])
def test_types_of_spans_have_views_and_kinds_of_error_have_none(visit, more):
    others = [[f"B-T{at}"] for at in range(more)]
    truth, pred = [["B-PER", "I-PER", "O"]] * 4, [["B-PER", "O", "B-PER"], *[["B-PER", "I-PER", "O"]] * 3]
    page = visit(od.evaluate(truth + others, pred + others, task="spans"))
    assert not {"(none)", "(boundary)"} & {*texts(page, "[data-opens]"), *texts(page, "option")}
    page.get_by_role("button", name="(none) → PER").click()
    said = top(page).inner_text()
    assert "1 span: 20.0%" in said
    assert "of the true class" not in said
    assert texts(top(page), ".links button") == ["About class PER"]
    top(page).get_by_role("button", name="Close").click()
    page.locator('[data-noun="types"]').get_by_role("button", name="PER", exact=True).click()
    assert re.search(r"recall is 75\.0% .* precision is 60\.0%", top(page).inner_text())


def test_a_table_of_labels_with_their_thresholds_fits_a_wide_screen(visit, data):
    folder = data / "ecg_multilabel"
    cuts = [0.124, 0.07, 0.05, 0.278, 0.390, 0.174]
    report = od.evaluate(data=folder / "model_1.npy", truth_file=folder / "gold_standard.csv", threshold=cuts)
    table = visit(report, viewport={"width": 1280, "height": 800}).locator('[data-noun="labels"] .scroll')
    assert table.evaluate("box => box.scrollWidth - box.clientWidth") <= 0
