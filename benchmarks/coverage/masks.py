"""Coverage on masks. Run it with `python -m benchmarks.coverage masks`."""

from dataclasses import dataclass
from functools import partial

import numpy as np

import offdiag as od
from benchmarks.coverage.figures import figures, grid

METRICS = ["iou_pooled", "iou_per_image", "dice_pooled", "dice_per_image", "accuracy", ("iou", 1)]
SIDE = 16
FLOOR = 92


@dataclass(frozen=True)
class Scene:
    """Each image holds one object, of uneven size. The model gets a share of the pixels wrong, which varies."""

    name: str
    images: int
    classes: int
    # The beta distribution of that share.
    errors: tuple[float, float] = (2, 18)
    empty: float = 0.0
    images_a_patient: int = 1
    weighted: bool = False

    def draw(self, random, images):
        patients, pixels = np.arange(images) // self.images_a_patient, np.arange(SIDE * SIDE)
        size = random.lognormal(3.6, 0.7, (images, 1)) * (random.random((images, 1)) >= self.empty)
        truth = (pixels < size) * random.integers(1, self.classes, (images, 1))
        wrong = random.beta(*self.errors, images)[patients, None]
        # The second model halves the first one's errors, and has slips of its own.
        rates = wrong, wrong / 2 + random.beta(1, 60, (images, 1))
        other = (truth + random.integers(1, self.classes, truth.shape)) % self.classes
        near = pixels < 2 * size + 4 * (random.random((images, 1)) < 0.3)
        old, new = (np.where(near & (random.random(truth.shape) < rate), other, truth) for rate in rates)
        columns = {"task": "binary" if self.classes == 2 else "multiclass"}
        if self.images_a_patient > 1:
            columns["cluster"] = patients
        if self.weighted:
            columns["sample_weight"] = random.lognormal(0, 0.7, images)
        return [x.reshape(images, SIDE, SIDE).astype(np.uint8) for x in (truth, old, new)], columns

    def result(self, random, images, paired, **options):
        (truth, old, new), columns = self.draw(random, images)
        if paired:
            return od.compare(truth, {"old": old, "new": new}, **columns, **options)["new"]
        return od.evaluate(truth, old, **columns, **options)


SKEWED = Scene("20, very skewed", 20, 3, errors=(0.15, 1.5))
SCENES = [
    Scene("20 images", 20, 3),
    SKEWED,
    Scene("100, very skewed", 100, 3, errors=(0.15, 1.5)),
    Scene("60, binary, half empty", 60, 2, errors=(1, 5), empty=0.5),
    Scene("25 patients of 4", 100, 4, errors=(1, 5), images_a_patient=4),
    Scene("200, weighted", 200, 3, errors=(1, 5), weighted=True),
]


def coverage(scene, paired, runs, population=60_000):
    """Each metric's `Figure`."""
    random = np.random.default_rng(0)
    whole = scene.result(random, population, paired, interval=None)
    samples = (scene.result(random, scene.images, paired) for _ in range(runs))
    return figures(samples, {metric: whole[metric].value for metric in METRICS})


def tables(pool, runs):
    designs = [("masks", "Masks, by images", False), ("paired masks", "Differences between two models on masks", True)]
    return [
        partial(grid, key, title, runs, SCENES, pool.map(partial(coverage, paired=paired, runs=runs), SCENES), FLOOR)
        for key, title, paired in designs
    ]
