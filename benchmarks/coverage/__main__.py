"""Prints the coverage tables as Markdown. Exits 1 if a figure misses its floor or its target."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from benchmarks import pages
from benchmarks.coverage import class_sizes, gates, masks, spans, width
from benchmarks.coverage.figures import figures, grid
from benchmarks.coverage.worlds import World
from offdiag import InputError
from offdiag.kernels.threads import thread_count

RATIOS = ["precision", "recall", "f1", "f2", "specificity", "npv", "jaccard"]
LABELS = [
    "accuracy",
    "balanced_accuracy",
    "mcc",
    "kappa",
    "kappa_linear",
    "kappa_quadratic",
    "gmean",
    "hamming_loss",
    "cost",
]
LABELS += [f"{name}_macro" for name in RATIOS] + ["f1_micro", "precision_weighted", "f1_weighted", "f1_custom"]
LABELS += [(name, 1) for name in RATIOS]
SCORES = [("roc_auc", 1), "roc_auc_macro", "roc_auc_micro", "roc_auc_weighted", "roc_auc_ovo", ("average_precision", 1)]
SCORES += ["average_precision_macro", "log_loss", "brier", "ece", "top2_accuracy"]
MIXED = ["accuracy", "f1_macro", "f1_micro", "f1_samples", "mcc", "hamming_loss", ("recall", 1), ("precision", 1)]
MIXED += [("roc_auc", 1), "roc_auc_macro", "average_precision_macro", "log_loss", "ece"]

LABEL_WORLDS = [
    World("40 / 5", 40, 5, 0.4),
    World("200 / 2, uneven", 200, 2, 1.0, long_tail=True),
    World("200 / 3", 200, 3, 0.8),
    World("200 / 3, 99.5% right", 200, 3, 2.58),
    World("10,000 / 100, long tail", 10_000, 100, 0.8, long_tail=True),
    World("50,000 / 1,000, even", 50_000, 1000, 0.7, even=True),
]
SCORE_WORLDS = [
    World("50 / 2", 50, 2, 1.0, scored=True),
    World("300 / 2, ties", 300, 2, 1.0, scored=True, tied=True, long_tail=True),
    World("200 / 2, AUC 0.99", 200, 2, 2.4, scored=True),
    World("500 / 5, overconfident", 500, 5, 1.5, scored=True, sharpness=2, long_tail=True),
    World("2,000 / 20, ties", 2000, 20, 2.0, scored=True, tied=True),
    World("2,000 / 5, 200 bins", 2000, 5, 1.5, scored=True, options={"bins": 200}),
]
DESIGNS = [
    World("weights", 400, 4, 1.5, 1.7, scored=True, weighted=True),
    World("30 clusters of 20", 600, 4, 1.5, 1.7, scored=True, cluster_size=20),
    World("weights and clusters", 600, 2, 1.2, 1.4, scored=True, cluster_size=10, weighted=True),
    World("prevalence", 400, 4, 1.5, 1.7, scored=True, long_tail=True, options={"prevalence": "balanced"}),
    World("prevalence 1%", 400, 2, 2.4, 2.6, scored=True, options={"prevalence": {1: 0.01}}),
    World("multilabel", 300, 8, 2.0, 2.2, multilabel=True),
    World("plain", 200, 4, 1.5, 1.7, scored=True),
]
# Title, worlds, metrics, whether paired, options, and the floor in percent.
TABLES = {
    "labels": ("Label metrics, by rows / classes", LABEL_WORLDS, LABELS, False, {}, 93),
    "bootstrap": (
        "The same with the percentile bootstrap",
        LABEL_WORLDS[:5],
        LABELS,
        False,
        {"interval": "bootstrap"},
        0,
    ),
    "scores": ("Score metrics, by rows / classes", SCORE_WORLDS, SCORES, False, {}, 93),
    "designs": ("Weights, clusters, prevalence and multilabel", DESIGNS, MIXED, False, {}, 92),
    "paired": ("Differences between two models", DESIGNS, MIXED, True, {}, 92),
    "level80": ("At level 0.8", LABEL_WORLDS[:3], LABELS[:3] + LABELS[11:12], False, {"level": 0.8}, 77),
    "level99": ("At level 0.99", LABEL_WORLDS[:3], LABELS[:3] + LABELS[11:12], False, {"level": 0.99}, 98),
}
OWN_TABLES = {
    "sizes": class_sizes.tables,
    "gates": gates.tables,
    "spans": spans.tables,
    "masks": masks.tables,
    "width": width.tables,
}

# With 500 runs a figure's standard error is 1. The floor lies three of those below 94, which sound intervals reach.
QUICK_RUNS, QUICK_FLOOR = 500, 91
QUICK_METRICS = ["accuracy", "f1_macro", "mcc", ("recall", 1), ("roc_auc", 1), "log_loss"]
QUICK_TABLES = [
    ("One model", [LABEL_WORLDS[2], SCORE_WORLDS[1], DESIGNS[2]], QUICK_METRICS, False, {}, QUICK_FLOOR),
    ("Differences between two models", [DESIGNS[2]], ["accuracy", ("roc_auc", 1)], True, {}, QUICK_FLOOR),
]


def coverage(world, metrics, paired, options, runs):
    """For each metric that applies, its `Figure`."""

    def result(drawn, **more):
        return world.difference(drawn, **more)["new"] if paired else world.report(drawn, **more)

    population, truths = result(world.population(), interval=None, bins=None), {}
    probe = result(next(world.draws(1)), interval=None)
    for metric in metrics:
        try:
            probe[metric]
        except InputError:
            continue
        truths[metric] = population[metric].value
    samples = (result(drawn, **options) for drawn in world.draws(runs))
    return figures(samples, truths, options.get("level", 0.95))


def table(pool, key, runs, title, worlds, metrics, paired, options, floor):
    """Starts the work, and returns a function that waits for the `Table`."""
    columns = pool.map(partial(coverage, metrics=metrics, paired=paired, options=options, runs=runs), worlds)
    return partial(grid, key, title, runs, worlds, columns, floor, order=metrics)


def named_tables(pool, key, runs):
    if key in OWN_TABLES:
        return OWN_TABLES[key](pool, runs)
    return [table(pool, key, runs // 10 if key == "bootstrap" else runs, *TABLES[key])]


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.coverage", description=__doc__)
    names = [*TABLES, *OWN_TABLES]
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(names)}")
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--runs", type=int, default=2000)
    length.add_argument("--quick", action="store_true", help="two small tables instead, which CI runs")
    parser.add_argument("--write", action="store_true", help="also put the tables into docs/coverage.md")
    arguments = parser.parse_args()
    if arguments.quick and (arguments.tables or arguments.write):
        parser.error("--quick has its own tables, which are not in the docs")
    if unknown := [name for name in arguments.tables if name not in names]:
        parser.error(f"there is no table {unknown[0]!r}; choose from {', '.join(names)}")
    arguments.tables = arguments.tables or names
    return arguments


def main():
    arguments, misses = parse_arguments(), []
    pool = ProcessPoolExecutor(thread_count())
    try:
        # Every table is started before any is awaited, so that no core is idle between them.
        if arguments.quick:
            started = [table(pool, "quick", QUICK_RUNS, *design) for design in QUICK_TABLES]
        else:
            started = [each for key in arguments.tables for each in named_tables(pool, key, arguments.runs)]
        for wait in started:
            done = wait()
            print(f"### {done.title}\n\n{done.text}\n", flush=True)
            misses += [f"Missed in {done.title}: {miss}" for miss in done.misses]
            if arguments.write:
                pages.write("coverage", done.key, done.text)
    finally:
        pool.shutdown(cancel_futures=True)
    raise SystemExit("\n".join(misses) or 0)


if __name__ == "__main__":
    main()
