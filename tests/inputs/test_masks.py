import numpy as np
import pytest

import offdiag as od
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
    assert_same(report.to_dict(), flat.to_dict())
    assert report.rows() == flat.rows()


def test_weights_of_another_shape_are_refused():
    with pytest.raises(od.InputError, match="sample_weight has shape"):
        od.evaluate(TRUTH, PRED, sample_weight=np.ones((12, 5, 4)))


def test_one_mask_with_several_classes_settles_the_task():
    assert od.evaluate(TRUTH, PRED * 0)["accuracy"].value == (TRUTH == 0).mean()
    with pytest.raises(od.InputError, match="task='binary'"):
        od.evaluate(TRUTH % 2, PRED * 0)
