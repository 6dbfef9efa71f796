import json

import numpy as np
import pytest
from sklearn.metrics import f1_score, jaccard_score

import offdiag as od
from benchmarks.coverage import masks as simulation
from offdiag.cli import run
from offdiag.metrics.masks import OVERLAPS
from tests.samples import assert_same

RANDOM = np.random.default_rng(0)
# Most images lack some of the classes.
TRUTH = RANDOM.integers(5, size=(24, 2, 2)).repeat(3, 1).repeat(3, 2)
PRED = np.where(RANDOM.random(TRUTH.shape) < RANDOM.beta(1, 6, (24, 1, 1)), RANDOM.integers(5, size=TRUTH.shape), TRUTH)
VOID = np.where(RANDOM.random(TRUTH.shape) < 0.2, 255, TRUTH)
IDS, PATIENTS = [f"scan {at * 7 % 24}" for at in range(24)], np.arange(24) % 8
SCORERS = {"iou": jaccard_score, "dice": f1_score}


def by_scikit_learn(name, truth, pred, weights, classes):
    kept = (truth != 255) & (weights > 0)
    present = sorted({*truth[kept], *pred[kept]} & set(classes))
    if not present:
        return np.nan
    return SCORERS[name](truth[kept], pred[kept], labels=present, average="macro", sample_weight=weights[kept])


@pytest.mark.parametrize("name", SCORERS)
@pytest.mark.parametrize("weighted", [None, (24, 1, 1), TRUTH.shape])
@pytest.mark.parametrize(
    ("truth", "pred", "options", "classes"),
    [
        (TRUTH, PRED, {}, range(5)),
        (VOID, PRED, {"ignore": 255, "exclude": 0, "cluster": PATIENTS, "id": IDS}, range(1, 5)),
        ((TRUTH == 1) * 1, (PRED == 1) * 1, {"task": "binary"}, [1]),
        ((TRUTH == 1) * 1, (PRED == 1) * 1, {"task": "multiclass"}, [0, 1]),
    ],
)
def test_values_are_those_of_scikit_learn(name, weighted, truth, pred, options, classes):
    given = None if weighted is None else np.random.default_rng(1).random(weighted).squeeze()
    weights = np.broadcast_to(1.0 if given is None else given.reshape(weighted), truth.shape)
    report = od.evaluate(truth, pred, sample_weight=given, **options)
    assert report[f"{name}_pooled"] == pytest.approx(by_scikit_learn(name, truth, pred, weights, classes))
    each = np.array([by_scikit_learn(name, *image, classes) for image in zip(truth, pred, weights, strict=True)])
    scored, image_weights = ~np.isnan(each), weights.mean(axis=(1, 2), where=truth != 255)
    assert report[f"{name}_per_image"] == pytest.approx(np.average(each[scored], weights=image_weights[scored]))
    expected = {options.get("id", range(24))[at]: each[at] for at in scored.nonzero()[0]}
    assert {row["image"]: row[name] for row in report.images.worst(None)} == pytest.approx(expected)
    assert report.images.empty == (~scored).sum()


@pytest.mark.parametrize("columns", [{}, {"cluster": PATIENTS}, {"id": IDS}, {"cluster": PATIENTS, "id": IDS}])
def test_saved_shards_keep_their_images(columns, tmp_path):
    shards = []
    for at, part in enumerate((slice(7), slice(7, None))):
        own = {name: column[part] for name, column in columns.items()}
        od.Tally(task="multiclass", ignore=255).update(VOID[part], PRED[part], **own).save(tmp_path / f"{at}")
        shards.append(od.Tally.load(tmp_path / f"{at}"))
    assert_same(sum(shards).report().to_dict(), od.evaluate(VOID, PRED, ignore=255, **columns).to_dict())
    if "id" in columns:
        with pytest.raises(od.InputError, match="id repeats"):
            shards[0] + shards[0]


@pytest.mark.parametrize("name", OVERLAPS)
def test_laws(name):
    estimate, order = od.evaluate(TRUTH, PRED)[name], RANDOM.permutation(24)
    assert_same(od.evaluate(TRUTH[order].astype(str), PRED[order].astype(str))[name].to_dict(), estimate.to_dict())
    times = np.arange(24) % 3
    repeated = od.evaluate(TRUTH.repeat(times, 0), PRED.repeat(times, 0))[name]
    assert od.evaluate(TRUTH, PRED, sample_weight=times)[name] == pytest.approx(repeated)
    # Copies of an image in one cluster are no new evidence.
    twice = od.evaluate(TRUTH.repeat(2, 0), PRED.repeat(2, 0), cluster=np.arange(24).repeat(2))[name]
    assert_same(twice.to_dict(), estimate.to_dict())
    with pytest.raises(od.InputError, match="needs masks"):
        od.evaluate(TRUTH.ravel(), PRED.ravel())[name]


def test_the_classic_interval_and_the_bootstrap_follow_the_spread_of_the_images():
    from scipy.stats import sem, t

    report = od.evaluate(TRUTH, PRED, interval="classic")
    error = sem([row["iou"] for row in report.images.worst(None)])
    assert report["iou_per_image"].high - report["iou_per_image"] == pytest.approx(t.ppf(0.975, 23) * error)
    drawn = od.evaluate(TRUTH, PRED, interval="bootstrap")["iou_per_image"]
    assert drawn.high - drawn.low == pytest.approx(2 * 1.96 * error, rel=0.1)


@pytest.mark.parametrize("paired", [False, True])
def test_intervals_hold_on_twenty_skewed_images(paired):
    found = simulation.coverage(simulation.SKEWED, paired, runs=150, population=10_000)
    assert min(figure.coverage for figure in found.values()) >= 92


@pytest.mark.parametrize("cluster", [None, PATIENTS])
def test_rules_rankings_slices_periods_and_histories(cluster):
    options = {"metrics": "dice_per_image", "cluster": cluster}
    alone = od.evaluate(TRUTH, PRED, **options)
    assert od.check(alone, "dice_per_image.value >= 0.5").status == "pass"
    assert od.check(alone, "iou_per_image.value >= 0.99").status == "fail"
    compared = od.compare(TRUTH, {"a": PRED, "b": TRUTH, "c": PRED * (PRED < 3)}, **options)
    assert [entry.name for entry in compared.ranking] == ["b", "a", "c"]
    assert compared["b"]["dice_per_image"] == pytest.approx(1 - alone["dice_per_image"])
    days = np.datetime64("2026-01-05") + np.arange(24)
    for by in ({"by": np.arange(24) // 7}, {"by": days, "by_bins": "week"}):
        sliced = od.evaluate(TRUTH, PRED, **by, **options)
        first = next(iter(sliced.slices.values()))
        assert first["dice_per_image"] == pytest.approx(od.evaluate(TRUTH[:7], PRED[:7])["dice_per_image"])
        assert "dice_per_image" in str(sliced) + str(sliced.slices.gaps("dice_per_image"))
    evaluator = od.Evaluator()
    for pred in (PRED, TRUTH, PRED):
        evaluator.evaluate(TRUTH, pred, cluster=cluster)
    assert evaluator.best().epoch == evaluator.best("dice_per_image").epoch == 2


def test_every_format_has_the_rule_and_the_worst_images(tmp_path):
    ids = [f"<b>{at}" for at in range(24)]
    report = od.evaluate(TRUTH, PRED, id=ids)
    assert str(report).startswith(f"Mean IoU is {report['iou_pooled']} pooled and {report['iou_per_image']} as")
    worst = report.images.worst(1)[0]["image"]
    for suffix in ("txt", "md", "html"):
        report.save(tmp_path / f"report.{suffix}")
        text = (tmp_path / f"report.{suffix}").read_text()
        assert "A class absent from both" in text
        assert "worst of 24 images" in text
        assert (worst in text) == (suffix == "txt")
    saved = json.loads(json.dumps(report.to_dict()))
    assert saved["images"]["worst"][0]["image"] == worst
    assert {"iou", "dice"} <= saved["classes"][0].keys()
    assert "the background counts only with" in str(od.evaluate(TRUTH == 1, PRED == 1, task="binary"))


def test_masks_with_no_foreground_have_no_score():
    report = od.evaluate(TRUTH * 0, PRED * 0, task="binary")
    assert all(np.isnan(report[name]) for name in OVERLAPS)
    assert report.images.worst() == []
    assert "(24 images)" in str(report)


def test_clusters_that_cut_through_images_give_no_means_over_images():
    report = od.evaluate(TRUTH, PRED, cluster=RANDOM.integers(30, size=TRUTH.shape))
    assert report.images is None
    assert "iou_per_image" not in report


def test_other_images_are_compared_unpaired():
    sides = {"last": od.evaluate(TRUTH, PRED), "this": od.evaluate(TRUTH[:20], TRUTH[:20])}
    result = od.compare_unpaired(sides)
    assert result["this"]["iou_per_image"] == pytest.approx(1 - sides["last"]["iou_per_image"])
    assert np.isnan(result["this"].at_same_mix("iou_per_image"))
    assert "iou_per_image" in str(result)


def test_a_baseline_keeps_the_images_and_their_patients(tmp_path, capsys):
    for name, pred in {"old": TRUTH, "new": PRED}.items():
        np.savez(tmp_path / name, y_true=TRUTH, y_pred=pred, patient=PATIENTS, scan=IDS)
    files = [str(tmp_path / "new.npz"), "--baseline", str(tmp_path / "old.npz")]
    run(["check", *files, "--cluster", "patient", "--id", "scan", "--require", "delta(iou_per_image) >= 0"])
    expected = od.compare(TRUTH, {"old": TRUTH, "new": PRED}, cluster=PATIENTS)["new"]["iou_per_image"]
    assert f"{expected.value:+.4f} [{expected.low:+.4f}, {expected.high:+.4f}]" in capsys.readouterr().out


@pytest.mark.parametrize("columns", [{}, {"id": IDS}, {"id": IDS, "cluster": np.arange(24) // 2}])
def test_a_diagnosis_takes_one_failed_image_for_one_draw(columns):
    truth = TRUTH.repeat(4, 1).repeat(4, 2)
    pred = np.concatenate([(truth[:1] + 1) % 5, truth[1:]])
    assert not od.diagnose(truth, pred, by=np.arange(24) % 2, **columns).segments
