"""With long names, nothing on the page overlaps or is lost: at three widths and on A4, in Chromium and Firefox."""

import re
import shutil
import subprocess
import unicodedata

import numpy as np
import pytest

import offdiag as od
from tests.e2e import firefox
from tests.e2e.test_browser import QUIET, playwright

WIDTHS = [390, 768, 1280]
SNAKE = [f"customer_request_about_the_{x}_of_an_order_placed_by_telephone" for x in "abcdefghijkl"]
CHINESE = [f"关于订单配送的客户咨询{x}类问题以及后续处理意见" for x in "甲乙丙丁戊"]
MODELS = [f"predictions_of_the_large_model_{x}_on_the_held_out_validation_rows" for x in ("seed1", "seed2")]

OVERLAPS = """() => {
  for (const folded of document.querySelectorAll("details")) folded.open = true;
  const page = document.documentElement;
  const faults = page.scrollWidth > page.clientWidth ? ["the page scrolls sideways"] : [];
  for (const box of document.querySelectorAll("th, td, .tiles > div")) {
    const range = document.createRange();
    range.selectNodeContents(box);
    const [inner, outer] = [range.getBoundingClientRect(), box.getBoundingClientRect()];
    const beyond = [outer.left - inner.left, inner.right - outer.right];
    beyond.push(outer.top - inner.top, inner.bottom - outer.bottom);
    if (inner.width && Math.max(...beyond) > 3) faults.push(`spills: ${box.textContent}`);
  }
  for (const name of document.querySelectorAll(".scroll tbody tr:first-child th")) {
    const room = name.closest(".scroll").clientWidth - name.offsetWidth;
    if (getComputedStyle(name).position === "sticky" && room < 120) faults.push(`covers: ${name.textContent}`);
  }
  return faults;
}"""
# Walks along a row and back, and gives how far each focused cell lies clear of the row's name.
CLEARANCES = """() => {
  document.querySelector('.matrix td [tabindex="0"]').focus();
  return [...Array(11).fill("ArrowRight"), ...Array(11).fill("ArrowLeft")].map((key) => {
    document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    const cell = document.activeElement;
    return cell.getBoundingClientRect().left - cell.closest("tr").cells[0].getBoundingClientRect().right;
  });
}"""
# For each column's heading, how far its second letter lies below its first.
DESCENTS = """() => [...document.querySelectorAll('.matrix th[scope="col"]')].map((heading) => {
  const text = document.createTreeWalker(heading, NodeFilter.SHOW_TEXT).nextNode();
  const top = (at) => {
    const range = document.createRange();
    range.setStart(text, at);
    range.setEnd(text, at + 1);
    return range.getBoundingClientRect().top;
  };
  return top(1) - top(0);
})"""


class Chromium:
    def __init__(self, page):
        self.page, self.evaluate = page, page.evaluate

    def show(self, path, width=1280):
        self.page.set_viewport_size({"width": width, "height": 700})
        self.page.goto(path.as_uri())

    def pdf(self):
        return self.page.pdf(format="A4", margin=dict.fromkeys(["top", "right", "bottom", "left"], "1cm"))


def installed(program):
    return shutil.which(program) or pytest.skip(f"{program} is not on PATH")


@pytest.fixture(scope="module", params=["chromium", "firefox-esr"])
def browser(request, tmp_path_factory):
    program = installed(request.param)
    if request.param == "chromium":
        with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=program, args=QUIET) as own:
            yield Chromium(own.new_page())
    else:
        with firefox.running(program, tmp_path_factory.mktemp("profile")) as own:
            yield own


def guessed(names, seed):
    truth, random = np.repeat(names, 120), np.random.default_rng(seed)
    return truth, np.where(random.random(len(truth)) < 0.7, truth, random.choice(names, len(truth)))


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    truth = guessed(SNAKE, 0)[0]
    results = {
        "snake": od.evaluate(*guessed(SNAKE, 0)),
        "chinese": od.evaluate(*guessed(CHINESE, 0)),
        "thirty": od.evaluate(*guessed([f"{SNAKE[0]}_{at}" for at in range(30)], 0)),
        "forty": od.evaluate(*guessed([f"kind{at}x" for at in range(40)], 0)),
        "comparison": od.compare(truth, {name: guessed(SNAKE, seed)[1] for seed, name in enumerate(MODELS)}),
    }
    folder = tmp_path_factory.mktemp("pages")
    for name, result in results.items():
        result.save(folder / f"{name}.html")
    return {name: folder / f"{name}.html" for name in results}


def printed(browser, path):
    """The text of each sheet, in the order in which it was drawn. What falls off the paper is not in it."""
    browser.show(path)
    path.with_suffix(f".{type(browser).__name__}.pdf").write_bytes(pdf := browser.pdf())
    text = subprocess.run([installed("pdftotext"), "-raw", "-", "-"], input=pdf, capture_output=True, check=True).stdout
    return unicodedata.normalize("NFKC", text.decode()).split("\f")


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("name", ["snake", "chinese", "comparison"])
def test_nothing_overlaps_or_overflows(browser, pages, name, width):
    browser.show(pages[name], width)
    assert browser.evaluate(OVERLAPS) == []


def test_the_focused_cell_stays_clear_of_the_row_names(browser, pages):
    browser.show(pages["snake"], 390)
    assert min(browser.evaluate(CLEARANCES)) >= 0


def test_chinese_headings_read_downwards(browser, pages):
    browser.show(pages["chinese"], 1280)
    assert [descent > 0 for descent in browser.evaluate(DESCENTS)] == [True] * len(CHINESE)


def test_classes_that_differ_in_the_middle_are_told_apart(browser, pages):
    browser.show(pages["snake"], 390)
    headings = browser.evaluate("""() => [...document.querySelectorAll(".matrix th[scope]")].map(x => x.innerText)""")
    assert headings == SNAKE * 2


def test_paper_keeps_every_column_of_the_matrix(browser, pages):
    counts = od.evaluate(*guessed(SNAKE, 0)).confusion.to_numpy()
    text = re.sub(r"\s", "", "".join(printed(browser, pages["snake"])))
    assert [row for row in counts if "".join(str(x or "·") for x in row) not in text] == []


def test_paper_heads_the_table_on_every_sheet(browser, pages):
    interval = r"\[\d\.\d+, \d\.\d+\]"
    sheets = [text for text in printed(browser, pages["thirty"])[1:] if re.search(rf"120\s+\d\.\d+\s+{interval}", text)]
    assert len(sheets) > 1
    assert all(re.search(r"rows\s+precision\s+recall\s+f1", text, re.IGNORECASE) for text in sheets)


def test_paper_tells_the_models_apart(browser, pages):
    text = re.sub(r"\s", "", "".join(printed(browser, pages["comparison"])))
    assert re.search(r"difference[^[]*seed1[^[]*seed2", text)


def test_paper_holds_the_folded_sections_and_the_screen_gets_them_back_folded(browser, pages):
    text = re.sub(r"\s", "", "".join(printed(browser, pages["comparison"])))
    for seed in range(len(MODELS)):
        counts = od.evaluate(*guessed(SNAKE, seed)).confusion.to_numpy()
        assert [row for row in counts if "".join(str(x or "·") for x in row) not in text] == []
    assert browser.evaluate("""() => document.querySelectorAll("details[open]").length""") == 0


def test_paper_holds_every_line_of_a_folded_table(browser, pages):
    text = "".join(printed(browser, pages["forty"]))
    assert len(set(re.findall(r"(kind\d+x)[^\d]*120\s", text))) == 40


def test_class_names_in_the_conclusion_open_their_views(browser, pages):
    browser.show(pages["chinese"], 390)
    name, title = browser.evaluate("""() => {
      const name = document.querySelector(".banner .link");
      name.click();
      return [name.textContent, document.querySelector("dialog[open] h3").textContent];
    }""")
    assert title == f"Class {name}"
