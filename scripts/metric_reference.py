"""Writes the table in docs/metrics.md from the registry."""

import re
from pathlib import Path

from offdiag.metrics import Metric, catalogue
from offdiag.tally.tasks import OneLabel

PAGE = Path(__file__).parents[1] / "docs" / "metrics.md"
NEEDS = {"labels": "predictions", "ranking": "scores", "rank": "a score for each class"}
NEEDS["top_labels"] = "a score for each label; only multilabel"


def row(metric: Metric) -> str:
    needs = NEEDS.get(metric.needs, "probabilities") + (f", `{metric.option}`" if metric.option else "")
    cells = [
        f"`{metric.name}`",
        " ".join(f"`{alias}`" for alias in metric.aliases),
        metric.meaning,
        f"{metric.low:g} to {metric.high:g}".replace("inf", "∞"),
        ("higher" if metric.higher_is_better else "lower") if metric.has_direction else "neither",
        needs + ("; not multilabel" if metric.suits is OneLabel else ""),
        " ".join(f"`_{average}`" for average in metric.averages),
    ]
    return f"| {' | '.join(cells)} |"


def updated(page: str) -> str:
    header = "| Name | Also | Meaning | Range | Better | Needs | Averages |\n|---|---|---|---|---|---|---|\n"
    table = header + "".join(row(metric) + "\n" for metric in catalogue())
    return re.sub(r"(?<=<!-- make docs -->\n)(\|.*\n)*", lambda _: table, page)


if __name__ == "__main__":
    PAGE.write_text(updated(PAGE.read_text("utf-8")), "utf-8")
