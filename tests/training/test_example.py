import subprocess
import sys
from pathlib import Path

import pytest

import offdiag as od

EXAMPLE = Path(__file__).parents[2] / "examples" / "training_loop.py"


def test_the_training_loop_learns_and_writes_its_files(tmp_path):
    pytest.importorskip("torch")
    subprocess.run([sys.executable, "-W", "error", EXAMPLE, tmp_path / "out"], check=True)
    written = {path.name for path in (tmp_path / "out").iterdir()}
    assert written == {"history.jsonl", "history.png", "learning_curve.png", "report.html"}
    assert od.read_history(tmp_path / "out" / "history.jsonl").best().estimate.low > 0.9
