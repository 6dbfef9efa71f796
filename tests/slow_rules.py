"""Which tests are marked `slow`. `make test-slow` runs those, and `make test` runs all the others."""

import inspect
import re
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

TESTS = Path(__file__).parent

# `make test` does not even import these, since PyTorch alone takes seconds to load.
FILES = [
    # A browser, or other processes.
    "e2e/*browser*",
    "e2e/test_command_process.py",
    "e2e/test_examples.py",
    "e2e/test_layout.py",
    "e2e/test_old_pytest.py",
    # PyTorch.
    "read/device/test_*.py",
    "training/test_example.py",
    "training/test_lightning.py",
    "training/test_ranks.py",
    "training/test_trainer.py",
    # Simulations.
    "*_coverage.py",
    "*_simulated.py",
    # Large or random files.
    "read/files/test_fuzz.py",
    "read/files/test_limits.py",
    # Every plot in every format.
    "render/test_plots_output.py",
    # Many routes, files or refits, at several seconds a file.
    "api/test_answers.py",
    "diagnosis/test_findings_command.py",
    "diagnosis/test_segments.py",
    "e2e/test_calibrate_command.py",
    "e2e/test_combinations.py",
    "e2e/test_rollup_command.py",
    "e2e/test_shared_rows.py",
    "e2e/test_suspects_command.py",
    "metrics/test_grades.py",
    "read/test_*_routes.py",
    "read/files/test_matrices.py",
    "read/files/test_text.py",
    "read/logs/test_odd_answers.py",
    "read/logs/test_pairs_and_commands.py",
    "read/test_advice.py",
    "read/test_engines.py",
    "read/test_honest_models.py",
    "read/test_layouts.py",
    "read/test_release.py",
    "read/test_row_order.py",
    "results/test_judges.py",
    "results/test_model_ranking.py",
    "results/test_suspects.py",
    "results/test_unpaired.py",
    "sklearn/test_labels.py",
]
TESTS_BY_NAME = ["docs/test_pages.py::test_examples", "*::test_fuzzed_*"]
FIXTURES = {"browser", "dask_client", "data", "load_remotely", "pytester", "spark"}
PARAMETER = re.compile(r"dask|spark|torch")
# Other processes, heavy libraries, and numbers of rows such as 100_000.
SOURCE = re.compile(r"subprocess|sys\.executable|playwright|dask|spark|torch|\d{3}_000")


def is_slow_file(path):
    return path.is_relative_to(TESTS) and any(fnmatch(path.relative_to(TESTS).as_posix(), glob) for glob in FILES)


def is_slow(item):
    name = f"{item.path.relative_to(TESTS).as_posix()}::{item.originalname}"
    return (
        is_slow_file(item.path)
        or any(fnmatch(name, glob) for glob in TESTS_BY_NAME)
        or not FIXTURES.isdisjoint(item.fixturenames)
        or bool(PARAMETER.search(item.name))
        or _does_slow_work(inspect.unwrap(item.function))
    )


@cache
def _does_slow_work(function):
    source = inspect.getsource(function)
    used = [function.__globals__.get(word) for word in set(re.findall(r"\w+", source))]
    return bool(SOURCE.search(source)) or any(map(_is_simulation, used))


def _is_simulation(value):
    module = inspect.getmodule(value) if inspect.ismodule(value) or callable(value) else None
    return module is not None and module.__name__.startswith("benchmarks.")
