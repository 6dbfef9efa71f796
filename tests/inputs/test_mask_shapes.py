import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.special import softmax
from sklearn.metrics import jaccard_score, log_loss

import offdiag as od
from offdiag.cli import run
from tests.samples import assert_same

RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.integers(3, size=(6, 4, 5))
LOGITS = (RANDOM.normal(size=(6, 4, 5, 3)) + np.eye(3)[TRUTH]).transpose(0, 3, 1, 2)
PRED = LOGITS.argmax(1)
SIZES = [(4, 5), (2, 5), (3, 2), (4, 4), (2, 2), (4, 3)]
NAMES = ["iou_pooled", "iou_per_image", "dice_pooled", "dice_per_image", "accuracy"]


def one_hot(masks, axis=1):
    return np.moveaxis(np.eye(3)[masks], -1, axis)


def cropped(stack):
    return [image[..., :height, :width] for image, (height, width) in zip(stack, SIZES, strict=True)]


def assert_alike(found, expected):
    assert_same({name: found[name].to_dict() for name in NAMES}, {name: expected[name].to_dict() for name in NAMES})


FORMS = {
    "logits": {"y_true": TRUTH, "logits": LOGITS},
    "logits last": {"y_true": TRUTH, "logits": LOGITS.transpose(0, 2, 3, 1), "class_axis": -1},
    "proba": {"y_true": TRUTH, "proba": np.exp(LOGITS) / np.exp(LOGITS).sum(1, keepdims=True), "class_axis": 1},
    "one-hot truth": {"y_true": one_hot(TRUTH), "logits": LOGITS, "class_axis": 1},
    "one-hot both": {"y_true": one_hot(TRUTH, -1), "y_pred": one_hot(PRED, -1), "class_axis": 3},
    "one-hot predictions": {"y_true": TRUTH, "y_pred": one_hot(PRED), "class_axis": 1},
    "lone channel": {"y_true": TRUTH[:, None], "y_pred": PRED, "task": "multiclass"},
    "lone channel, logits": {"y_true": TRUTH[:, None], "logits": LOGITS, "class_axis": 1},
    "volumes": {"y_true": TRUTH.reshape(6, 2, 2, 5), "logits": LOGITS.reshape(6, 3, 2, 2, 5)},
    "a list beside a stack": {"y_true": list(TRUTH), "logits": LOGITS},
    "lists": {"y_true": list(TRUTH), "logits": list(LOGITS), "class_axis": 0},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_numbers(form):
    given, expected = dict(FORMS[form]), od.evaluate(TRUTH, PRED)
    assert_alike(od.evaluate(**given), expected)
    options = {name: given.pop(name) for name in ("task", "class_axis") if name in given}
    tally = od.Tally(**options)
    for part in (slice(2), slice(2, None)):
        tally.update(**{name: column[part] for name, column in given.items()})
    assert_alike(tally.report(), expected)
    assert_alike(od.Evaluator(**options).evaluate(**given), expected)


def test_tensors():
    torch = pytest.importorskip("torch")
    truth, logits = torch.tensor(TRUTH), torch.tensor(LOGITS, requires_grad=True)
    assert_alike(od.evaluate(truth, logits=logits), od.evaluate(TRUTH, PRED))
    assert_alike(od.evaluate(list(truth), logits=list(logits)), od.evaluate(TRUTH, PRED))


@pytest.mark.parametrize(("threshold", "cut"), [(None, 0.5), (0.7, 0.7)])
def test_one_sigmoid_channel(threshold, cut):
    truth, proba = TRUTH == 1, 1 / (1 + np.exp(-3 * LOGITS[:, 1:2]))
    expected = od.evaluate(truth, proba[:, 0] >= cut, task="binary")
    assert_alike(od.evaluate(truth, proba=proba, threshold=threshold), expected)
    assert_alike(od.Tally(class_axis=1, threshold=threshold).update(truth[:, None], proba=proba).report(), expected)
    with pytest.raises(od.InputError, match="probabilities"):
        od.Tally().update(truth, logits=proba)


def test_images_of_different_sizes():
    truth, pred = cropped(TRUTH), cropped(PRED)
    report = od.evaluate(truth, pred)
    alone = [od.evaluate(a[None], b[None], task="multiclass")["iou_pooled"] for a, b in zip(truth, pred, strict=True)]
    assert report["iou_per_image"] == pytest.approx(np.mean(alone))
    assert_alike(od.evaluate(truth, logits=cropped(LOGITS)), report)
    assert_alike(od.evaluate(truth, pred, sample_weight=[np.ones(size) for size in SIZES]), report)
    assert len(report.rows(limit=None)) == sum((a != b).sum() for a, b in zip(truth, pred, strict=True))


def test_the_logits_of_a_large_stack_are_not_kept(monkeypatch):
    truth, logits = np.tile(TRUTH, (10, 40, 30)).astype(np.uint8), np.tile(LOGITS, (10, 1, 40, 30)).astype(np.float32)
    monkeypatch.setattr("offdiag.tally.state.MAX_EXACT_SCORES", 1000)
    od.evaluate(TRUTH, PRED)
    tracemalloc.start()
    report = od.evaluate(truth, logits=logits)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < logits.nbytes / 4
    assert_alike(report, od.evaluate(truth, logits.argmax(1)))
    with pytest.raises(od.InputError, match="metrics="):
        report["log_loss"]


def test_rows_behind_scores_that_were_not_kept(monkeypatch):
    monkeypatch.setattr("offdiag.inputs.masks.FEW_SCORES", 0)
    report = od.evaluate(TRUTH == 1, logits=LOGITS[:, 1:2], threshold=1)
    assert len(report.rows(limit=None)) == ((TRUTH == 1) != (LOGITS[:, 1] >= 1)).sum()


def test_a_tally_keeps_scores_for_a_metric_that_needs_them():
    tally = od.Tally(metrics="log_loss", labels=range(3)).update(TRUTH, logits=LOGITS)
    assert tally.report()["log_loss"] == pytest.approx(od.evaluate(TRUTH, logits=LOGITS)["log_loss"])


def test_channels_are_classes():
    logits = LOGITS - np.array([0, 0, 99])[:, None, None]
    assert od.Tally().update(TRUTH % 2, logits=logits).report().task == "multiclass"
    with pytest.raises(od.InputError, match="labels="):
        od.Tally().update(TRUTH + 1, logits=LOGITS)
    shifted = od.Tally(labels=[3, 2, 1]).update(3 - TRUTH, logits=LOGITS).report()
    assert_alike(shifted, od.evaluate(TRUTH, PRED))
    named = od.evaluate(one_hot(TRUTH), one_hot(PRED), class_axis=1, labels=["sky", "car", "road"])
    assert named["iou", "car"] == od.evaluate(TRUTH, PRED)["iou", 1]


def test_a_missing_score_or_class_is_missing():
    logits, hot = LOGITS.copy(), one_hot(TRUTH)
    logits[0, 1, 0, 0], hot[0, :, 0, 0] = np.nan, 0
    for given in ({"y_true": TRUTH, "logits": logits}, {"y_true": hot, "y_pred": PRED}):
        with pytest.raises(od.InputError, match="missing"):
            od.Tally(class_axis=1).update(**given)
        assert od.Tally(class_axis=1, missing="drop").update(**given).n == TRUTH.size - 1


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        ({"y_true": [0, 1], "y_pred": [0, 1], "class_axis": 1}, "there are none"),
        ({"data": {"y_true": [0, 1], "y_pred": [0, 1]}, "class_axis": 1}, "there are none"),
        ({"y_true": TRUTH, "y_pred": PRED, "class_axis": 1}, "drop it"),
        ({"y_true": TRUTH, "logits": LOGITS, "class_axis": 0}, "images first"),
        ({"y_true": TRUTH, "logits": LOGITS, "class_axis": -1}, "class_axis="),
        ({"y_true": TRUTH[:, :3, :3], "logits": LOGITS[:, :, :3, :3]}, "class_axis=1"),
        ({"y_true": one_hot(TRUTH), "y_pred": one_hot(PRED), "task": "binary"}, "class_axis=1"),
        ({"y_true": one_hot(TRUTH, -1), "y_pred": PRED}, "class_axis=-1"),
        ({"y_true": TRUTH, "y_pred": LOGITS, "class_axis": 1}, "logits="),
        ({"y_true": LOGITS > 0, "y_pred": LOGITS > 0, "class_axis": 1}, "overlap"),
        ({"y_true": cropped(TRUTH), "y_pred": list(PRED)}, "in image 1"),
        ({"y_true": list(TRUTH), "y_pred": list(PRED)[1:]}, "6 images"),
        ({"y_true": TRUTH, "y_pred": PRED, "id": [1, 2, 3, 4, 5, 1]}, "id repeats"),
    ],
)
def test_unclear_input_is_refused(given, advice):
    with pytest.raises(od.InputError, match=advice):
        od.evaluate(**given)


def test_folders_with_a_file_for_each_image(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for folder, stack in {"truth": TRUTH, "pred": PRED, "logits": LOGITS}.items():
        (tmp_path / folder).mkdir()
        for name, image in zip("abcdef", cropped(stack), strict=True):
            np.save(f"{folder}/{name}.npy", image)
    expected = od.evaluate(cropped(TRUTH), cropped(PRED), id=list("abcdef"))
    assert_alike(od.evaluate(data="logits", truth_file="truth", logits="values", class_axis=0), expected)
    assert run(["report", "pred", "--truth-file", "truth", "--format", "json"]) == 0
    assert_same(json.loads(capsys.readouterr().out)["images"], expected.images.to_dict())
    (tmp_path / "pred/a.npy").rename("pred/a0.npy")
    with pytest.raises(od.InputError, match="only one side has 'a', 'a0'"):
        od.evaluate(data="pred", truth_file="truth")
    assert_alike(od.evaluate(data="pred", truth_file="truth", row_order=True), expected)


def test_logits_and_ids_in_an_archive(tmp_path):
    np.savez(tmp_path / "run.npz", y_true=one_hot(TRUTH), out=LOGITS, name=list("abcdef"))
    report = od.evaluate(data=tmp_path / "run.npz", logits="out", id="name", class_axis=1)
    assert report.images.worst() == od.evaluate(TRUTH, PRED, id=list("abcdef")).images.worst()


@pytest.mark.parametrize("options", [{}, {"class_axis": 1}, {"metrics": [*NAMES, "log_loss"]}])
def test_trainer_metrics(options):
    truth = np.where(RANDOM.random(TRUTH.shape) < 0.1, -100, TRUTH)
    metrics = od.TrainerMetrics(**options)
    assert "iou_per_image" in metrics((LOGITS, truth))
    assert_alike(metrics.report, od.evaluate(truth, PRED, ignore=-100))


@pytest.mark.parametrize("options", [{}, {"metrics": [*NAMES, "log_loss"]}])
def test_trainer_metrics_with_one_sigmoid_channel(options):
    metrics, truth = od.TrainerMetrics(class_axis=1, threshold=1, **options), (TRUTH == 1).astype(np.float32)
    metrics((LOGITS[:, 1:2], truth[:, None]))
    assert_alike(metrics.report, od.evaluate(truth, LOGITS[:, 1] >= 1, task="binary"))


@pytest.mark.parametrize("outputs", [{"y_pred": PRED}, {"logits": LOGITS}])
def test_columns_of_images_keep_their_order_and_show_beside_pixels(outputs):
    sites = pd.Series(pd.Categorical(["z", "a"] * 3, ["z", "a"]), index=range(10, 16))
    report = od.evaluate(TRUTH, **outputs, by=sites, id=list("abcdef"), show={"site": sites})
    assert list(report.slices) == ["z", "a"]
    for row in report.rows(limit=None):
        assert (row["image"], row["site"]) == ("abcdef"[row["row"] // 20], sites.iloc[row["row"] // 20])


def test_black_and_white_masks_are_scored_on_their_foreground():
    truth, pred = TRUTH == 1, PRED == 1
    assert_alike(od.evaluate(truth * 255, pred * 255), od.evaluate(truth, pred, task="binary"))
    both = od.evaluate(truth * 255, pred * 255, task="multiclass")
    assert_alike(both, od.evaluate(truth, pred, task="multiclass"))


def test_one_hot_masks_that_lack_their_background_are_told_to_add_it():
    with pytest.raises(od.InputError, match="background, give it a channel"):
        od.evaluate(one_hot(TRUTH)[:, 1:], one_hot(PRED)[:, 1:], class_axis=1)


def test_colours_do_not_pass_for_volumes():
    palette = np.array([[0, 0, 0], [128, 0, 0], [0, 128, 0]], np.uint8)
    with pytest.raises(od.InputError, match="colour"):
        od.evaluate(palette[TRUTH], palette[PRED])
    volumes = od.evaluate(palette[TRUTH][:, None], palette[PRED][:, None], class_axis=1)
    assert volumes.n == 3 * TRUTH.size
    with_void = np.where(palette[TRUTH] > 0, 255, TRUTH[..., None])
    assert od.evaluate(with_void, with_void % 255, ignore=255).n == (with_void != 255).sum()


@pytest.mark.parametrize("cut", [3, 4])
def test_a_list_of_batches_does_not_pass_for_volumes(cut):
    truth, pred = np.split(TRUTH, [cut]), np.split(PRED, [cut])
    with pytest.raises(od.InputError, match="batches of images or volumes"):
        od.evaluate(truth, pred)
    volumes = od.evaluate([x[None] for x in truth], [x[None] for x in pred], class_axis=1)
    assert len(volumes.images) == 2


def test_a_tally_refuses_a_list_of_batches_and_takes_them_one_at_a_time():
    batches = np.split(TRUTH, [4])
    with pytest.raises(od.InputError, match="batches of images or volumes"):
        od.Tally(task="multiclass").update(batches, batches)
    tally = od.Tally(task="multiclass")
    for batch in batches:
        tally.update(list(batch), list(batch))
    assert len(tally.report().images) == len(TRUTH)
    volumes = [TRUTH[:2], TRUTH[2:]]
    assert len(od.Tally(task="multiclass").update(volumes, volumes).report().images) == 2


@pytest.mark.parametrize("axis", [-1, 4])
def test_batches_with_their_classes_last_do_not_pass_for_volumes(axis):
    batches = np.split(TRUTH, [4])
    logits = [3 * np.eye(TRUTH.max() + 1)[batch] for batch in batches]
    with pytest.raises(od.InputError, match="batches of images or volumes"):
        od.Tally(class_axis=axis).update(batches, logits=logits)
    volumes = od.evaluate(batches, logits=[np.moveaxis(each, -1, 0) for each in logits], class_axis=1)
    assert len(volumes.images) == 2
    images = od.evaluate(list(batches[0]), logits=list(logits[0]), class_axis=-1)
    assert len(images.images) == 4


def test_a_tally_refuses_a_channel_that_runs_backwards():
    truth = (TRUTH == 1).astype(int)
    proba = 0.1 + 0.6 * truth + 0.2 * (PRED == 1)
    with pytest.raises(od.InputError, match="low where that class is true"):
        od.Tally(task="binary", positive=0).update(truth, proba=proba).report()
    for mended in (1 - proba, {1: proba}):
        assert od.Tally(task="binary", positive=0).update(truth, proba=mended).report()["iou_pooled"].value == 1


def test_masks_added_to_plain_pixels_are_refused_with_the_cause():
    tally = od.Tally(task="multiclass").update(TRUTH.ravel(), PRED.ravel())
    with pytest.raises(od.InputError, match="kept no images"):
        tally.update(TRUTH, PRED)


@pytest.mark.parametrize("void", [255, -1])
@pytest.mark.parametrize("route", ["kept", "spared", "tally"])
def test_a_void_value_never_gets_the_channel_of_an_absent_class(route, void, monkeypatch):
    def report(**options):
        if route == "tally":
            return od.Tally(metrics=["iou_pooled", "log_loss"], **options).update(truth, logits=LOGITS).report()
        return od.evaluate(truth, logits=LOGITS, **options)

    if route == "spared":
        monkeypatch.setattr("offdiag.inputs.masks.FEW_SCORES", 0)
    truth, known = np.where(TRUTH == 2, void, TRUTH), TRUTH != 2
    with pytest.raises(od.InputError, match=f"the true masks hold {void}"):
        report()
    found = report(ignore=void)
    assert found["iou_pooled"] == pytest.approx(jaccard_score(TRUTH[known], PRED[known], average="macro"))
    if route != "spared":
        proba = softmax(LOGITS.transpose(0, 2, 3, 1)[known], axis=1)
        assert found["log_loss"] == pytest.approx(log_loss(TRUTH[known], proba, labels=[0, 1, 2]))


def test_a_tally_joins_kept_scores_of_batches_with_and_without_a_class():
    truth = np.concatenate([TRUTH[:3] % 2, TRUTH[3:]])
    tally = od.Tally(metrics="log_loss").update(truth[:3], logits=LOGITS[:3]).update(truth[3:], logits=LOGITS[3:])
    proba = softmax(LOGITS.transpose(0, 2, 3, 1).reshape(-1, 3), axis=1)
    assert tally.report()["log_loss"] == pytest.approx(log_loss(truth.ravel(), proba))


@pytest.mark.parametrize("axis", [1, -1])
@pytest.mark.parametrize("channels", [3, 4])
def test_colours_are_refused_with_transparency_and_with_their_channels_first(channels, axis):
    palette = np.array([[0, 0, 0, 255], [128, 0, 0, 255], [0, 128, 0, 255]], np.uint8)[:, :channels]
    truth, pred = (np.moveaxis(palette[masks.repeat(2, 1)], -1, axis) for masks in (TRUTH, PRED))
    with pytest.raises(od.InputError, match="colour"):
        od.evaluate(truth, pred)
    volumes = od.evaluate(truth[:, None], pred[:, None], class_axis=1)
    assert volumes["accuracy"] == pytest.approx((truth == pred).mean())


def test_black_and_white_predictions_are_refused_beside_a_truth_of_0_and_1():
    truth, pred = (TRUTH == 1).astype(np.uint8), (PRED == 1) * 255
    with pytest.raises(od.InputError, match="pass y_pred > 0"):
        od.evaluate(truth, pred)
    mended = od.evaluate(truth, pred > 0, task="binary")
    assert mended["iou_pooled"] == pytest.approx(jaccard_score(truth.ravel(), pred.ravel() > 0))
    assert od.evaluate(truth, pred, labels=[0, 1, 255])["recall", 1] == 0


@pytest.mark.parametrize("axis", [1, -1])
def test_one_hot_masks_saved_as_pictures_are_not_read_as_volumes(axis):
    numbers = np.random.default_rng(0).integers(5, size=(4, 8, 8))
    pictures = np.moveaxis(255 * np.eye(5, dtype=np.uint8)[numbers], -1, axis)
    with pytest.raises(od.InputError, match=f"divide it by 255 and pass class_axis={axis}"):
        od.evaluate(pictures, pictures[::-1])


@pytest.mark.parametrize("axis", [1, -1])
@pytest.mark.parametrize("hot", [1, 255])
@pytest.mark.parametrize("sizes_differ", [False, True])
def test_one_hot_masks_without_a_background_channel_are_not_scored_as_volumes(axis, hot, sizes_differ):
    truth, pred = (np.delete(one_hot(x.repeat(3, 0), axis), 0, axis) * hot for x in (TRUTH, PRED))
    if sizes_differ:
        truth, pred = ([image[:, 1:] if at % 2 else image for at, image in enumerate(x)] for x in (truth, pred))
    with pytest.raises(od.InputError, match=f"add a channel for the background and pass class_axis={axis}"):
        od.evaluate(truth, pred, task="multiclass")


def test_small_objects_in_single_slices_are_still_volumes():
    volumes = np.zeros((2, 8, 64, 64), np.uint8)
    volumes[0, 2, :7, :7] = volumes[1, 5, 20:27, 20:27] = 1
    assert od.evaluate(volumes, volumes, task="multiclass")["iou_pooled"].value == 1


def test_large_objects_in_single_slices_are_volumes_if_the_task_is_binary():
    volumes = np.zeros((2, 16, 64, 64), np.uint8)
    volumes[0, 3, 10:30, 10:30] = volumes[1, 9, 10:30, 10:30] = 1
    with pytest.raises(od.InputError, match="If these are volumes, pass task='binary'"):
        od.evaluate(volumes, volumes)
    assert od.evaluate(volumes, np.roll(volumes, 2, -1), task="binary")["iou_pooled"].value == pytest.approx(18 / 22)


@pytest.mark.parametrize(
    ("void", "options"), [(255, {"ignore": 255}), (-1, {"ignore": -1}), (np.nan, {"missing": "drop"})]
)
def test_a_void_pixel_does_not_hide_one_hot_masks(void, options):
    pred = one_hot(TRUTH.repeat(3, 0), 1)[:, 1:].astype(float)
    truth = pred.copy()
    truth[:, :, 0, 0] = void
    with pytest.raises(od.InputError, match="add a channel for the background"):
        od.evaluate(truth, pred, task="multiclass", **options)


def test_volumes_without_pixels_are_refused():
    with pytest.raises(od.InputError):
        od.evaluate(*np.zeros((2, 2, 3, 0, 4), int), task="binary")


def test_a_thin_line_beside_a_lone_channel_is_not_one_hot():
    lines = np.eye(64, dtype=np.uint8)[None, None].repeat(2, 0)
    lines[..., 0, :] = 0
    assert od.evaluate(lines, lines, task="multiclass")["iou_pooled"].value == 1


@pytest.mark.parametrize("form", [np.ndarray.tolist, Image.fromarray])
def test_masks_as_nested_lists_or_pictures_are_told_how_to_become_arrays(form):
    truth, pred = ([form(mask) for mask in x.astype(np.uint8)] for x in (TRUTH, PRED))
    with pytest.raises(od.InputError, match=r"make each one an array with np\.asarray"):
        od.evaluate(truth, pred)
    assert_alike(od.evaluate(list(map(np.asarray, truth)), list(map(np.asarray, pred))), od.evaluate(TRUTH, PRED))
