"""Every total that the real tools give, from the stored logs and from fresh ones."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import offdiag as od
from tests.read.logs.stored import EXAMPLES, LOGS, document, samples

TOOLS = Path(sys.prefix, "log-tools", "bin", "python")
WITHOUT_CLASSES = {"quiz_either", "gaps", "sums"}


def check_lm_eval(folder, scratch):
    [totals] = (folder / "lm_eval" / "weak").glob("results_*.json")
    checked = 0
    for task, results in json.loads(totals.read_text())["results"].items():
        # Apart from the totals, so that the reader cannot lean on them.
        path = shutil.copy(samples(task, folder=folder), scratch)
        for key in (key for key in results if "," in key and "stderr" not in key):
            metric, filter = key.split(",")
            ours = {"mcc": "mcc", "brier_score": "brier"}.get(metric, "accuracy")
            report = od.evaluate(data=path, log_filter=filter, log_score=metric if ours == "accuracy" else None)
            assert report[ours].value == pytest.approx(results[key]), (task, key)
            assert ("Right or wrong" in str(report)) == (task in WITHOUT_CLASSES), (task, key)
            checked += 1
    assert checked == 15


def check_inspect(folder):
    checked = 0
    for path in sorted((folder / "inspect").iterdir()):
        for at, result in enumerate(document(path).get("results", {}).get("scores", [])):
            if result["name"] == "words":
                continue
            name = result["scorer"] + (f".{result['name']}" if result["name"] != result["scorer"] else "")
            name += f"/{result['reducer']}" if "reducer" in result else ""
            expected = next(iter(result["metrics"].values()))["value"]
            report = od.evaluate(data=path, log_score=name if at else None)
            assert report["accuracy"].value == pytest.approx(expected), (path.name, name)
            checked += 1
    assert checked == 16


def test_the_stored_logs_of_lm_eval(tmp_path):
    check_lm_eval(LOGS, tmp_path)


def test_the_stored_logs_of_inspect():
    check_inspect(LOGS)


@pytest.mark.skipif(not TOOLS.exists(), reason="run `make log-tools`")
def test_logs_fresh_from_the_real_tools(tmp_path):
    for tool in ("lm_eval", "inspect"):
        command = [TOOLS, "-B", EXAMPLES / "make_logs" / f"run_{tool}.py", tmp_path / tool]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-3000:]
    check_lm_eval(tmp_path, tmp_path)
    check_inspect(tmp_path)
