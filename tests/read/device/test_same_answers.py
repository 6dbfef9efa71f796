"""The same tensors give the same report, or the same refusal, on the host and on a device."""

import numpy as np
import pytest

import offdiag as od
from offdiag.inputs import mask_scores, masks
from offdiag.read.device import channels, mask_layout
from tests.read.device.pretend import crossed, label_batch, mask_batch, on_device, one_hot, outcome, tally_of, torch

NAN, INF = float("nan"), float("inf")
MULTI = {"task": "multiclass"}


@pytest.fixture(autouse=True)
def small_inputs_count_as_large(monkeypatch):
    for module in (masks, mask_layout):
        monkeypatch.setattr(module, "FEW_SCORES", 0)
    for module in (mask_scores, channels):
        monkeypatch.setattr(module, "SCORES_A_BLOCK", 800)


def with_value(tensor, place, value):
    tensor = tensor.clone()
    tensor[place] = value
    return tensor


def accepted(seed):
    """Each case's columns and options."""
    y, x = mask_batch(seed)
    void, pred, binary, lone = mask_batch(seed, void=255)[0], x.argmax(1), y % 2, x[:, 1:2] + x[:, 3:4]
    ids = [f"{seed}-{at}" for at in range(3)]
    volumes, deep = mask_batch(seed, shape=(3, 4, 5, 6))
    many, wide = mask_batch(seed, classes=300, shape=(3, 40, 40))
    return {
        "masks": ({"y_true": y, "y_pred": pred}, MULTI),
        "masks with a channel": ({"y_true": y[:, None], "y_pred": pred[:, None].to(torch.uint8)}, MULTI),
        "boolean masks": ({"y_true": binary.bool(), "y_pred": pred > 1}, {"task": "binary"}),
        "float masks": ({"y_true": binary.half(), "y_pred": (pred % 2).float()}, {"task": "binary"}),
        "far labels": ({"y_true": y * 9000 - 7, "y_pred": pred * 9000 - 7}, MULTI),
        "logits": ({"y_true": y, "logits": x.requires_grad_()}, {}),
        "half": ({"y_true": void.to(torch.uint8), "logits": x.half()}, {"ignore": 255, "class_axis": 1}),
        "bfloat16": ({"y_true": y[:, None], "logits": x.bfloat16()}, {"class_axis": 1}),
        "padding": ({"y_true": mask_batch(seed, void=-100)[0], "logits": x.double()}, {"ignore": -100}),
        "channels last": ({"y_true": y, "logits": x.movedim(1, -1)}, {"class_axis": -1}),
        "volumes": ({"y_true": volumes, "logits": deep}, {}),
        "300 classes": ({"y_true": many, "logits": wide}, {"metrics": ["accuracy"]}),
        "a ruled-out class": ({"y_true": y, "logits": with_value(x, (slice(None), 2), -INF)}, {}),
        "proba": ({"y_true": y, "proba": x.softmax(1).bfloat16()}, {}),
        "scores": ({"y_true": y, "scores": x}, {}),
        "labels in another order": ({"y_true": y + 5, "logits": x}, {"labels": [8, 5, 7, 6]}),
        "one channel": ({"y_true": binary[:, None].float(), "logits": lone}, {"class_axis": 1}),
        "a cut": ({"y_true": binary, "proba": lone.sigmoid().half()}, {"threshold": 0.731}),
        "no channel": ({"y_true": binary, "logits": lone[:, 0]}, {"task": "binary", "threshold": 1}),
        "one-hot": ({"y_true": one_hot(y).float(), "y_pred": one_hot(pred).bool()}, {"class_axis": 1}),
        "one-hot, named": ({"y_true": one_hot(y), "logits": x}, {"class_axis": 1, "labels": list("dbca")}),
        "one-hot, last": ({"y_true": one_hot(y).movedim(1, -1), "y_pred": pred}, {"class_axis": -1}),
        "blanks": ({"y_true": one_hot(y) * (void < 9)[:, None], "logits": x}, {"class_axis": 1, "missing": "drop"}),
        "NaN dropped": ({"y_true": y, "logits": with_value(x, (1, 2, 3), NAN)}, {"missing": "drop"}),
        "NaN wrong": ({"y_true": y, "logits": with_value(x, (1, 2, 3), NAN)}, {"missing": "wrong"}),
        "NaN ignored": ({"y_true": void, "logits": x.masked_fill((void == 255)[:, None], NAN)}, {"ignore": 255}),
        "predictions too": ({"y_true": y, "y_pred": pred, "logits": -x}, {}),
        "truth on the host": ({"y_true": y.numpy(), "logits": x}, {}),
        "images named": ({"y_true": y, "logits": x, "id": ids, "by": {"site": list("aab")}, "cluster": ids}, {}),
        "images weighted": ({"y_true": y, "logits": x, "sample_weight": torch.tensor([0.1, 0.7, 1.3])}, {}),
        "to host: pixel weights": ({"y_true": y, "logits": x, "sample_weight": x[:, 0].abs()}, {}),
        "to host: score metrics": ({"y_true": y, "logits": x}, {"metrics": ["log_loss"]}),
        "to host: lists": ({"y_true": list(y), "logits": list(x)}, {"class_axis": 1}),
        "to host: rows": ({"y_true": y.flatten(), "logits": x.movedim(1, -1).flatten(0, 2).half()}, {}),
        "labels": (label_batch(seed), {}),
        "labels ignored": ({"y_true": void.flatten(), "y_pred": pred.flatten().int()}, {"ignore": 255}),
        "boolean labels": ({"y_true": binary.flatten().bool(), "y_pred": pred.flatten() > 1}, {}),
        "to host: huge labels": ({name: x << 60 for name, x in label_batch(seed).items()}, {}),
    }


@pytest.mark.parametrize("name", accepted(0))
def test_same_report(name):
    batches, options = [accepted(seed)[name][0] for seed in range(3)], accepted(0)[name][1]
    crossed.clear()
    ours = tally_of(on_device(batches), **options).report().to_dict()
    assert crossed
    if not name.startswith("to host"):
        assert max(crossed) < batches[0]["y_true"].reshape(-1).shape[0]
    assert ours == tally_of(batches, **options).report().to_dict()
    assert od.evaluate(**on_device(batches[0]), **options).to_dict() == od.evaluate(**batches[0], **options).to_dict()


def refused():
    y, x = mask_batch(0)
    pred, hot, proba, lone = x.argmax(1), one_hot(y), x.softmax(1), x[:, 1:2]
    good, binary, axis = {"y_true": y, "logits": x}, {"y_true": y % 2, "logits": lone}, {"class_axis": 1}
    probable, hots = {"y_true": y, "proba": proba}, {"y_true": hot, "y_pred": hot}
    plain, labels = {"y_true": y, "y_pred": pred}, label_batch(0)
    return {
        "NaN": (good, {"logits": with_value(x, (2, 3, 4), NAN)}, {}),
        "infinity": (good, {"logits": with_value(x, (1, 3, 4, 5), INF).half()}, {}),
        "no finite logit": (good, {"logits": with_value(x, (2, slice(None), 4, 5), -INF)}, {}),
        "strays": (good, {"y_true": with_value(y, (1, 2), torch.arange(11) * 77 - 300)}, {}),
        "unlisted": (good, {"y_true": with_value(y, (1, 2, 3), 9)}, {"labels": [0, 1, 2, 3]}),
        "too few channels": (good, {"logits": x[:, :3]}, {"labels": [0, 1, 2, 3]}),
        "another size": (good, {"logits": x[..., :5]}, {}),
        "fewer images": (good, {"logits": x[:2]}, {}),
        "short slices": (good | {"by": list("aab")}, {"by": list("ab")}, {}),
        "no probability": (probable, {"proba": with_value(proba, (1, 2, 3, 4), -0.25)}, {}),
        "wrong sum": (probable, {"proba": with_value(proba, (1, slice(None), 3), 0.3)}, {}),
        "sigmoid as logits": (binary, {"logits": lone.sigmoid()}, {}),
        "lone NaN": (binary, {"logits": with_value(lone, (1, 0, 2, 2), NAN)}, {}),
        "several classes": (hots, {"y_true": with_value(hot, (1, slice(None), 2, 2), 1)}, axis),
        "not one-hot": (hots, {"y_pred": proba}, axis),
        "no class": (hots, {"y_true": with_value(hot, (1, slice(None), 2, 2), 0)}, axis),
        "one-hot unannounced": (plain, hots, MULTI),
        "no background channel": (plain, dict.fromkeys(plain, hot[:, 1:]), MULTI),
        "no background channel, and a void": (
            plain,
            {"y_true": with_value(hot[:, 1:], (slice(None), slice(None), 0, 0), 255), "y_pred": hot[:, 1:]},
            MULTI | {"ignore": 255},
        ),
        "colours": (plain, dict.fromkeys(plain, hot.movedim(1, -1)[..., :3] * 200), MULTI),
        "NaN truth": (plain, {"y_true": with_value(y.float(), (1, 1, 1), NAN)}, MULTI),
        "fractions": (plain, {"y_pred": proba[:, 0]}, MULTI),
        "unlisted label": (labels, {"y_pred": with_value(labels["y_pred"], 7, 11)}, {"labels": [0, 1, 2, 3]}),
        "short labels": (labels, {"y_pred": labels["y_pred"][:1]}, {}),
    }


@pytest.mark.parametrize("name", refused())
def test_same_refusal_and_no_good_batch_lost(name):
    good, change, options = refused()[name]
    bad, host = good | change, tally_of([good], **options)
    with pytest.raises(od.InputError) as expected:
        host.update(**bad)
    device = tally_of(on_device([good, bad, good]), **options)
    with pytest.raises(od.InputError, match=r"^Batch 2,") as found:
        device.report()
    assert str(expected.value) in str(found.value)
    report = device.report().to_dict()
    report["notes"].remove("These batches on a GPU were refused, and are left out: 2.")
    assert report == host.update(**good).report().to_dict()
    assert outcome(lambda: od.evaluate(**on_device(bad), **options)) == outcome(lambda: od.evaluate(**bad, **options))


def test_counts_match_a_count_by_hand():
    truth, logits = mask_batch(1, void=255)
    report = tally_of(on_device([{"y_true": truth, "logits": logits}] * 2), ignore=255).report()
    right = logits.numpy().argmax(1) == truth.numpy()
    assert report.n == 2 * np.sum(truth.numpy() != 255)
    assert report["accuracy"].value == pytest.approx(2 * right.sum() / report.n)
    assert len(report.images) == 6


@pytest.mark.parametrize("form", ["labels", "masks", "weighted masks"])
def test_same_comparison(form):
    def batch(seed):
        truth, logits = mask_batch(seed, shape=(40,) if form == "labels" else (3, 9, 11))
        models = {"a": logits, "b": logits.roll(1, 0) + logits, "c": logits.flip(0) + logits}
        if form == "labels":
            return {"y_true": truth, "y_pred": {name: x.argmax(1) for name, x in models.items()}}
        weights = {"sample_weight": [0.1, 0.7, 1.3]} if form == "weighted masks" else {}
        return {"y_true": truth, "logits": models, **weights}

    batches = [batch(seed) for seed in range(3)]
    ours, theirs = (tally_of(x, od.ComparisonTally).report() for x in (on_device(batches), batches))
    assert ours.to_dict() == theirs.to_dict()
    assert od.compare(**on_device(batches[0])).to_dict() == od.compare(**batches[0]).to_dict()


@pytest.mark.parametrize("name", ["labels", "logits", "images named"])
def test_a_report_still_lists_its_rows(name):
    columns, options = accepted(0)[name]
    assert od.evaluate(**on_device(columns), **options).rows(1, 2) == od.evaluate(**columns, **options).rows(1, 2)


def test_deterministic_mode():
    columns, _ = accepted(0)["logits"]
    torch.use_deterministic_algorithms(True)
    try:
        ours = od.evaluate(**on_device(columns))
    finally:
        torch.use_deterministic_algorithms(False)
    assert ours.to_dict() == od.evaluate(**columns).to_dict()


def test_counts_stay_exact_beyond_single_precision():
    masks = on_device(torch.ones((1, 4097, 4097), dtype=torch.uint8))
    assert od.Tally(task="binary").update(masks, masks).n == 4097**2 > 2**24
