"""Awkward files at two sizes: many shards, joins by id, free text, blank lines, and each of the special readers."""

import gzip
import json
import tempfile
from functools import partial
from pathlib import Path

import duckdb
import numpy as np

import offdiag as od
from benchmarks.harness import growth
from offdiag.read.formats.text import MAX_BLANK_LINES

LOGS = Path(__file__).parents[1] / "examples" / "logs"
CLASSES = ["cat", "dog", "fox", "owl"]


def labels(rows, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.choice(CLASSES, rows)
    return zip(truth.tolist(), np.where(rng.random(rows) < 0.8, truth, rng.choice(CLASSES, rows)).tolist(), strict=True)


def table(rows, seed=0):
    return "y_true,y_pred\n" + "".join(f"{true},{pred}\n" for true, pred in labels(rows, seed))


def report(call=od.evaluate, **arguments):
    return lambda: str(call(**arguments))


def refusal(saying, **arguments):
    def run():
        try:
            od.evaluate(**arguments)
        except od.InputError as error:
            if saying in str(error):
                return
            raise
        raise AssertionError(f"{arguments} was not refused")

    return run


def small_files(folder, files):
    folder /= f"shards{files}"
    folder.mkdir()
    for at in range(files):
        (folder / f"part-{at}.csv").write_text(table(20, at))
    return report(data=folder)


def id_join(folder, rows):
    truth, pred = folder / f"truth{rows}.csv", folder / f"pred{rows}.csv"
    items = f"(select 'img_' || i id, i, hash(i) % 10 y_true from range({rows}) rows(i))"
    guess = "if(hash(i, 1) % 5 < 4, y_true, hash(i, 2) % 10) y_pred"
    duckdb.sql("set enable_progress_bar = false")
    duckdb.sql(f"copy (select id, y_true from {items}) to '{truth}'")
    duckdb.sql(f"copy (select id, {guess} from {items} order by hash(i, 3)) to '{pred}'")
    return report(data=pred, truth_file=truth)


def free_text(folder, rows, **options):
    path = folder / f"answers{rows}.csv"
    lines = (f'{true},"Having looked at item {at}, I say: {pred}"\n' for at, (true, pred) in enumerate(labels(rows)))
    path.write_text("y_true,y_pred\n" + "".join(lines))
    return report(data=path, **options) if options else refusal("free text", data=path)


def blank_lines(folder, lines, layout, blank):
    """`layout` says where the blank lines stand, among a header and two halves of the rows."""
    path, (header, *rows) = folder / f"blank{lines}.csv.gz", table(100).splitlines(keepends=True)
    parts = {"header": header, "first": "".join(rows[:50]), "second": "".join(rows[50:])}
    path.write_bytes(gzip.compress(layout.format(**parts, blank=blank * lines).encode(), 1))
    return refusal("limit", data=path) if lines > MAX_BLANK_LINES else report(data=path)


def lm_eval_log(folder, items):
    [real] = (LOGS / "lm_eval" / "weak").glob("samples_quiz_2*.jsonl")
    records = list(map(json.loads, real.read_text("utf-8").splitlines()))
    path = folder / real.name.replace("quiz", f"quiz{items}")
    copies = (records[at % len(records)] | {"doc_id": at, "doc_hash": f"{at:064x}"} for at in range(items))
    path.write_text("".join(json.dumps(record) + "\n" for record in copies))
    return report(data=path)


def inspect_log(folder, items):
    samples = [
        {"id": at, "epoch": 1, "input": f"Question {at}", "target": true}
        | {"scores": {"match": {"value": "C" if true == pred else "I", "answer": pred}}}
        for at, (true, pred) in enumerate(labels(items))
    ]
    path = folder / f"inspect{items}.json"
    path.write_text(json.dumps({"status": "success", "eval": {"task": "pets", "model": "m"}, "samples": samples}))
    return report(data=path)


def conll(folder, tokens):
    tags = dict(zip(CLASSES, ["O", "O", "B-PER", "B-LOC"], strict=True))
    ends = ["\n"] * 19 + ["\n\n"]
    path = folder / f"tags{tokens}.txt"
    path.write_text("".join(f"w{at} {tags[x]} {tags[y]}{ends[at % 20]}" for at, (x, y) in enumerate(labels(tokens))))
    return report(data=path, task="spans")


def mask_files(folder, images):
    rng, truth, pred = np.random.default_rng(0), folder / f"truth{images}", folder / f"pred{images}"
    truth.mkdir()
    pred.mkdir()
    for at in range(images):
        mask = rng.integers(0, 4, (32, 32), np.uint8)
        np.save(truth / f"{at}.npy", mask)
        np.save(pred / f"{at}.npy", np.where(rng.random(mask.shape) < 0.8, mask, 0))
    return report(data=pred, truth_file=truth)


def answers_of(seed, items):
    """One model's or one run's rows, as the item, its true class and the prediction."""
    return [(at, CLASSES[at % 4], CLASSES[at % 4] if x == y else y) for at, (x, y) in enumerate(labels(items, seed))]


def long_table(folder, rows):
    path = folder / f"long{rows}.csv"
    lines = (f"m{model},{at},{x},{y}\n" for model in range(4) for at, x, y in answers_of(model, rows // 4))
    path.write_text("model,item,y_true,y_pred\n" + "".join(lines))
    return report(od.compare, y_true="y_true", y_pred="y_pred", model="model", id="item", data=path)


def run_files(folder, runs, items=500):
    folder /= f"runs{runs}x{items}"
    folder.mkdir()
    for run in range(runs):
        lines = (f"{at},{x},{y}\n" for at, x, y in answers_of(run, items))
        (folder / f"{run}.csv").write_text("item,y_true,y_pred\n" + "".join(lines))
    return report(data=folder, run="files", id="item")


def stacked_runs(folder, items):
    runs = [answers_of(run, items) for run in range(5)]
    path = folder / f"stack{items}.csv"
    lines = (",".join([row[0][1], *(pred for *_, pred in row)]) + "\n" for row in zip(*runs, strict=True))
    path.write_text("y_true,seed_0,seed_1,seed_2,seed_3,seed_4\n" + "".join(lines))
    return report(y_true="y_true", y_pred="seed_*", run="stack", data=path)


def blanks(layout, blank="\n"):
    return partial(blank_lines, layout=layout, blank=blank)


# The sizes let the group run in about a minute.
JOBS = [
    ("A folder of {:,} small files", small_files, 3_000),
    ("An id join of two CSVs of {:,} rows", id_join, 1_000_000),
    ("{:,} free-text predictions, refused", free_text, 60_000),
    ("{:,} free-text predictions, counted as wrong", partial(free_text, unknown="wrong"), 60_000),
    ("{:,} free-text predictions, extracted", partial(free_text, extract="words"), 60_000),
    ("{:,} gzipped blank lines, refused", blanks("{blank}{header}{first}{second}"), 100_000_000),
    ("{:,} gzipped lines of separators, refused", blanks("{header}{first}{blank}{second}", ",\n"), 50_000_000),
    ("{:,} blank lines above a table", blanks("{blank}{header}{first}{second}"), 1_000_000),
    ("{:,} blank lines within a table", blanks("{header}{first}{blank}{second}"), 1_000_000),
    ("{:,} lines of separators below a table", blanks("{header}{first}{second}{blank}", ",\n"), 1_000_000),
    ("A log of lm-evaluation-harness with {:,} items", lm_eval_log, 4_000),
    ("A log of Inspect with {:,} items", inspect_log, 4_000),
    ("A CoNLL file of {:,} tokens", conll, 100_000),
    ("Two folders of {:,} masks", mask_files, 1_000),
    ("A long table of {:,} rows, with 4 models", long_table, 100_000),
    ("{:,} runs, each in a file", run_files, 20),
    ("A stack of 5 runs on {:,} rows", stacked_runs, 50_000),
]


def cases(scale):
    for name, build, size in JOBS:
        with tempfile.TemporaryDirectory() as folder:
            yield growth(name, partial(build, Path(folder)), max(int(size * scale), 20))
