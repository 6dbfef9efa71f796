"""`offdiag diagnose`, the commands that it prints, and what of the input reaches its outputs."""

import csv
import io
import json
import re
import shutil
import subprocess
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import offdiag as od
from benchmarks import findings as worlds
from offdiag.cli import run
from offdiag.read.routes import Rereader
from tests.samples import assert_same

ROWS = 2000


def table(sites=("north", "south", "east", "west"), classes=("cat", "dog", "eel", "fox")):
    """The third site is weak, and the first class is taken for the third. `old` has neither fault."""
    random = np.random.default_rng(0)
    site, truth = random.integers(4, size=(2, ROWS))
    old, new = (
        (truth + random.integers(1, 4, ROWS) * (random.random(ROWS) < np.where(site == 2, rate, 0.05))) % 4
        for rate in (0.05, 0.4)
    )
    new[(truth == 0) & (random.random(ROWS) < 0.2)] = 2
    labels = {name: np.array(classes)[codes] for name, codes in (("y_true", truth), ("y_pred", new), ("old", old))}
    others = {
        "ward": random.choice(["WARDA", "WARDB"], ROWS),
        "email": [f"SECRET{at}@example.org" for at in range(ROWS)],
    }
    return pd.DataFrame(labels | {"site": np.array(sites)[site]} | others)


@pytest.fixture
def offdiag(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame = table()
    frame.to_csv("both.csv", index=False)
    frame.drop(columns="old").to_csv("new.csv", index=False)
    frame[["y_true", "old"]].rename(columns={"old": "y_pred"}).to_csv("old.csv", index=False)
    truth, proba = worlds.distorted(np.random.default_rng(0), shift=2, flipped=0.03).values()
    scores = {"gold": truth, "p": proba, "said": (proba >= 0.5).astype(int), "who": np.arange(ROWS) // 2}
    pd.DataFrame(scores).to_csv("my scores.csv", index=False, sep=";")
    truth, proba = worlds.several_labels(np.random.default_rng(0)).values()
    columns = [f"{label}_{side}" for side in ("true", "proba") for label in "abcdef"]
    wide = pd.DataFrame(np.c_[truth, proba ** [1, 1, 8, 1, 1, 1]], columns=columns)
    wide.astype(dict.fromkeys(columns[:6], int)).to_csv("labels.csv", index=False)

    def offdiag(line, *more, status=0):
        outcome, said = run([*line.split(), *more]), capsys.readouterr()
        assert outcome == status, said.err
        return said.err if status else said.out

    return offdiag


def words_of(command):
    """As a real shell parts and unquotes them."""
    if not shutil.which("bash"):
        pytest.skip("there is no bash")
    return subprocess.check_output(["bash", "-c", f"printf '%s\\0' {command}"], text=True).split("\0")[:-1]


def records(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_the_command_gives_what_python_does(offdiag):
    for line, found in [
        ("new.csv", od.diagnose(data="new.csv")),
        ("new.csv --features site,ward --level 0.9", od.diagnose(data="new.csv", features=["site", "ward"], level=0.9)),
        ("new.csv --metrics recall --label dog", od.diagnose(data="new.csv", metrics="recall", label="dog")),
        ("new.csv --baseline old.csv", od.diagnose(data={"old": "old.csv", "new": "new.csv"})),
        ("both.csv --pred old --pred y_pred", od.diagnose(y_pred=["old", "y_pred"], data="both.csv")),
    ]:
        assert found.segments[0].text == "site = east"
        assert_same(json.loads(offdiag(f"diagnose {line} --format json")), found.to_dict(), ignoring=["next", "origin"])


@pytest.mark.parametrize(
    ("flags", "start"),
    [
        ("--proba p --proba q", "q "),
        ("--logits z --logits logit_1", "logit_1 "),
        ("--proba p0 --proba p1", "Overall"),
        ("--proba p0,p1", "Overall"),
        ("--logits logit_0 --logits logit_1", "Overall"),
    ],
)
def test_two_columns_of_scores_are_two_models_unless_they_are_the_classes(offdiag, flags, start):
    frame = pd.read_csv("my scores.csv", sep=";")
    frame = frame.assign(q=frame.p**2, p0=1 - frame.p, p1=frame.p)
    frame.assign(z=frame.p * 9 - 2, logit_0=0.5, logit_1=frame.p * 4 - 2).to_csv("two.csv", index=False)
    assert offdiag(f"diagnose two.csv --truth gold --features who {flags}").startswith(start)


SCORES = ["my scores.csv", "--truth", "gold", "--proba", "p", "--separator", ";"]


@pytest.mark.parametrize(
    ("words", "commands"),
    [
        (["new.csv", "--by", "ward", "--level", "0.9", "--header"], {"diagnose", "rows"}),
        (["new.csv", "--metrics", "recall", "--label", "dog", "--features", "site"], {"diagnose", "rows"}),
        (["new.csv", "--baseline", "old.csv"], {"diagnose"}),
        (["both.csv", "--pred", "old", "--pred", "y_pred"], {"diagnose"}),
        ([*SCORES, "--cluster", "who", "--names", "0=no,1=yes"], {"rows", "threshold", "calibrate"}),
        (
            [*SCORES, "--threshold", "0.4", "--costs", "fp=2,fn=1", "--metrics", "log_loss", "--features", "who"],
            {"rows", "threshold", "calibrate"},
        ),
        ([*SCORES, "--pred", "said", "--prevalence", "0=0.6,1=0.4"], {"rows", "threshold", "calibrate"}),
        ([*SCORES, "--bins", "2000"], {"rows", "report"}),
        (["labels.csv"], {"calibrate", "rows", "threshold"}),
        (["labels.csv", "--bins", "2000"], {"diagnose", "rows", "report"}),
    ],
)
def test_every_printed_command_runs(offdiag, words, commands):
    printed = re.findall(r"(?m)^ +Next: (.*)$", offdiag("diagnose", *words))
    assert {command.split()[1] for command in printed} == commands
    for rank, command in enumerate(printed, 1):
        program, *arguments = words_of(command)
        output = offdiag("", *arguments)
        assert program == "offdiag"
        assert len(output.splitlines()) > 3
        if arguments[0] == "rows" and "--suspects" not in arguments:
            assert output == offdiag("diagnose", *words, "--rows", str(rank))


def test_the_rows_of_one_finding(offdiag):
    frame = pd.read_csv("new.csv")
    mistakes = frame[(frame.site == "east") & (frame.y_true != frame.y_pred)]
    every = records(offdiag("diagnose new.csv --rows 1 --limit 0"))
    assert [int(row["row"]) for row in every] == list(mistakes.index)
    assert list(every[0]) == ["row", "true", "predicted", "site"]
    assert offdiag("diagnose new.csv --rows 1 --show ward -o rows.csv") == ""
    assert [row["ward"] for row in records(Path("rows.csv").read_text())] == list(mistakes.ward[:20])


def test_a_tally_and_a_matrix_give_the_findings_that_need_only_counts(offdiag):
    offdiag("tally new.csv -o new.tally")
    frame = pd.read_csv("new.csv")
    pd.crosstab(frame.y_true, frame.y_pred).to_csv("matrix.csv")
    expected = [x.text for x in od.diagnose(data="new.csv").findings if x.kind != "segment"]
    for source in ("new.tally", "matrix.csv --matrix rows"):
        findings = json.loads(offdiag(f"diagnose {source} --format json -o page.html"))["findings"]
        assert [(x["text"], x["next"]) for x in findings] == [(text, None) for text in expected] != []
        assert "holds no rows" in offdiag(f"diagnose {source}")
        assert "needs each row" in offdiag(f"diagnose {source} --features site", status=2)
        assert "no rows" in offdiag(f"diagnose {source} --rows 1", status=2)


@pytest.mark.parametrize("counting", [[], ["--threshold", "0.4"], ["--metrics", "log_loss"]])
def test_the_commands_for_a_tally_of_scores_run(offdiag, counting):
    offdiag("tally", *SCORES, *counting, "-o", "scores.tally")
    printed = re.findall(r"Next: (.*)", offdiag("diagnose scores.tally"))
    assert len(printed) == 2
    for command in printed:
        offdiag("", *words_of(command)[1:])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--rows 9", "the diagnosis has 2 findings"),
        ("--rows 1 --format json", "--rows writes CSV"),
        ("--rows 1 -o page.html", "--rows writes CSV"),
        ("--rows 1 --all", "--limit 0"),
        ("--limit 5", "Give --rows N too"),
        ("--show ward", "Give -o diagnosis.html"),
        ("--features sight", "Did you mean 'site'"),
        ("--label dog", "one number for all classes"),
        ("--baseline old.csv -o old.csv", "also an input"),
    ],
)
def test_no_flag_is_ignored(offdiag, flags, message):
    assert message in offdiag(f"diagnose new.csv {flags}", status=2)


def page_rows(html):
    found = re.findall(r'data-widget="finding"><script type="application/json">(.*?)</script>', html)
    return [json.loads(text)["sample"] for text in found]


@pytest.mark.parametrize("format", ["text", "markdown", "json", "csv", "html"])
def test_no_value_of_a_column_that_nobody_named_is_copied(offdiag, format):
    output = offdiag(f"diagnose new.csv --format {format}")
    assert "site = east" in output
    assert re.findall(r"(?i)SECRET|WARDA|WARDB|north|south", output) == []


@pytest.mark.parametrize("route", ["file", "arrays"])
@pytest.mark.parametrize("show", [[], ["ward"], ["site"]])
def test_a_page_lists_each_findings_own_rows_and_columns(offdiag, route, show):
    frame = pd.read_csv("new.csv")
    if route == "file":
        found = od.diagnose(data="new.csv", show=show or None)
    else:
        found = od.diagnose(frame.y_true, frame.y_pred, features=frame[["site"]], show=frame[show] if show else None)
    samples = page_rows(found.render("html"))
    assert [sample["columns"][3:] for sample in samples] == [list(dict.fromkeys([*show, "site"])), show]
    for sample, finding in zip(samples, found.findings, strict=True):
        assert sample["lists"]["all"] == [list(map(str, row.values())) for row in finding.rows(limit=None)]


def test_a_page_reads_the_input_once_for_all_findings_and_once_for_all_classes(offdiag, monkeypatch):
    found, readings, read = od.diagnose(data="new.csv"), [], Rereader.__call__
    monkeypatch.setattr(Rereader, "__call__", lambda self: readings.append(self) or read(self))
    assert len(page_rows(found.render("html"))) == 2
    assert len(readings) == 2


@pytest.mark.parametrize(
    "odd",
    ["<img src=x onerror=alert(1)>", "=SUM(A1)", "[a](b) *c* `d`", 'it\'s $(touch hit) "x"', "-x", "a\x1b[2Jb'\\"],
)
def test_a_users_text_stays_text(offdiag, odd):
    frame = table(("north", "south", odd, "west"), (odd, "dog", "eel", "fox")).drop(columns="old")
    frame.rename(columns={"site": f"{odd}1", "email": f"{odd}2"}).to_csv("odd.csv", index=False)
    text, markdown, html, sheet = (offdiag(f"diagnose odd.csv --format {x}") for x in ("text", "md", "html", "csv"))
    assert all(line.isprintable() for output in (text, markdown, sheet) for line in output.splitlines())
    assert "<img" not in html
    prose = re.sub(r"(?m)^ +Next: (`+).*\1$", "", markdown)
    assert re.findall(r"<img|(?<!\\)\]\(|(?<!\\)[`$]|\*c\*", prose) == []
    assert not any(cell.startswith(("=", "-")) for row in records(sheet) for cell in row.values())
    commands = [
        re.findall(r"Next: (.*)", text)[1],
        re.findall(r"(?m)Next: (`+) ?(.*?) ?\1$", markdown)[1][1],
        unescape(re.findall(r"<code>(.*?)</code>", html)[1]),
        records(sheet)[1]["next"],
    ]
    assert len(set(commands)) == 1
    assert words_of(commands[0])[3:] == ["--actual", odd, "--predicted", "eel"]
    assert len(records(offdiag("", *words_of(commands[0])[1:]))) == 20
    assert not Path("hit").exists()
