import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import offdiag as od
from offdiag.cli import run
from tests.samples import assert_same

RANDOM = np.random.default_rng(0)
TRUTH, PRED = RANDOM.integers(3, size=(2, 12, 4, 5), dtype=np.uint8)


def test_columns_for_each_pixel_or_each_image():
    weights, images = RANDOM.random(TRUTH.shape), np.arange(12)
    sites = ["north", "south"] * 6
    report = od.evaluate(TRUTH, PRED, sample_weight=weights, cluster=images, by=sites)
    flat = od.evaluate(
        TRUTH.ravel(), PRED.ravel(), sample_weight=weights.ravel(), cluster=images.repeat(20), by=np.repeat(sites, 20)
    )
    assert_as_pixels(report.to_dict(), flat.to_dict())
    assert_as_pixels(report.slices["north"].to_dict(), flat.slices["north"].to_dict())
    assert report.rows() == flat.rows()


def test_weights_of_another_shape_are_refused():
    with pytest.raises(od.InputError, match="sample_weight has shape"):
        od.evaluate(TRUTH, PRED, sample_weight=np.ones((12, 5, 4)))


def test_one_mask_with_several_classes_settles_the_task():
    assert od.evaluate(TRUTH, PRED * 0)["accuracy"].value == (TRUTH == 0).mean()
    with pytest.raises(od.InputError, match="task='binary'"):
        od.evaluate(TRUTH % 2, PRED * 0)


def spelt_out(truth, pred=None, **options):
    """The report on flat pixels, with each one's image as its cluster."""
    images = np.arange(len(truth)).repeat(truth[0].size)
    return of_images(od.evaluate(truth.ravel(), None if pred is None else pred.ravel(), cluster=images, **options))


def of_images(result):
    """As a dict, whose reasons call the clusters images."""
    return json.loads(json.dumps(result.to_dict()).replace(" clusters", " images"))


def assert_as_pixels(masks, flat):
    """The values are those of the flat pixels. The intervals also leave room for an image that fails."""
    for key in ("task", "n", "positive", "confusion"):
        assert_same(masks[key], flat[key])
    pairs = [(masks["metrics"][name], x) for name, x in flat["metrics"].items()]
    for own, other in zip(masks["classes"], flat["classes"], strict=True):
        pairs += [(own[name], x) for name, x in other.items() if isinstance(x, dict)]
    for own, other in pairs:
        assert own["value"] == pytest.approx(other["value"])
        if own["value"] is not None:
            assert own["high"] - own["low"] >= other["high"] - other["low"] - 1e-9


def segmented(random, truth):
    """Accuracy is 0.8 over all images, and differs from one to the next."""
    right = random.random(truth.shape) < random.beta(8, 2, len(truth))[:, None, None]
    return np.where(right, truth, (truth + 1) % 3)


@pytest.mark.parametrize("images", [1, 2, 5, 20])
def test_intervals_hold_and_equal_models_tie(images):
    random, runs = np.random.default_rng(images), 200
    truth = random.integers(3, size=(images, 24, 24))
    results = [od.compare(truth, {name: segmented(random, truth) for name in "ab"}) for _ in range(runs)]
    estimates = [report["accuracy"] for result in results for report in result.reports.values()]
    assert np.mean([x.low <= 0.8 <= x.high for x in estimates]) >= 0.92
    assert np.mean([result["b"].call() != "too close to call" for result in results]) <= 0.08


@pytest.mark.parametrize("shape", [(12, 4, 5), (3, 70, 70), (3, 2, 200, 200), (90, 30, 30)])
@pytest.mark.parametrize("kind", [np.uint8, np.int64, np.float32, str])
def test_each_image_is_a_cluster(shape, kind):
    truth, pred = (RANDOM.integers(3, size=(2, *shape)) * 100).astype(kind)
    assert_as_pixels(od.evaluate(truth, pred).to_dict(), spelt_out(truth, pred))


def test_options_act_on_the_pixels():
    options = {"ignore": 2, "labels": [1, 0], "positive": 0}
    assert_as_pixels(od.evaluate(TRUTH, PRED, **options).to_dict(), spelt_out(TRUTH, PRED, **options))
    assert_as_pixels(od.evaluate(TRUTH.ravel(), PRED).to_dict(), spelt_out(TRUTH, PRED))
    assert_as_pixels(
        od.evaluate(data={"y_true": TRUTH, "y_pred": PRED}, y_true="y_true", y_pred="y_pred").to_dict(),
        spelt_out(TRUTH, PRED),
    )


def test_the_report_names_its_unit_and_flat_pixels_opt_out():
    assert "240 rows in 12 images" in str(od.evaluate(TRUTH, PRED))
    assert "240 rows of 12 images in 3 clusters" in str(od.evaluate(TRUTH, PRED, cluster=np.arange(12) // 4))
    assert od.evaluate(TRUTH.ravel(), PRED.ravel())["accuracy"].method == "agresti-coull"


@pytest.mark.parametrize("interval", ["auto", "classic", "bootstrap"])
def test_one_image_claims_nothing(interval):
    with pytest.raises(od.InputError, match=r"mask\[None\]"):
        od.evaluate(TRUTH[0], PRED[0])
    found = od.evaluate(TRUTH[0][None], PRED[0][None], interval=interval)["accuracy"]
    assert (found.value, found.low, found.high) == ((TRUTH[0] == PRED[0]).mean(), 0, 1)
    assert not found.reliable
    assert "one image" in found.reason


def test_images_of_different_batches_and_shards_stay_apart(tmp_path):
    truth = RANDOM.integers(3, size=(41, 6, 6))
    pred, shards = segmented(RANDOM, truth), [od.Tally(task="multiclass") for _ in range(3)]
    for at in range(21):
        shards[max(0, at - 18)].update(truth[2 * at : 2 * at + 2], pred[2 * at : 2 * at + 2])
    shards[0].save(tmp_path / "first.tally")
    merged = od.Tally.load(tmp_path / "first.tally") + pickle.loads(pickle.dumps(shards[1])) + shards[2]
    assert_same(merged.report().to_dict(), od.evaluate(truth, pred).to_dict())
    assert "in 41 images" in str(merged.report())


def test_an_evaluator_and_a_comparison_tally_count_images():
    evaluator, tally = od.Evaluator(task="multiclass"), od.ComparisonTally(task="multiclass")
    for part in (slice(5), slice(5, None)):
        evaluator.update(TRUTH[part], PRED[part])
        tally.update(TRUTH[part], {"old": PRED[part], "new": TRUTH[part]})
    assert_same(evaluator.end_epoch()["validation"].to_dict(), od.evaluate(TRUTH, PRED).to_dict())
    assert_same(tally.report().to_dict(), od.compare(TRUTH, {"old": PRED, "new": TRUTH}).to_dict())


def test_flat_pixels_do_not_join_a_tally_of_masks():
    tally = od.Tally(task="multiclass").update(TRUTH, PRED)
    with pytest.raises(od.InputError, match="image by image"):
        tally.update(TRUTH.ravel(), PRED.ravel())
    assert tally.report().n == TRUTH.size


def test_binned_scores_keep_the_images(tmp_path):
    skill = np.linspace(0, 3, 12).repeat(20)[:, None]
    logits = RANDOM.normal(size=(240, 3)) + skill * np.eye(3)[TRUTH.ravel()]
    tally = od.Tally(task="multiclass", bins=5000)
    tally.update(TRUTH[:5], logits=logits[:100]).update(TRUTH[5:], logits=logits[100:]).save(tmp_path / "binned")
    binned, exact = od.Tally.load(tmp_path / "binned").report(), spelt_out(TRUTH, logits=logits)["metrics"]
    for name in ("roc_auc_macro", "average_precision_macro", "log_loss", "brier", "ece"):
        assert [binned[name].low, binned[name].high] == pytest.approx(
            [exact[name]["low"], exact[name]["high"]], abs=0.02
        )


def test_a_saved_tally_of_masks_in_format_2_still_opens():
    truth = np.arange(60).reshape(5, 3, 4) % 3
    pred = np.where(np.arange(60).reshape(5, 3, 4) % 7 == 0, 0, truth)
    saved = od.Tally.load(Path(__file__).parents[1] / "tally" / "saved" / "masks-v2.tally")
    twice = od.evaluate(np.tile(truth, (2, 1, 1)), np.tile(pred, (2, 1, 1)))
    assert_same(saved.update(truth, pred).report().to_dict(), twice.to_dict())


def test_masks_in_numpy_files(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.save("truth.npy", TRUTH)
    np.save("pred.npy", PRED)
    np.savez("both.npz", gt_masks=TRUTH, pred_masks=PRED, patient=np.arange(12) // 4)
    for at, part in enumerate((slice(5), slice(5, None))):
        np.savez(f"shard{at}.npz", a=TRUTH[part], b=PRED[part])
    calls = [{"data": "both.npz"}, {"data": "pred.npy", "truth_file": "truth.npy"}]
    for call in [*calls, {"data": "shard*.npz", "y_true": "a", "y_pred": "b"}]:
        assert_as_pixels(od.evaluate(**call).to_dict(), spelt_out(TRUTH, PRED))
        assert od.evaluate(**call).rows() == od.evaluate(TRUTH, PRED).rows()
    by_patient = od.evaluate(TRUTH, PRED, cluster=np.arange(12) // 4)
    assert_same(od.evaluate(data="both.npz", cluster="patient").to_dict(), by_patient.to_dict())
    assert run(["report", "both.npz", "--ignore", "2", "--format", "json"]) == 0
    assert_as_pixels(json.loads(capsys.readouterr().out), spelt_out(TRUTH, PRED, ignore=2))
    compared = od.compare(data={"old": "pred.npy", "new": "truth.npy"}, truth_file="truth.npy")
    assert compared["new"]["accuracy"].value == pytest.approx((TRUTH != PRED).mean())
    with pytest.raises(od.InputError, match="truth_file="):
        od.evaluate(data="pred.npy")


def test_pictures_beside_labels_are_no_masks(tmp_path):
    np.savez(tmp_path / "rows.npz", images=TRUTH, y_true=[0, 1] * 6, y_pred=[0, 0] * 6)
    assert od.evaluate(data=tmp_path / "rows.npz").n == 12


def test_an_interval_over_few_images_is_not_reliable():
    truth = RANDOM.integers(2, size=(20, 8, 8))
    assert od.evaluate(truth, truth, task="multiclass")["f1_macro"].reliable
    few = od.evaluate(truth[:19], truth[:19], task="multiclass")
    assert few["accuracy"].reason == "it rests on fewer than 20 images"
    assert od.check(few, "accuracy.low >= 0.5").status == "inconclusive"
    truth[:4, 0] = 2
    report = od.evaluate(truth, truth)
    assert report["accuracy"].reliable
    assert report["recall", 1].reliable
    assert report["recall", 2].reason == "its class occurs in fewer than 20 images"
    assert "fewer than 5 images (2)" in report["f1_macro"].reason


def test_scores_in_the_shape_of_the_masks():
    logits = RANDOM.normal(size=(*TRUTH.shape, 3))
    expected = spelt_out(TRUTH, logits=logits.reshape(-1, 3))
    for given in (logits, logits.transpose(0, 3, 1, 2)):
        assert_as_pixels(od.evaluate(TRUTH, logits=given).to_dict(), expected)
        assert od.evaluate(TRUTH, logits=given).rows() == od.evaluate(TRUTH, logits=logits.reshape(-1, 3)).rows()
    lone = logits[..., 0] + (TRUTH > 0)
    expected = spelt_out(TRUTH > 0, logits=lone.ravel(), task="binary")
    for given in (lone, lone[:, None]):
        assert_as_pixels(od.evaluate(TRUTH > 0, logits=given, task="binary").to_dict(), expected)


@pytest.mark.parametrize("shape", [(12, 3, 3, 3), (12, 3, 2, 2), (12, 3, 4)])
def test_scores_whose_axis_of_classes_is_unclear_are_refused(shape):
    with pytest.raises(od.InputError, match="which axis runs over the classes"):
        od.evaluate(TRUTH[:, :3, :3], logits=RANDOM.normal(size=shape))


def untrained(random):
    """Masks of a few classes, each with its own colour, and what a random network makes of their pictures."""
    classes = random.choice([2, 3, 5, 21])
    present = random.choice(classes, random.integers(2, classes + 1), replace=False)
    truth = random.choice(present, (random.choice([1, 8, 100]), 2, 2)).repeat(6, 1).repeat(6, 2)
    pictures = random.normal(size=(classes, 3))[truth] + random.normal(0, random.choice([0.1, 1]), (*truth.shape, 3))
    hidden = np.maximum(pictures @ random.normal(size=(3, 8)), 0)
    return truth, (hidden @ random.normal(size=(8, classes))).argmax(-1)


def test_untrained_models_are_not_stopped():
    random = np.random.default_rng(0)
    for _ in range(500):
        truth, pred = untrained(random)
        assert od.evaluate(truth, pred, task="multiclass")["accuracy"].value == pytest.approx(np.mean(truth == pred))


@pytest.mark.parametrize(("classes", "step"), [(2, 1), (3, 1), (3, 100), (30, 1)])
def test_a_trained_model_that_numbers_the_classes_differently_is_refused(classes, step):
    truth = RANDOM.integers(classes, size=(6, 20, 20))
    pred = np.where(RANDOM.random(truth.shape) < 0.95, truth, 0).clip(max=25)
    with pytest.raises(od.InputError, match="Number them alike"):
        od.evaluate((truth + 1) * step, pred)


def test_the_white_of_a_binary_picture_is_a_class():
    truth, pred = TRUTH % 2, PRED % 2
    assert od.evaluate(truth * 255, pred * 0)["accuracy"].value == np.mean(truth == 0)
    with pytest.raises(od.InputError, match="pass y_true > 0"):
        od.evaluate(truth * 255, pred)
    assert od.evaluate(truth * 255 > 0, pred, task="binary")["accuracy"].value == np.mean(truth == pred)
