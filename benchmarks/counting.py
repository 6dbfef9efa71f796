"""The printed report with weights, slices, clusters and masks, beside one read of its input."""

from functools import partial

import numpy as np

import offdiag as od
from benchmarks import data
from benchmarks.harness import Case, one_read

IMAGE = (250, 200)


def printed(*columns, **options):
    return str(od.evaluate(*columns, **options))


def row_cases(rows):
    truth, pred = data.labels(rows, 10)
    random = np.random.default_rng(1)
    weights, slices = random.lognormal(size=rows), random.integers(20, size=rows)
    shapes = {
        "weights": ({"sample_weight": weights}, 3, 50),
        "20 slices": ({"by": slices}, 3, 50),
        "weights and 20 slices": ({"sample_weight": weights, "by": slices}, None, 50),
        "1,000 clusters": ({"cluster": random.integers(1000, size=rows)}, None, None),
    }
    for name, (columns, reads, megabytes) in shapes.items():
        yield Case(
            f"Report, {rows:,} rows, 10 classes, {name}",
            partial(printed, truth, pred, **columns),
            [one_read(truth, pred, *columns.values(), most=reads)],
            megabytes,
        )


def masks_in_runs(pixels):
    """Runs of 50 pixels, predicted 5 pixels late."""
    truth = np.random.default_rng(0).integers(21, size=pixels // 50, dtype=np.uint8).repeat(50)
    return truth, np.roll(truth, 5)


def masks_of_objects(pixels):
    """Three discs on a background in each image, as in photographs, predicted a few pixels out of place."""
    random = np.random.default_rng(0)
    truth = np.zeros((pixels // (IMAGE[0] * IMAGE[1]), *IMAGE), np.uint8)
    down, across = np.ogrid[: IMAGE[0], : IMAGE[1]]
    for image in truth:
        for row, column, radius, label in random.integers((0, 0, 20, 1), (*IMAGE, 70, 21), (3, 4)).tolist():
            image[(down - row) ** 2 < radius**2 - (across - column) ** 2] = label
    return truth, np.roll(truth, (3, 5), axis=(1, 2))


def noisy_masks(pixels):
    """No runs at all, with 80% of the predictions copied from the truth."""
    random = np.random.default_rng(0)
    truth, guesses = random.integers(21, size=(2, pixels), dtype=np.uint8)
    return truth, np.where(random.integers(5, size=pixels, dtype=np.uint8) > 0, truth, guesses)


def mask_cases(scale):
    for kind, usual_images in (("uint8", 2000), ("int64", 400)):
        pixels = int(usual_images * scale) * IMAGE[0] * IMAGE[1]
        for name, build in (("objects", masks_of_objects), ("in runs", masks_in_runs), ("noisy", noisy_masks)):
            sides = [side.astype(kind, copy=False).reshape(-1, *IMAGE) for side in build(pixels)]
            yield Case(
                f"Report, {pixels:,} pixels of {kind} masks, {name}",
                partial(printed, *sides),
                [one_read(*sides, most=3)],
            )


def cases(scale):
    yield from row_cases(int(10_000_000 * scale))
    yield from mask_cases(scale)
