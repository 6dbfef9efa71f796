"""A look at the history after every epoch gives what one look at the end of the same epochs does."""

import math
import pickle

import numpy as np
import pytest

import offdiag as od


def by_hand(series, sign):
    defined = {epoch: x for epoch, x in series.items() if not math.isnan(x.value)}
    top = max(defined, key=lambda epoch: sign * defined[epoch].value)

    def apart(other):
        lower, upper = sorted((defined[top], other), key=lambda x: x.value)
        reach = math.hypot(upper.value - upper.low, lower.high - lower.value)
        return upper.value - lower.value > (0 if math.isnan(reach) else reach)

    return top, tuple(epoch for epoch, x in defined.items() if epoch != top and not apart(x))


@pytest.mark.parametrize("interval", ["auto", None])
def test_every_look_agrees_with_the_log_read_afresh(tmp_path, interval):
    random, log = np.random.default_rng(0), tmp_path / "run.jsonl"
    evaluator = od.Evaluator(["accuracy", "hamming_loss", "mcc", "recall"], log=log, interval=interval)
    # In order, then out of order, then again after going back.
    for step, epoch in enumerate([*range(1, 13), 20, 15, 21, *range(9, 16)]):
        if step == 15:
            evaluator.go_back(8)
        for split in ("validation", "train")[:: 1 if step % 3 else -1]:
            truth = random.integers(0, 3 + (step > 5), 80)
            pred = np.where(random.random(80) < 0.3 + step / 40, truth, 0) * (step != 3)
            evaluator.evaluate(truth, pred, epoch=epoch, split=split)
        fresh, kept = od.read_history(log), evaluator.history
        assert kept.to_dict() == fresh.to_dict()
        assert (kept.splits, kept.metrics) == (fresh.splits, fresh.metrics)
        for metric, sign in (("accuracy", 1), ("hamming_loss", -1), ("mcc", 1)):
            for split in (None, "train"):
                best = (evaluator if step % 2 else kept).best(metric, split=split)
                assert (best.epoch, best.ties) == by_hand(fresh.series(metric, split=split), sign)
                assert best.earliest == min([best.epoch, *best.ties])


def test_a_history_is_apart_from_its_evaluator():
    evaluator = od.Evaluator("accuracy")
    evaluator.evaluate([0, 1], [0, 0])
    early = evaluator.history
    assert early.best().epoch == 1
    evaluator.history.splits.clear()
    evaluator.evaluate([0, 1], [0, 1])
    assert (evaluator.best().epoch, evaluator.history.splits) == (2, ["validation"])
    assert (early.best().epoch, len(early)) == (1, 1)
    copied = pickle.loads(pickle.dumps(evaluator))
    copied.evaluate([0, 1], [1, 0])
    assert [record["epoch"] for record in copied.history] == [1, 2, 3]
