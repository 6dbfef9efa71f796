"""Names that differ only in the middle can be told apart in every result, and every plot carries its title."""

import re
from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

import offdiag as od
from offdiag.render import plots
from offdiag.results.base import view_of

TITLE = "Run $7$"
WORDS = ("QQ", "WW", "ZZ")
# Whatever is left of a long name, wherever it was cut.
NAME = re.compile(r"(?:\.\.\.)?(?:x{3,}|QQ|WW|ZZ)(?:[xyQWZ]|\.\.\.)*")


def long(codes):
    return np.array([f"{'x' * 45}{word}{'y' * 45}" for word in WORDS])[codes].tolist()


RANDOM, ROWS = np.random.default_rng(0), 360
CODES = np.tile(RANDOM.integers(0, 3, ROWS // 3), 3)
GROUPS = np.tile(RANDOM.integers(0, 3, ROWS // 3), 3)
NAMES, TRUTH, BY = long([0, 1, 2]), long(CODES), long(GROUPS)
RUNS = {"run": long(np.repeat(range(3), ROWS // 3)), "id": np.tile(range(ROWS // 3), 3)}
SOME_LABELS = [*TRUTH[:150], *[None] * (ROWS - 150)]


def probabilities(skill):
    odds = np.exp(RANDOM.normal(size=(ROWS, 3)) + skill * np.eye(3)[CODES] * (GROUPS > 0)[:, None])
    return odds / odds.sum(axis=1, keepdims=True)


PROBA = {name: probabilities(skill) for name, skill in zip(NAMES, (3, 2.9, 1), strict=True)}
PRED = {name: long(each.argmax(axis=1)) for name, each in PROBA.items()}
BEST = {"proba": PROBA[NAMES[0]], "labels": NAMES}
BINARY = {"y_true": np.where(CODES == 0, *NAMES[:2]), "proba": BEST["proba"][:, 0], "positive": NAMES[0]}


def history():
    evaluator = od.Evaluator(metrics=["accuracy"])
    for epoch in (1, 2):
        for split, pred in PRED.items():
            evaluator.update(TRUTH, pred, split=split)
        evaluator.end_epoch(epoch)
    return evaluator.history


def unpaired():
    return od.compare_unpaired({name: od.evaluate(TRUTH, pred, by=BY) for name, pred in PRED.items()})


TITLED = {
    "report": lambda **x: od.evaluate(TRUTH, **BEST, by=BY, **x),
    "binary": lambda **x: od.evaluate(**BINARY, by=BY, **x),
    "runs": lambda **x: od.evaluate(TRUTH, PRED[NAMES[0]], **RUNS, **x),
    "judge": lambda **x: od.evaluate(SOME_LABELS, PRED[NAMES[0]], judge=PRED[NAMES[1]], **x),
    "comparison": lambda **x: od.compare(TRUTH, proba=PROBA, labels=NAMES, by=BY, **x),
    "binary comparison": lambda **x: od.compare(**BINARY | {"proba": {k: p[:, 0] for k, p in PROBA.items()}}, **x),
    "compared runs": lambda **x: od.compare(TRUTH, PRED, **RUNS, **x),
    "diagnosis": lambda **x: od.diagnose(TRUTH, **BEST, features={NAMES[0]: BY, NAMES[1]: RUNS["run"]}, **x),
}
OTHERS = {
    "unpaired": unpaired,
    "threshold": lambda: od.choose_threshold(**BINARY, goal="f1", by=BY),
    "thresholds": lambda: od.choose_threshold(np.eye(3, dtype=int)[CODES], **BEST, task="multilabel", goal="f1"),
    "handoff": lambda: od.choose_threshold(TRUTH, **BEST, by=BY, goal="coverage", subject_to="accuracy >= 0.8"),
    "shares": lambda: od.class_shares(SOME_LABELS, judge=PRED[NAMES[0]], by=BY),
    "calibration": lambda: od.calibrate(**BINARY, method="temperature"),
    "ranking": lambda: result_of("comparison").ranking,
    "gaps": lambda: result_of("binary").slices.gap_table(reference=NAMES[0]),
    "suspects": lambda: result_of("report").suspects(),
    "verdict": lambda: od.check(result_of("comparison"), "accuracy >= 0", "broken <= 1"),
    "history": history,
}


@cache
def result_of(kind):
    return TITLED[kind](title=TITLE) if kind in TITLED else OTHERS[kind]()


def unclear(text):
    return sorted({name for name in NAME.findall(text) if not any(word in name for word in WORDS)})


def plotted(result):
    """The texts of each plot that the result has."""
    plotted_result = getattr(result, "result", result)
    kinds = import_module(f"{plots.__name__}.{view_of(plotted_result)}").KINDS
    for kind in kinds if len(kinds) > 1 else [None]:
        figure = Figure()
        try:
            result.plot(kind, figure.subplots())
        except od.InputError:
            continue
        yield kind, [text.get_text() for text in figure.findobj(Text)]


@pytest.mark.parametrize("kind", [*TITLED, *OTHERS])
def test_names_can_be_told_apart_and_plots_have_the_title(kind):
    result = result_of(kind)
    assert NAME.search(str(result))
    faults = {"text": unclear(str(result)), "all": unclear(result.render(all_classes=True))}
    drawn = dict(plotted(result))
    assert drawn
    # A heading may be wrapped within a name.
    faults |= {plot: unclear(" ".join(texts).replace("\n", "")) for plot, texts in drawn.items()}
    assert {place: names for place, names in faults.items() if names} == {}
    if kind in TITLED or kind == "verdict":
        assert [plot for plot, texts in drawn.items() if TITLE not in texts] == []


def test_the_sweep_has_every_result_that_plots():
    modules = {path.stem for path in Path(plots.__file__).parent.glob("*.py") if "\nKINDS" in path.read_text("utf-8")}
    # A learning curve has none of the user's names, and shares its drawing with a history.
    assert modules - {view_of(result_of(kind)) for kind in [*TITLED, *OTHERS]} == {"learning_curve"}
