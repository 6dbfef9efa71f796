"""`offdiag metrics`."""

from __future__ import annotations

import json
import math
from textwrap import fill
from typing import Annotated, Any

import typer

from offdiag.cli.terminal import emit
from offdiag.errors import InputError, quoted
from offdiag.metrics import Metric, catalogue
from offdiag.render.blocks import Grid
from offdiag.render.markdown import to_markdown
from offdiag.render.spreadsheet import to_csv


def metrics(
    format: Annotated[str, typer.Option(metavar="FORMAT", help="text, json, markdown or csv.")] = "text",
) -> None:
    """List each metric's name, meaning, range and direction."""
    rows = list(map(_facts, catalogue()))
    lines = list(map(_as_text, rows))
    columns = ["name", "range", "better", "needs", "averages", "meaning", "aliases"]
    if format == "json":
        emit(json.dumps(rows, indent=2))
    elif format == "csv":
        emit(to_csv([{name: line[name] for name in columns} for line in lines]))
    elif format == "markdown":
        cells = [[line[name] for name in columns] for line in lines]
        emit(to_markdown([Grid(None, columns, cells, range(len(columns)))]))
    elif format == "text":
        emit("\n".join([*map(_entry, lines), "", "An average may also come first: macro_f1, micro_f1, weighted_f1."]))
    else:
        raise InputError(f"--format is {quoted(format)}. It must be text, json, markdown or csv.")


def _facts(metric: Metric) -> dict[str, Any]:
    return {
        "name": metric.name,
        "meaning": metric.meaning,
        "low": metric.low if math.isfinite(metric.low) else None,
        "high": metric.high if math.isfinite(metric.high) else None,
        "better": ("higher" if metric.higher_is_better else "lower") if metric.has_direction else "neither",
        "needs": metric.option or ("labels" if metric.needs == "labels" else "scores"),
        "averages": list(metric.averages),
        "aliases": list(metric.aliases),
    }


def _as_text(facts: dict[str, Any]) -> dict[str, Any]:
    averages = " ".join(f"_{how}" for how in facts["averages"])
    return facts | {"range": _range(facts), "averages": averages, "aliases": ", ".join(facts["aliases"])}


def _range(facts: dict[str, Any]) -> str:
    if facts["low"] is None:
        return "any number"
    return f"{facts['low']:g} or more" if facts["high"] is None else f"{facts['low']:g} to {facts['high']:g}"


def _entry(line: dict[str, Any]) -> str:
    needs = "" if line["needs"] == "labels" else f"; needs {line['needs']}"
    averages = f" For each class, or with {line['averages']}." if line["averages"] else ""
    aliases = f" Also called {line['aliases']}." if line["aliases"] else ""
    meaning = fill(line["meaning"] + aliases + averages, 100, initial_indent=" " * 20, subsequent_indent=" " * 20)
    better = "neither way" if line["better"] == "neither" else line["better"]
    return f"{line['name']:<19} {line['range']}, {better} is better{needs}\n{meaning}"
