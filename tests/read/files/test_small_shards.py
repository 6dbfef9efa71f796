"""Small shards share the layout of the one before, and must read as each does when it is opened by itself."""

import gzip
from collections import Counter

import pytest

from offdiag.errors import InputError
from offdiag.read.formats import opening, small_shards

HEADER = "y_true,y_pred,n,m\n"
ROWS = "cat,cat,1,2\ndog,cat,1,2\ndog,dog,1,2\ncat,cat,1,2\n"
CELLS = Counter({("cat", "cat"): 2, ("dog", "cat"): 1, ("dog", "dog"): 1})
SAME_ROWS = {
    "plain": HEADER + ROWS,
    "another order": "y_pred,y_true,n,m\ncat,cat,1,2\ncat,dog,1,2\ndog,dog,1,2\ncat,cat,1,2\n",
    "semicolons": (HEADER + ROWS).replace(",", ";"),
    "tabs": (HEADER + ROWS).replace(",", "\t"),
    "utf-16": (HEADER + ROWS).encode("utf-16"),
    "gzip": gzip.compress((HEADER + ROWS).encode()),
    "windows": "\ufeff" + (HEADER + ROWS).replace("\n", "\r\n"),
    "title": "Results\n" + HEADER + ROWS,
    "quotes": HEADER + ROWS.replace("dog", '"dog"'),
    "blank rows": HEADER + "\n" + ROWS + ",,,\n",
    "two headers": HEADER + "y_pred,y_true,n,m\ncat,cat,1,2\ncat,dog,1,2\ndog,dog,1,2\ncat,cat,1,2\n",
    "no last line feed": HEADER + ROWS.strip(),
}
OTHER_ROWS = {
    "header only": HEADER,
    "cp1252": (HEADER + ROWS + "café crème,café crème,1,2\n").encode("cp1252"),
    "gbk": (HEADER + ROWS + "猫和狗,猫和狗,1,2\n").encode("gbk"),
    "totals": HEADER + ROWS + "Total,cat,1,2\n",
    "sums": HEADER + ROWS + "cat,cat,4,8\n",
    "units": HEADER + "name,name,kg,cm\n" + ROWS,
    "short row": HEADER + ROWS + "cat,ca\n",
    "open quote": HEADER + ROWS + 'cat,"cat,1,2\n',
    "empty cell": HEADER + ROWS + "\ncat,,1,2\n",
    "other separator below": HEADER + ROWS.replace(",", ";"),
    "header again": HEADER + ROWS * 12 + HEADER + ROWS,
    "other columns": HEADER.replace("y_pred", "guess") + ROWS,
}


@pytest.fixture
def folder(write):
    def folder(odd):
        # The last is the largest, which is always opened by itself.
        contents = [HEADER + ROWS] * 3 + [odd] + [HEADER + ROWS] * 2 + [HEADER + ROWS * 20]
        paths = [write(content, f"parts/{at}.csv") for at, content in enumerate(contents)]
        return paths[0].parent

    return folder


@pytest.mark.parametrize("odd", SAME_ROWS)
def test_each_shard_keeps_its_own_layout(read, folder, odd):
    assert read(folder(SAME_ROWS[odd])).cells == {cell: 26 * rows for cell, rows in CELLS.items()}


@pytest.mark.parametrize("odd", OTHER_ROWS)
def test_an_odd_shard_ends_as_it_does_when_opened_by_itself(read, folder, monkeypatch, odd):
    def outcome():
        try:
            found = read(path)
        except InputError as error:
            return str(error)
        return found.cells, found.origin

    path = folder(OTHER_ROWS[odd])
    shared = outcome()
    monkeypatch.setattr(small_shards, "_SMALL_BYTES", 0)
    assert shared == outcome()


def test_a_fault_is_placed_in_its_own_shard(read, folder):
    with pytest.raises(InputError, match=r"line 7 of .*3\.csv.* is empty"):
        read(folder(OTHER_ROWS["empty cell"]))


def test_plain_shards_are_not_opened_one_by_one(read, folder, monkeypatch):
    names, by_itself = [], opening._open
    monkeypatch.setattr(opening, "_open", lambda shard, *rest: names.append(shard.path.name) or by_itself(shard, *rest))
    read(folder(HEADER + ROWS))
    assert names == ["6.csv", "0.csv"]


def test_a_link_to_a_shard_counts_as_giving_it_twice(read, folder):
    path = folder(HEADER + ROWS)
    (path / "link.csv").symlink_to("2.csv")
    with pytest.raises(InputError, match="given twice"):
        read(path)
