"""What a page is called, and what it says of its file."""

import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

import offdiag as od
from offdiag.render.metric_names import heading, meaning


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "private_folder" / "week.csv"
    path.parent.mkdir()
    path.write_text("truth;pred\n" + "a;a\nb;a\nb;b\n" * 30)
    os.utime(path, (0, 86_400 + 3_660))
    return path


def test_a_page_is_named_after_its_file(file):
    page = od.evaluate(data=file).render("html")
    assert "<h1>week.csv</h1>" in page
    assert "from week.csv, last changed on 1970-01-02 at 01:01 UTC." in page
    assert "private_folder" not in page


@pytest.mark.parametrize("call", [od.evaluate, od.diagnose, od.compare])
def test_a_title_stays_text(call):
    said = {"old": [0, 0, 1], "new": [0, 1, 1]} if call is od.compare else [0, 0, 1]
    result = call([0, 1, 1], said, title="<b>Run *7*")
    assert "<h1>&lt;b&gt;Run *7*</h1>" in result.render("html")
    assert result.render("markdown").startswith("**&lt;b>Run \\*7\\***\n")
    assert str(result).startswith("<b>Run *7*\n")
    assert json.loads(result.render("json"))["title"] == "<b>Run *7*"


def test_a_title_survives_pickling_and_rolling_up():
    report = od.evaluate(list("abc"), list("abb"), title="Run 7")
    assert str(pickle.loads(pickle.dumps(report))).startswith("Run 7\n")
    assert str(report.rollup({"a": "x", "b": "y", "c": "y"})).startswith("Run 7\n")


@pytest.mark.parametrize("title", [7, " "])
def test_a_title_must_be_text(title):
    with pytest.raises(od.InputError, match="It must be some text"):
        od.evaluate([0, 1], [0, 1], title=title)


@pytest.mark.parametrize("command", ["report", "diagnose"])
def test_the_command_takes_a_title_and_leaves_out_folders(command, file):
    arguments = [command, str(file), "--title", "Run 7", "--format", "html"]
    page = subprocess.check_output([sys.executable, "-m", "offdiag", *arguments], encoding="utf-8")
    assert "<h1>Run 7</h1>" in page
    assert "from week.csv" in page
    assert "private_folder" not in page


def test_metrics_have_readable_names():
    assert list(map(heading, ["f1_macro", "roc_auc", "top5_accuracy"])) == ["Macro F1", "ROC AUC", "Top-5 accuracy"]
    assert meaning("f1_macro") == "The harmonic mean of precision and recall. Here, the plain mean over classes."


def test_the_reason_for_listing_no_rows_names_no_folder(tmp_path):
    path = tmp_path / "run.csv"
    path.write_text("truth,pred\na,a\na,b\nb,b\n")
    report = od.evaluate(data=path)
    path.unlink()
    report.save(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "run.csv changed after it was counted" in page
    assert tmp_path.name not in page


def test_a_metric_is_explained_as_its_task_computes_it():
    sets = od.evaluate([[1, 0, 1], [0, 1, 1]], proba=[[0.5] * 3] * 2)
    assert sets["brier"] == 0.25
    assert "summed over classes" not in sets.render("html")
    masks = np.arange(24).reshape(2, 3, 4) % 2
    assert "over the classes" not in od.evaluate(masks, masks, task="binary").render("html")
    assert "over the classes" in od.evaluate(masks, masks, task="multiclass").render("html")
    assert "Of the predicted spans" in od.evaluate([["B-PER"]], [["B-PER"]], task="spans").render("html")
