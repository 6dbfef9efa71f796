"""The command under a list of rows gives exactly that list, and every class name leads to its view."""

import csv
import io
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import offdiag as od
from offdiag.cli import run
from tests.e2e.test_browser import MARKUP, browser, cell, texts, visit  # noqa: F401
from tests.e2e.test_browser_cells import first_column, top

# ruff: noqa: F811
NAMES = np.array(["cat", "it's a $dog", "-eel"])
CELL = "True it's a $dog, predicted -eel"


@pytest.fixture
def folder(tmp_path):
    random, folder = np.random.default_rng(0), tmp_path / "private folder"
    truth = random.integers(3, size=300)
    old, new, third = (NAMES[np.where(random.random(300) < 0.5, truth, random.integers(3, size=300))] for _ in "abc")
    table = pd.DataFrame({"key": np.arange(300) + 1000, "gold": NAMES[truth], "old": old, "new": new, "third": third})
    table["site"] = np.where(np.arange(300) % 7, np.arange(300) % 30, np.nan)
    for name in ("a", "b"):
        (folder / name).mkdir(parents=True)
    table.to_csv(folder / "my wide.csv", sep=";", index=False)
    table.to_parquet(folder / "wide.parquet")
    table[["key", "gold"]].to_csv(folder / "gold.csv", index=False)
    for name, path in [("old", "a/run.csv"), ("new", "b/run.csv"), ("third", "third.csv"), ("old", "old.csv")]:
        said = table[["key", name]].rename(columns={name: "pred"})
        said.sample(frac=1, random_state=len(path)).to_csv(folder / path, index=False)
    (folder / "labels.txt").write_text("\n".join(NAMES[::-1]))
    hits = random.random((300, 2)) < 0.4
    scores = (0.3 * hits + 0.7 * random.random((300, 2))).round(3)
    pd.DataFrame({"y": hits[:, 0] * 1, "p": scores[:, 0]}).to_csv(folder / "scores.csv", index=False)
    np.save(folder / "scores.npy", scores)
    np.save(folder / "hits.npy", hits * 1)
    return folder


class Written:
    """Stands for a result, where the command writes the page."""

    def __init__(self, line, folder):
        self.words = [word.replace("@", f"{folder}/") for word in shlex.split(line)]

    def save(self, path):
        assert run([*self.words, "-o", str(path)]) in (0, 1)
        assert "private folder" not in Path(path).read_text(encoding="utf-8")


@pytest.fixture
def gives_the_listed_rows(folder, monkeypatch, capsys):
    def check(page):
        while (more := top(page).get_by_role("button", name="Show more")).is_visible():
            more.click()
        [command], key = texts(top(page), "code"), texts(top(page), "thead th")[0]
        monkeypatch.chdir(folder)
        capsys.readouterr()
        assert run(shlex.split(command)[1:]) == 0, capsys.readouterr().err
        given = [int(row[key]) for row in csv.DictReader(io.StringIO(capsys.readouterr().out))]
        assert len(given) > 5
        assert sorted(given) == sorted(first_column(page))
        page.keyboard.press("Escape")
        return sorted(given)

    return check


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("report '@my wide.csv' --truth gold --pred new --separator ';' --labels @labels.txt --level 0.9", CELL),
        ("report @wide.parquet --truth gold --pred old --cluster third --id key", CELL),
        ("report @wide.parquet --truth gold --pred old --by site --missing drop", CELL),
        ("check @third.csv --truth-file @gold.csv --truth gold --id key --require accuracy>0", CELL),
        ("report @scores.csv --truth y --proba p --threshold 0.37", "True 0, predicted 1"),
        ("threshold @scores.csv --truth y --proba p --goal f1", "True 0, predicted 1"),
        ("report @scores.npy --truth-file @hits.npy --threshold 0.6,0.2", "0 missed"),
        ("threshold @scores.npy --truth-file @hits.npy --goal f1", "0 falsely predicted"),
    ],
)
def test_the_command_under_a_cell_gives_its_rows(visit, folder, gives_the_listed_rows, line, name):
    page = visit(Written(line, folder))
    cell(page, name).first.click()
    gives_the_listed_rows(page)


@pytest.mark.parametrize(
    "line",
    [
        "compare @a/run.csv @b/run.csv --truth-file @gold.csv --truth gold --id key",
        "compare @a/run.csv @b/run.csv @third.csv --truth-file @gold.csv --truth gold --id key",
        "compare @wide.parquet --truth gold --pred old --pred new --pred third",
        "check @third.csv --baseline @old.csv --truth-file @gold.csv --truth gold --id key --require accuracy>0",
    ],
)
def test_the_commands_of_a_comparison_give_its_rows(visit, folder, gives_the_listed_rows, line):
    page = visit(Written(line, folder))
    changes = page.locator('[data-widget="changes"] .link').all()
    assert len(changes) >= 2
    for button in changes:
        button.click()
        gives_the_listed_rows(page)
    for model in page.locator("details").all():
        model.locator("summary").click()
        cell(model, CELL).first.click()
        gives_the_listed_rows(page)


def muddled(names, rows=1500):
    """The second class is often taken for the first."""
    random, names = np.random.default_rng(1), np.array(names)
    truth = np.arange(rows) % len(names)
    pred = np.where(random.random(rows) < 0.05, random.integers(len(names), size=rows), truth)
    return names[truth], names[np.where((truth == 1) & (random.random(rows) < 0.8), 0, pred)]


@pytest.mark.parametrize("flags", ["--pred new", "--pred old --pred new"])
def test_a_finding_lists_all_its_rows_and_leads_to_its_classes(visit, folder, gives_the_listed_rows, flags):
    truth, pred = muddled([*NAMES, "fox"])
    confused = (truth == NAMES[1]) & (pred == "cat")
    old = np.where(confused, truth, pred)
    pd.DataFrame({"gold": truth, "old": old, "new": pred}).to_csv(folder / "d.csv", index=False)
    (folder / "labels.txt").write_text("\n".join([*NAMES, "fox"]))
    page = visit(Written(f"diagnose @d.csv --truth gold {flags} --labels @labels.txt", folder))
    page.get_by_role("button", name="Show the rows of 1.").click()
    assert top(page).get_by_label("Search these rows").is_visible()
    assert f"All {confused.sum()} rows" in top(page).inner_text()
    gives_the_listed_rows(page)
    assert texts(page, ".findings li:first-child p .link") == [NAMES[1], "cat"]
    page.locator(".findings p .link").first.click()
    top(page).locator("section p .link").first.click()
    assert gives_the_listed_rows(page) == np.flatnonzero((truth == NAMES[1]) & (pred != truth)).tolist()


def test_the_python_calls_give_the_listed_rows(visit):
    truth, pred = muddled(NAMES, 300)
    results = {"result": od.compare(truth, {"old": truth, 'the "new"': pred}), "found": od.diagnose(truth, pred)}

    def check(page):
        [call] = texts(top(page), "code")
        assert [row["row"] for row in eval(call, results)] == first_column(page)
        page.keyboard.press("Escape")

    page = visit(results["result"])
    page.locator('[data-widget="changes"] .link').click()
    check(page)
    page.locator("summary").last.click()
    cell(page, "True it's a $dog, predicted cat").first.click()
    check(page)
    page = visit(results["found"])
    page.get_by_role("button", name="Show the rows of 1.").click()
    check(page)


@pytest.mark.parametrize("names", [MARKUP, range(6)], ids=["markup", "numbers"])
def test_the_opening_sentences_lead_to_their_classes(visit, names):
    report = od.evaluate(*muddled(names))
    page = visit(report)
    assert re.sub(r"\s", "", str(report)).startswith(re.sub(r"\s", "", texts(page, ".banner p")[0]))
    assert texts(page, ".banner .link") == [str(names[at]) for at in (1, 1, 0)]
    page.locator(".banner .link").last.click()
    assert texts(page, "dialog h3") == [f"Class {names[0]}"]


def test_a_class_that_is_not_drawn_has_its_whole_view(visit):
    random = np.random.default_rng(2)
    truth = np.repeat(np.arange(1500), 8)
    pred = np.where(random.random(len(truth)) < 0.3, random.integers(1500, size=len(truth)), truth)
    page = visit(od.evaluate(truth, pred))
    drawn = set(texts(page.get_by_label("Go to a class"), "option"))
    label = next(x for x in truth[truth != pred].tolist() if str(x) not in drawn)
    page.get_by_role("button", name="Show all").click()
    assert page.locator('[data-noun="classes"] tbody .link').count() == 1500
    page.get_by_label("Search classes").fill(str(label))
    page.locator('[data-noun="classes"] tbody .link').first.click()
    assert f"recall is {(pred[truth == label] == label).mean():.1%}" in top(page).inner_text()
    taken_for = texts(top(page).locator("section").first, "tbody th .link")
    assert set(map(int, taken_for)) == set(pred[truth == label]) - {label}
    top(page).locator("section p .link").first.click()
    assert sorted(first_column(page)) == np.flatnonzero((truth == label) & (pred != label)).tolist()


def test_a_label_with_no_matrix_on_the_page_has_its_view(visit):
    truth, pred = np.random.default_rng(3).random((2, 60, 120)) < 0.3
    page = visit(od.evaluate(truth, pred))
    label = min(set(range(120)) - set(map(int, texts(page.get_by_role("combobox"), "option"))))
    page.get_by_label("Search labels").fill(str(label))
    page.locator('[data-noun="labels"] tbody .link').first.click()
    top(page).locator(".link").nth(1).click()
    assert first_column(page) == np.flatnonzero(truth[:, label] & ~pred[:, label]).tolist()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--fixed newer", "There is no model 'newer'"),
        ("--broken old", "'old' is the baseline"),
        ("--fixed new --of new", "--of does not go with --fixed"),
        ("--of new --suspects", "--suspects does not go with --of"),
    ],
)
def test_a_model_that_cannot_be_listed_is_an_error(folder, capsys, flags, message):
    assert run(["rows", str(folder / "wide.parquet"), *f"--truth gold --pred old --pred new {flags}".split()]) == 2
    assert message in capsys.readouterr().err


def test_a_finding_leads_to_a_class_whose_long_name_it_cuts(visit):
    names = [f"{'a' * 50}_{middle}_{'z' * 50}" for middle in ("cat", "dog", "eel", "fox")]
    page = visit(od.diagnose(*muddled(names)))
    page.locator(".findings p .link").first.click()
    assert texts(page, "dialog h3") == [f"Class {names[1]}"]


def test_a_file_named_like_a_place_does_not_stand_for_another_model(visit, folder, gives_the_listed_rows):
    # Without its folder, the second file gives its model another name.
    (folder / "a" / "b").mkdir()
    (folder / "b" / "run.csv").rename(folder / "a" / "b" / "run.csv")
    (folder / "third.csv").rename(folder / "2.csv")
    line = "compare @a/run.csv @a/b/run.csv @2.csv --truth-file @gold.csv --truth gold --id key"
    page = visit(Written(line, folder))
    (folder / "a" / "run.csv").rename(folder / "run.csv")
    (folder / "a" / "b" / "run.csv").rename(folder / "b" / "run.csv")
    changes = page.locator('[data-widget="changes"] .link').all()
    assert len(changes) == 4
    for button in changes:
        button.click()
        gives_the_listed_rows(page)
