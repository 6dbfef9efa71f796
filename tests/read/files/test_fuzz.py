"""Whatever is in a file, reading it gives counts that account for its rows, or an InputError."""

import gzip
import io
import json
import os
import random
import zipfile

import numpy as np
import pandas as pd
import pytest

from offdiag.errors import InputError
from offdiag.inputs.containers import row_count

# Set it higher for a long run.
ROUNDS = int(os.environ.get("OFFDIAG_FUZZ_ROUNDS", "40"))
FRAME = pd.DataFrame(
    {
        "id": [1, 2, 3],
        "y_true": [0, 1, 1],
        "y_pred": [0, 0, 1],
        "p_0": [0.9, 0.6, 0.2],
        "p_1": [0.1, 0.4, 0.8],
    }
)
NAMES = [
    "y_true",
    "y_pred",
    "label",
    "id",
    "",
    "score",
    "proba",
    "logits",
    "confidence",
    "count",
    "a",
    "b",
    "0",
    "1",
]
NAMES += ["a_true", "b_true", "a_pred", "b_pred", "a_prob", "b_prob", "p_0", "p_1", "x\0", "\x1b[31m"]
CELLS = [
    ["0", "1"],
    ["0", "1", "2", "NA"],
    ["a", "b"],
    ["0.25", "0.5", "0,75"],
    ["[0, 1]", "[1]", "[]"],
    ["a;b", "a", "b"],
]
CELLS += [["[0.5, 0.5]", "[0.25 0.75]"], ["{'a': 0.5, 'b': 0.5}"], ["true", "false"]]
ODD = [
    "",
    " ",
    "nan",
    "inf",
    "1e999",
    "-1",
    "[",
    "[[1], [2]]",
    "{}",
    "{1: 2}",
    '"',
    "'",
    "\0",
    "9" * 5000,
    "٣",
    "²",
    "%",
    "tensor()",
    "[None]",
]


def saved(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


SAMPLES = {
    "p.csv": lambda: FRAME.to_csv().encode(),
    "p.csv.gz": lambda: gzip.compress(FRAME.to_csv().encode(), mtime=0),
    "utf16.csv": lambda: FRAME.to_csv().encode("utf-16"),
    "p.jsonl": lambda: FRAME.to_json(orient="records", lines=True).encode(),
    "p.json": lambda: FRAME.to_json(orient="split").encode(),
    "p.parquet": FRAME.to_parquet,
    "p.xlsx": lambda: saved(FRAME.to_excel),
    "p.npy": lambda: saved(lambda file: np.save(file, FRAME.to_records())),
    "p.npz": lambda: saved(lambda file: np.savez(file, **FRAME)),
}


def damaged(content, rng):
    data = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data))
        data[at : at + rng.choice([0, 1, 1, 1, 5])] = bytes([rng.choice([*b'\0\n",[{<19-\xff', rng.randrange(256)])])
    return bytes(data)


def attempt(read, *args, **given):
    """The rows that were counted or reported as dropped, or None if the file is refused."""
    try:
        counted = read(*args, **given).counted
    except InputError:
        return None
    batches = list(counted.source())
    rows = sum(row_count(batch.truth) if batch.counts is None else sum(batch.counts) for batch in batches)
    assert counted.state.n + sum(counted.state.dropped.values()) == rows
    return sum(row_count(batch.truth) for batch in batches)


@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_bytes(read, write, name):
    content, rng = SAMPLES[name](), random.Random(name)
    assert sum(read(write(content, name)).cells.values()) == 3
    for _ in range(ROUNDS // 2):
        attempt(read, write(damaged(content, rng), name))


def test_a_sound_archive_around_a_damaged_workbook(read, write):
    rng = random.Random(0)
    with zipfile.ZipFile(io.BytesIO(SAMPLES["p.xlsx"]())) as book:
        members = {member: book.read(member) for member in book.namelist()}
    outcomes = []
    for _ in range(ROUNDS):
        victim = rng.choice(["xl/worksheets/sheet1.xml", rng.choice(list(members))])
        with zipfile.ZipFile(path := write("", "p.xlsx"), "w") as book:
            for member, content in members.items():
                book.writestr(member, damaged(content, rng) if member == victim else content)
        outcomes.append(attempt(read, path))
    # Most parts of a workbook hold no cells.
    assert outcomes.count(3) > ROUNDS / 5
    assert None in outcomes


def odd_table(rng, rows):
    names = rng.sample(NAMES[:3], rng.randint(0, 2)) + rng.choices(NAMES, k=rng.randint(1, 4))
    usual = rng.choice(CELLS)
    kinds = [rng.choice([usual, usual, rng.choice(CELLS)]) for _ in names]
    body = [[rng.choice(ODD if rng.random() < 0.04 else kind) for kind in kinds] for _ in range(rows)]
    return names, "".join("\t".join(row) + "\n" for row in [names] * (rng.random() < 0.9) + body)


def test_odd_columns_cells_and_flags(read):
    rng, accepted = random.Random(0), 0
    for _ in range(3 * ROUNDS):
        rows = rng.randint(1, 5)
        names, content = odd_table(rng, rows)
        given = {
            role: rng.choice(names)
            for role in ("truth", "pred", "by", "cluster", "id", "counts", "sample_weight", "show")
        }
        given |= {rng.choice(["proba", "logits", "scores", "confidence"]): rng.choice([*names, "p_*", "*"])}
        given |= {
            "missing": "drop",
            "bins": 10,
            "task": "multilabel",
            "threshold": 0.5,
            "labels": ["0", "1"],
            "streaming": True,
        }
        given |= {"truth_file": odd_table(rng, rows)[1], "header": False, "label_separator": ";"}
        chosen = dict(rng.sample(sorted(given.items()), rng.randint(0, 3)))
        found = attempt(
            read,
            {"old": content, "new": odd_table(rng, rows)[1]} if rng.random() < 0.15 else content,
            **chosen,
        )
        accepted += found is not None
        # The first line may be taken for a header or for a record.
        assert found in (None, content.count("\n") - 1, content.count("\n"))
    assert accepted > ROUNDS / 8


def odd_json(rng, depth):
    if not depth or rng.random() < 0.15:
        return rng.choice([0, 1, 0.5, "a", None, True, float("nan"), 10**30, "\ud800", [], {}])
    if rng.random() < 0.5:
        return [odd_json(rng, depth - 1) for _ in range(rng.randint(1, 3))]
    keys = rng.sample(NAMES[:2], 2) * (rng.random() < 0.6) + rng.choices(
        [*NAMES, "columns", "data", "*", "a/b", "\ud800"], k=2
    )
    return {key: odd_json(rng, depth - 1) for key in keys}


def test_odd_json(read, write):
    rng = random.Random(0)
    for _ in range(ROUNDS):
        odd = odd_json(rng, rng.randint(1, 3))
        attempt(read, write(json.dumps(odd), "p.json"))
        # Under a key that plays no role, it must change nothing.
        records = [{"y_true": "a", "y_pred": "b", "extra": odd}, {"y_true": "b", "y_pred": "b"}]
        found = read(write(json.dumps(records), "p.json"), truth="y_true", pred="y_pred")
        assert found.cells == {("a", "b"): 1, ("b", "b"): 1}
