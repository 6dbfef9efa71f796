"""What is measured of an interval, and the tables that show it."""

import math
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Figure:
    # The percentage of intervals that hold the true value.
    coverage: float
    # Their mean width over the true spread of the estimate. It is infinite if the estimate hardly ever varies.
    width: float

    def __str__(self):
        return f"{self.coverage:.1f} ({self.width:.2f})" if math.isfinite(self.width) else f"{self.coverage:.1f} (-)"


@dataclass(frozen=True)
class Table:
    # The name of its place in docs/coverage.md.
    key: str
    title: str
    text: str
    misses: list[str] = field(default_factory=list)


def figure(intervals, truth, level=0.95):
    """From each run's value, low and high. The spread is the range of the middle `level` of the values."""
    value, low, high = np.array([own for own in intervals if not math.isnan(own[0])]).T
    spread = np.ptp(np.quantile(value, [(1 - level) / 2, (1 + level) / 2]))
    width = np.mean(high - low) / spread if spread > 1e-12 else math.inf
    return Figure(100 * np.mean((low <= truth) & (truth <= high)), width)


def figures(samples, truths, level=0.95):
    """Each metric's `Figure`, from results that map a metric to its estimate."""
    intervals = {metric: [] for metric in truths}
    for sample in samples:
        for metric, own in intervals.items():
            estimate = sample[metric]
            own.append((estimate.value, estimate.low, estimate.high))
    return {metric: figure(intervals[metric], truth, level) for metric, truth in truths.items()}


def markdown(header, rows, text_columns=1):
    rule = "|" + "---|" * text_columns + "--:|" * (len(header) - text_columns)
    first, *others = (f"| {' | '.join(cells)} |" for cells in (header, *rows))
    return "\n".join([first, rule, *others])


def grid(key, title, runs, worlds, columns, floor, order=None, one="class"):
    """A row for each metric and a column for each world. `columns` holds each world's `figures`."""
    columns, rows, misses = list(columns), [], []
    for metric in order or columns[0]:
        name = metric if isinstance(metric, str) else f"{metric[0]}, one {one}"
        rows.append([name, *(str(column.get(metric, "")) for column in columns)])
        for world, column in zip(worlds, columns, strict=True):
            if metric in column and column[metric].coverage < floor:
                misses.append(f"{name} on {world.name} holds in {column[metric].coverage:.1f}%, below {floor}%")
    return Table(key, title, markdown([f"{runs:,} runs", *(world.name for world in worlds)], rows), misses)
