"""Text, Markdown, CSV and JUnit: they line up, fit a screen, and keep users' text as text."""

import csv
import io
import re
import unicodedata
from xml.etree import ElementTree

import numpy as np
import pytest
from markdown_it import MarkdownIt

import offdiag as od
from tests.samples import single_label

HOSTILE = ["\x1b[31mred", "a|b\nc", "<img src=x>", "=cmd()", "[x](y)", "*b* _i_ `c`", "@team #1", "\u202eabc"]


def results():
    report = od.evaluate(HOSTILE, HOSTILE[::-1], by=HOSTILE)
    comparison = od.compare(HOSTILE, {HOSTILE[0]: HOSTILE[::-1], HOSTILE[2]: HOSTILE, HOSTILE[4]: HOSTILE})
    choice = od.choose_threshold(HOSTILE[:2], proba=[0.9, 0.1], positive=HOSTILE[0])
    return [report, comparison, od.check(report, "recall[*] > 0.99", f"recall[{HOSTILE[0]}] > 0.5"), choice]


@pytest.mark.parametrize("result", results(), ids=lambda result: type(result).__name__)
def test_users_text_stays_text(result):
    for form in ("text", "markdown", "csv", "json"):
        assert all(line.isprintable() for line in result.render(form).split("\n"))
    tokens = MarkdownIt("commonmark").enable("table").parse(result.render("markdown"))
    assert {child.type for token in tokens for child in token.children or ()} <= {"text", "strong_open", "strong_close"}
    assert "@team" not in result.render("markdown")
    assert not any(cell.startswith(("=", "@")) for row in csv.reader(io.StringIO(result.render("csv"))) for cell in row)


def test_markdown_shows_the_labels_as_they_are():
    html = MarkdownIt("commonmark").enable("table").render(results()[0].render("markdown"))
    for shown in ("a|b\\nc", "&lt;img src=x&gt;", "[x](y)", "*b* _i_ `c`"):
        assert f">{shown}</td>" in html


def test_junit():
    verdict = od.check(
        results()[0], "accuracy >= 0", "accuracy > 0.1", f"recall[{HOSTILE[0]}] > 0.99", allow_inconclusive=True
    )
    suite = ElementTree.fromstring(verdict.render("junit").encode())[0]
    assert [case[0].tag for case in suite] == ["system-out", "skipped", "failure"]
    assert (suite.get("tests"), suite.get("failures")) == ("3", "1")


def test_chinese_labels_line_up():
    labels = ["猫", "狗狗狗", "bird"]
    matrix = str(od.evaluate(labels * 5, labels * 5)).split("\n\n")[4].splitlines()
    assert len({sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line) for line in matrix}) == 1


@pytest.mark.parametrize("classes", [2, 12, 20, 21, 500])
def test_the_report_fits_a_screen(classes):
    rows = single_label(rows=classes * 40, classes=classes, skill=3)
    names = np.array([f"a rather long name for the class numbered {at}" for at in range(classes)])
    report = od.evaluate(names[rows.truth], names[rows.pred])
    lines = str(report).splitlines()
    assert len(lines) <= 45
    assert max(map(len, lines)) <= 110
    assert ("render(all_classes=True) lists all" in str(report)) == (classes > 20)
    assert all(name in report.render(all_classes=True) for name in names[:30])


def test_a_near_miss_is_not_rounded_to_perfect():
    text = str(od.from_confusion([[99_999, 1], [1, 99_999]], truth="rows"))
    assert not re.search(r"1\.0+ \[", text)


def test_save_picks_the_format(tmp_path):
    report = od.evaluate([0, 1], [0, 1])
    report.save(tmp_path / "report.MD")
    assert (tmp_path / "report.MD").read_text() == report.render("markdown") + "\n"
    with pytest.raises(od.InputError, match="names no format"):
        report.save(tmp_path / "report.docx")
