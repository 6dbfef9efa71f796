"""The measures and tables of benchmarks/coverage."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from benchmarks import pages
from benchmarks.coverage import width
from benchmarks.coverage.__main__ import OWN_TABLES, TABLES
from benchmarks.coverage.figures import Figure, figure


@pytest.mark.parametrize(("level", "z"), [(0.95, 1.96), (0.8, 1.2816)])
def test_an_exact_interval_has_its_level_and_a_width_of_one(level, z):
    values = np.random.default_rng(0).normal(size=20_000)
    found = figure(np.column_stack([values, values - z, values + z]), 0, level)
    assert (found.coverage / 100, found.width) == pytest.approx((level, 1), abs=0.02)


def test_an_estimate_that_never_varies_has_no_width():
    assert str(figure([(1, 0.9, 1)] * 10, 0.99)) == "100.0 (-)"


def test_a_table_replaces_only_what_is_between_its_markers(tmp_path, monkeypatch):
    path = tmp_path / "page.md"
    monkeypatch.setitem(pages.PAGES, "coverage", path)
    path.write_text("a\n<!-- make coverage: x -->\nold\n<!-- end -->\nb\n<!-- make coverage: y -->\n")
    pages.write("coverage", "x", "new")
    assert path.read_text() == "a\n<!-- make coverage: x -->\n\nnew\n\n<!-- end -->\nb\n<!-- make coverage: y -->\n"
    with pytest.raises(ValueError, match="needs the line"):
        pages.write("coverage", "y", "new")


def test_the_page_has_a_place_for_every_table():
    places = re.findall(r"<!-- make coverage: (.+) -->[^<]*<!-- end -->", pages.PAGES["coverage"].read_text("utf-8"))
    assert sorted(places) == sorted([*TABLES, *OWN_TABLES, "paired masks", "slices", "thresholds"])


@pytest.mark.parametrize(("found", "misses"), [(Figure(95, 1.1), 0), (Figure(95, 1.3), 3), (Figure(92, 1.1), 6)])
def test_the_width_table_misses_when_too_wide_or_too_seldom_right(found, misses):
    assert len(width.width_table(10, [found] * len(width.CASES)).misses) == misses


def test_the_width_table_is_skipped_without_its_data(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(width, "DATA", tmp_path / "absent")
    with ThreadPoolExecutor(1) as pool:
        assert width.tables(pool, 10) == []
    assert "skipped" in capsys.readouterr().err
