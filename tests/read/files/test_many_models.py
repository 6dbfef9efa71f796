"""A file for each of many models, lined up by id or by position."""

import numpy as np
import pytest

import offdiag as od
from offdiag.errors import InputError

RNG = np.random.default_rng(0)
TRUTH = RNG.choice(["cat", "dog", "fox"], 60)
SAID = {f"m{at}": np.where(RNG.random(60) < 0.6, TRUTH, RNG.permutation(TRUTH)) for at in range(6)}
# Each file spells its ids in one of these ways.
SPELLINGS = ["{}", " {}", "{} ", "{}.0", "{}\u00a0", "\u3000{}"]


@pytest.fixture
def files(write):
    def files(*, ids=True, changed=lambda lines: lines):
        paths, rng = {}, np.random.default_rng(1)
        for (name, said), spelling in zip(SAID.items(), SPELLINGS, strict=True):
            order = rng.permutation(60) if ids else range(60)
            lines = [f"{spelling.format(at)}," * ids + f"{TRUTH[at]},{said[at]}\n" for at in order]
            lines = changed(lines) if name == "m4" else lines
            paths[name] = write("id," * ids + "y_true,y_pred\n" + "".join(lines), f"{name}.csv")
        return paths

    return files


@pytest.mark.parametrize("ids", [True, False])
@pytest.mark.parametrize("models", [2, 6])
def test_the_files_compare_as_the_arrays_do(files, ids, models):
    names, paths = list(SAID)[-models:], files(ids=ids)
    ours = od.compare(data={name: paths[name] for name in names})
    arrays = od.compare(TRUTH, {name: SAID[name] for name in names})
    for name in names[1:]:
        found, expected = ours[name]["accuracy"], arrays[name]["accuracy"]
        assert (found.value, found.low, found.high) == pytest.approx((expected.value, expected.low, expected.high))


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        (lambda lines: lines[1:], "1 id is in .*m0.csv but missing from .*m4.csv"),
        (lambda lines: lines[1:] + lines[-1:], "1 id is repeated in 'id' in .*m4.csv"),
        (lambda lines: [*lines[:5], lines[5][:-4] + "\n", *lines[6:]], "line 7 of .*m4.csv.* is empty"),
    ],
)
def test_a_fault_in_one_file_is_named(files, changed, message):
    with pytest.raises(InputError, match=message):
        od.compare(data=files(changed=changed))


@pytest.mark.parametrize("models", [2, 6])
def test_ids_that_share_a_hash_in_duckdb_are_not_paired(write, models):
    def file(at, last_id):
        rows = f"scan_001_slice00,0,0\nscan_002_slice00,1,1\n{last_id},1,0\n"
        return write("id,y_true,y_pred\n" + rows, f"m{at}.csv")

    last_ids = ["scan_038_slice00"] * (models - 1) + ["scan_033_slice07"]
    paths = {f"m{at}": file(at, last_id) for at, last_id in enumerate(last_ids)}
    with pytest.raises(InputError, match=r"missing from .*m0\.csv: 'scan_033_slice07'"):
        od.compare(data=paths)
