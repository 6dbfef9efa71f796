"""The page in headless Chromium. Every test also fails on any request, pop-up or console message."""

import shutil

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, recall_score

import offdiag as od

playwright = pytest.importorskip("playwright.sync_api")

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
]
MARKUP = [
    "<script>alert(1)</script>",
    "</script><img src=x onerror=alert(2)>",
    '"><svg onload=alert(3)>',
    "<!--<script>",
    "{{ 7 * 7 }} ${x} &amp;",
    "__proto__",
]


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=path, args=QUIET)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser, tmp_path):
    pages, trouble = [], []

    def open_page(result, **settings):
        path = tmp_path / f"{len(pages)}.html"
        result.save(path)
        page = browser.new_page(**settings)
        pages.append(page)
        page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(str(error)))
        page.goto(path.as_uri())
        return page

    open_page.trouble = trouble
    yield open_page
    for page in pages:
        page.close()
    assert trouble == []


def texts(within, selector):
    return within.locator(selector).all_text_contents()


def cell(page, description):
    return page.get_by_role("button", name=description)


def matrix(page):
    return texts(page, ".matrix td button")


def listed(page):
    return [texts(row, "td") for row in page.locator("dialog tbody tr").all()]


def animals():
    truth = ["cat"] * 4 + ["dog"] * 12 + ["eel"] * 2
    pred = ["cat", "dog", "dog", "dog"] + ["dog"] * 11 + ["cat"] + ["cat", "dog"]
    confidence = [0.5, 0.6, 0.9, 0.7] + [0.8] * 14
    return od.evaluate(truth, pred, confidence=confidence, show={"photo": [f"{row}.jpg" for row in range(18)]})


def scored(rows=400):
    random = np.random.default_rng(0)
    truth = (random.random(rows) < 0.3).astype(int)
    return truth, (1 / (1 + np.exp(1 - 2 * truth - random.normal(size=rows)))).round(2)


def many_classes():
    truth = np.repeat(np.arange(200), 10)
    pred = np.where(np.arange(2000) % 10 < truth % 5, (truth + 100) % 200, truth)
    pred[truth == 7] = 150
    return od.evaluate(truth, pred)


def test_classes_sort_by_number_with_undefined_last_and_can_be_searched(visit):
    table = visit(animals()).locator('[data-noun="classes"]')
    for column, expected in [
        ("rows", ["eel", "cat", "dog"]),
        ("rows", ["dog", "cat", "eel"]),
        ("precision", ["cat", "dog", "eel"]),
        ("precision", ["dog", "cat", "eel"]),
        ("class", ["cat", "dog", "eel"]),
    ]:
        table.get_by_role("button", name=column).click()
        assert texts(table, "tbody th .link") == expected
    table.get_by_role("searchbox").fill("DO")
    assert texts(table, "tbody th .link") == ["dog"]


def test_the_matrix_switches_between_counts_and_shares(visit):
    page = visit(animals())
    assert matrix(page) == ["1", "3", "0", "1", "11", "0", "1", "1", "0"]
    for mode, first_row in [
        ("Share of true class", ["25.0%", "75.0%", "0%"]),
        ("Share of predicted", ["33.3%", "20.0%", "-"]),
        ("Share of all", ["5.6%", "16.7%", "0%"]),
    ]:
        page.get_by_role("button", name=mode).click()
        assert matrix(page)[:3] == first_row


def test_a_cell_lists_its_rows_most_confident_first(visit):
    page = visit(animals())
    cell(page, "True cat, predicted dog").click()
    assert texts(page, "dialog th") == ["row", "confidence", "photo"]
    assert listed(page) == [["2", "0.900", "2.jpg"], ["3", "0.700", "3.jpg"], ["1", "0.600", "1.jpg"]]


def test_the_matrix_works_by_keyboard_alone(visit):
    page = visit(animals())
    # The conclusion's class names come first, then the four modes of the matrix.
    for key in ["Tab"] * (page.locator(".banner .link").count() + 5) + ["ArrowDown", "Enter"]:
        page.keyboard.press(key)
    assert listed(page) == [["15", "0.800", "15.jpg"]]
    for key in ["Escape", "ArrowDown", "ArrowRight", "Enter"]:
        page.keyboard.press(key)
    assert texts(page, "dialog[open] h3") == ["True eel, predicted dog"]


def test_dragging_the_threshold_changes_the_matrix_and_the_metrics(visit):
    truth, score = scored()
    page = visit(od.evaluate(truth, proba=score))
    start, slider, chart = matrix(page), page.get_by_role("slider"), page.locator(".dial > svg")

    def checked_threshold():
        cut = float(page.locator("output").inner_text().rpartition(" ")[2])
        assert matrix(page) == list(map(str, confusion_matrix(truth, score >= cut).ravel()))
        recall = od.evaluate(truth, proba=score, threshold=cut)["recall"]
        shown = page.locator("aside tr", has_text="recall").locator("td").inner_text().strip()
        assert shown == f"{recall_score(truth, score >= cut):.3f} [{recall.low:.3f}, {recall.high:.3f}]"
        return cut

    assert checked_threshold() == 0.5
    slider.press("ArrowRight")
    assert checked_threshold() == 0.51
    for control, share, (low, high) in [(slider, 0.25, (0.15, 0.35)), (chart, 0.75, (0.65, 0.85))]:
        control.hover()
        box = control.bounding_box()
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] * share, box["y"] + box["height"] / 2, steps=3)
        page.mouse.up()
        assert low < (moved := checked_threshold()) < high
    cell(page, "True 1, predicted 0").click()
    assert sorted(int(row[0]) for row in listed(page)) == np.flatnonzero(truth & (score < moved)).tolist()
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Reset").click()
    assert matrix(page) == start
    cell(page, "True 1, predicted 0").click()
    assert listed(page)[0][0] == str(np.where(truth, score, 2).argmin())


def test_a_large_matrix_can_be_explored(visit):
    page = visit(many_classes())
    assert cell(page, "True 7, predicted 150").inner_text() == "10"
    page.get_by_label("Go to a class").select_option(label="43")
    assert texts(page, "dialog h3") == ["Class 43"]
    page.get_by_role("button", name="Close").click()
    playwright.expect(page.locator("dialog")).to_have_count(0)
    cell(page, "True 43, predicted 143").click()
    assert listed(page) == [["430"], ["431"], ["432"]]
    page.keyboard.press("Escape")
    overview = page.locator(".overview")
    overview.click(position={"x": 2, "y": 2})
    first = texts(page, ".matrix tbody th")
    overview.click(position={"x": overview.bounding_box()["width"] - 5, "y": 2})
    assert texts(page, ".matrix tbody th") == first
    assert set(first).isdisjoint(texts(page, ".matrix thead [scope]"))
    table = page.locator('[data-noun="classes"]')
    assert texts(table, "tbody th .link")[0] == "7"
    table.get_by_role("button", name="Show all 200").click()
    assert len(texts(table, "tbody th")) == 200


def test_each_label_has_a_matrix_and_rows(visit):
    page = visit(od.evaluate([{"a"}, {"a", "b"}, {"b"}, set()], [{"a"}, {"a"}, {"b"}, {"a"}]))
    assert matrix(page) == ["1", "1", "0", "2"]
    page.get_by_role("combobox").select_option(label="b")
    assert matrix(page) == ["2", "0", "1", "1"]
    cell(page, "b missed").click()
    assert listed(page) == [["1", "a, b", "a"]]


def test_a_comparison_opens_the_rows_that_broke_and_each_model(visit):
    page = visit(od.compare(list("aabbb"), {"old": list("aaaab"), "new": list("babbb")}))
    page.get_by_role("button", name="1 row", exact=True).click()
    assert listed(page) == [["0", "a", "a", "b"]]
    page.keyboard.press("Escape")
    page.locator("summary", has_text="new").click()
    assert texts(page, "details[open] .matrix td button") == ["1", "1", "0", "3"]


def test_markup_in_any_input_stays_text(visit):
    truth, shifted = MARKUP * 2, MARKUP + MARKUP[1:] + MARKUP[:1]
    columns = {"by": {MARKUP[1]: truth}, "show": {MARKUP[0]: truth}, "id": [f"{x}{at}" for at, x in enumerate(truth)]}
    report = od.evaluate(truth, shifted, proba=np.full((12, 6), 1 / 6), labels=MARKUP, **columns)
    comparison = od.compare(truth, {MARKUP[1]: truth, MARKUP[2]: shifted}, **columns)
    labels = od.evaluate([set(MARKUP), set()], proba=np.full((2, 6), 0.7))
    pages = [visit(result) for result in (report, comparison, labels, od.check(report, "recall[*] > 0.99"))]
    assert texts(pages[0], '[data-noun="classes"] tbody th .link') == MARKUP
    assert texts(pages[0], ".key tbody th") == MARKUP
    pages[0].locator(".matrix tbody tr").nth(1).locator("button").nth(2).click()
    assert texts(pages[0], "dialog h3") == [f"True {MARKUP[1]}, predicted {MARKUP[2]}"]
    assert listed(pages[0]) == [[f"{MARKUP[1]}7", "0.167", MARKUP[1]]]
    pages[1].get_by_role("button", name="6 rows").click()
    assert sorted(texts(pages[2], "option")) == sorted(MARKUP)
    for page in pages:
        assert page.locator("img, [onload], [onerror]").count() == 0
        assert page.locator("script:not([type])").count() == 1


def test_control_characters_are_spelt_out(visit):
    labels = ["a\x00b", "c\u202ed", "e\ud800f"]
    page = visit(od.evaluate(labels, labels))
    assert texts(page, ".matrix tbody th") == [r"a\x00b", r"c\u202ed", r"e\ud800f"]


def test_the_policy_stops_a_request_and_any_other_script(visit, tmp_path):
    page = visit(animals())
    (tmp_path / "dot.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    attempt = """() => new Promise(done => {
        document.body.append(Object.assign(document.createElement("script"), {text: "window.ran = true"}));
        const settle = (event) => done([event.type, window.ran ?? false]);
        Object.assign(new Image(), {onload: settle, onerror: settle, src: "dot.svg"});
    })"""
    assert page.evaluate(attempt) == ["error", False]
    page.wait_for_timeout(100)
    assert any("Content Security Policy" in message for message in visit.trouble)
    visit.trouble.clear()


def test_counts_stay_exact_past_the_reach_of_a_float(visit):
    page = visit(od.evaluate([0, 1], [0, 1], counts=[2**53 + 1, 1]))
    assert matrix(page)[0] == "9,007,199,254,740,993"


def test_every_kind_of_page_fits_a_phone(visit):
    truth, score = scored()
    names = ["a class with a long name " * 8, "x" * 200]
    report = od.evaluate(truth, proba=score, names=names, by=np.arange(400) % 3)
    comparison = od.compare(truth, proba={names[0]: score, names[1]: score**2})
    ranked, choice = od.evaluate(truth, scores=score, interval=None), od.choose_threshold(truth, proba=score)
    for result in (report, comparison, many_classes(), od.check(report, "recall[*] > 0.99"), ranked, choice):
        page = visit(result, viewport={"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_dark_mode_is_dark_and_prints_light(visit):
    page = visit(animals(), color_scheme="dark")
    brightness = "getComputedStyle(document.body).backgroundColor.match(/\\d+/g).reduce((a, b) => +a + +b) / 3"
    assert page.evaluate(brightness) < 40
    page.emulate_media(media="print")
    assert page.evaluate(brightness) == 255
    assert page.locator(".matrix").is_visible()
    assert not page.get_by_role("searchbox").is_visible()


@pytest.mark.parametrize("width", [1200, 390])
def test_a_finding_opens_its_rows(visit, width):
    row = np.arange(1200)
    site, truth = np.array(MARKUP[:4])[row % 4], np.array(MARKUP[3:])[row % 3]
    pred = np.where((row % 4 == 1) & (row % 5 < 3), np.array(MARKUP[3:])[(row + 1 + row // 60 % 2) % 3], truth)
    found = od.diagnose(truth, pred, features={MARKUP[0]: site}, show={"photo": [f"{at}.jpg" for at in row]})
    page = visit(found, viewport={"width": width, "height": 800})
    assert texts(page, ".findings li p:first-child") == [finding.text for finding in found.findings]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.get_by_role("button", name="Show the rows of 1.").click()
    assert texts(page, "dialog th") == ["row", "true", "predicted", "photo", MARKUP[0]]
    assert listed(page) == [list(map(str, each.values())) for each in found.findings[0].rows(limit=200)]
    assert {cells[-1] for cells in listed(page)} == {MARKUP[1]}
    page.keyboard.press("Escape")
    playwright.expect(page.locator("dialog")).to_have_count(0)
