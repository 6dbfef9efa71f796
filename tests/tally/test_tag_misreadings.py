"""Tags are not scored as classes unless the task says so."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import offdiag as od

TAGS = ["B-PER", "I-PER", "O", "O", "B-LOC", "O"]
SENTENCES = [TAGS[:4], TAGS[4:]]


def streamed(tags):
    tally = od.Tally()
    for tag in tags:
        tally.update([tag], [tag])
    return tally.report()


def from_file(folder, name, content):
    (folder / name).write_text(content)
    return od.evaluate(data=folder / name)


ROUTES = {
    "flat": lambda _: od.evaluate(TAGS, TAGS),
    "with labels": lambda _: od.evaluate(TAGS, TAGS, labels=sorted(set(TAGS))),
    "with padding": lambda _: od.evaluate([*TAGS, "[PAD]"], [*TAGS, "[PAD]"]),
    "numbers": lambda _: od.evaluate([0, 1, 2], [0, 1, 2], names=["O", "B-X", "I-X"]),
    "lists": lambda _: od.evaluate(SENTENCES, SENTENCES),
    "lists without repeats": lambda _: od.evaluate([["B-X", "O"], ["O"]], [["B-X", "O"], ["O"]]),
    "a matrix": lambda _: od.evaluate(*[np.reshape(TAGS, (2, 3))] * 2),
    "a frame of lists": lambda _: od.evaluate(data=pd.DataFrame({"gold": SENTENCES, "pred": SENTENCES})),
    "an engine": lambda _: od.evaluate(data=pl.LazyFrame({"gold": TAGS, "pred": TAGS})),
    "a comparison": lambda _: od.compare(TAGS, {"a": TAGS, "b": TAGS}),
    "a stream": lambda _: streamed(TAGS),
    "a table": lambda folder: from_file(folder, "a.csv", "gold,pred\n" + "".join(f"{x},{x}\n" for x in TAGS)),
    "spaced sentences": lambda _: od.evaluate(*[list(map(" ".join, SENTENCES))] * 2),
    "conll": lambda folder: from_file(folder, "a.txt", "".join(f"word{at} NN {x} {x}\n" for at, x in enumerate(TAGS))),
    "trainer": lambda _: od.TrainerMetrics(names=["O", "B-X", "I-X"])((np.eye(3)[None], np.array([[0, 1, 2]]))),
}


@pytest.mark.parametrize("route", ROUTES)
def test_every_route_asks(route, tmp_path):
    with pytest.raises(od.InputError, match="task='spans'"):
        ROUTES[route](tmp_path)


def test_the_task_scores_tokens():
    assert od.evaluate(TAGS, [*TAGS[:-1], "B-LOC"], task="multiclass")["accuracy"].value == pytest.approx(5 / 6)


@pytest.mark.parametrize(
    "classes",
    [
        ["B-cell", "T-cell"],
        ["B-cell", "T-cell", "O"],
        ["A-", "B-", "O"],
        ["B-", "O"],
        ["A", "B", "AB", "O"],
        ["B", "O"],
        ["S-class", "E-class", "B-class"],
        ["I-beam", "L-bracket", "U-bolt"],
        list("ABCDEFGHIJKLMNO"),
    ],
    ids=str,
)
def test_other_classes_pass(classes):
    assert od.evaluate(classes, classes)["accuracy"].value == 1
