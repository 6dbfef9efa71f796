"""Lines up the rows of several files: by id where they have one, else by row order."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import compress, product
from typing import Any

from offdiag.errors import DifferentRowsError, InputError, listed, option, quoted, worded
from offdiag.lazy import cached_property
from offdiag.read.fields import columns_of, counts_rows, described, is_fractional, is_indicator, one_column
from offdiag.read.formats.file import File
from offdiag.read.formats.header import ID_WORDS
from offdiag.read.names import same_name, words
from offdiag.read.source import Column
from offdiag.read.workspace import Workspace

# So many of a file's most varied columns are searched for keys out of order.
_COLUMNS_FOR_ORDER = 3
_FEW_FILES = 4
_SMALL_CELLS = 1_000_000


def id_sql(cell: str) -> str:
    """An id is text, in which spaces around it and the `.0` that pandas adds do not count."""
    raw, text = f"{cell}::VARCHAR", f"trim({cell}::VARCHAR)"
    cleaned = f"nullif(if(ends_with({text}, '.0'), regexp_replace({text}, '^(-?[0-9]+)[.]0$', '\\1'), {text}), '')"
    # Nearly every id is clean, which is quicker to see than to make so. Outside ASCII there are other spaces.
    is_ascii = f"strlen({raw}) = length({raw})"
    is_clean = f"{is_ascii} AND {raw} >= '!' AND NOT ends_with({raw}, ' ') AND NOT ends_with({raw}, '.0')"
    return f"if({is_clean}, {raw}, {cleaned})"


def _hashed(key: str) -> str:
    """DuckDB's hash often confuses texts that differ only in every eighth byte, so a shifted copy is hashed too."""
    return f"hash({key}, '....' || {key})"


@dataclass(frozen=True)
class Pairing:
    files: Sequence[File]
    # Each file's id column, or nothing if rows pair by their order.
    ids: Sequence[Column]
    # Whether the user said how to pair them.
    told: bool
    # Whether an id that some file lacks is left out, and no fault.
    partial: bool = False
    # Whether the first file is a long table, which has an item once in each run or for each model.
    first_repeats: bool = False
    # Whether the last file holds the true labels of only some ids, as it may beside a judge.
    last_is_sparse: bool = False
    # Whether each id is known to have its own hash, and every file the same hashes. Those join faster than text.
    hashes_match: bool = False
    # If set, a table for each file with its rows numbered, and in the order of the first file.
    lined_up: Sequence[str] = ()

    @cached_property
    def _homes(self) -> dict[Column, tuple[int, int]]:
        return {column: (at, place) for at, file in enumerate(self.files) for place, column in enumerate(file.columns)}

    def home(self, column: Column) -> int:
        """The number of the column's file."""
        return self._homes[column][0]

    def cell(self, column: Column) -> str:
        return "t{}.c{}".format(*self._homes[column])

    def rows_of(self, at: int, *, numbered: bool = False) -> str:
        scan = self.files[at].scan.sql
        return f"(SELECT *, row_number() OVER () - 1 AS n FROM ({scan})) t{at}" if numbered else f"({scan}) t{at}"

    def joined(self, *, ordered: bool, numbered: bool = False) -> str:
        """A FROM clause with a row for each example; if `ordered`, in the order of the first file."""
        if self.lined_up:
            return " POSITIONAL JOIN ".join(f"{table} t{at}" for at, table in enumerate(self.lined_up))
        by_id = bool(self.ids) and len(self.files) > 1
        first = self.rows_of(0, numbered=numbered or (ordered and by_id))
        others = {at: self.rows_of(at, numbered=numbered) for at in range(1, len(self.files))}
        if not by_id:
            return " POSITIONAL JOIN ".join([first, *others.values()])
        keys = [id_sql(self.cell(column)) for column in self.ids]
        keys = list(map(_hashed, keys)) if self.hashes_match else keys
        joins = "".join(
            f"{' LEFT' * self._is_sparse(at)} JOIN {rows} ON {keys[at]} = {keys[0]}" for at, rows in others.items()
        )
        return first + joins + (" ORDER BY t0.n" if ordered else "")

    def in_tables(self, space: Workspace) -> Pairing:
        """Many small files are lined up one by one, since DuckDB is slow to plan a join of them all."""
        if len(self.files) <= _FEW_FILES or (self.ids and not self.hashes_match):
            return self
        rows = _SMALL_CELLS // max(len(file.columns) for file in self.files)
        if space.value(f"SELECT count(*) > {rows} FROM (SELECT 1 FROM {self.rows_of(0)} LIMIT {rows + 1})"):
            return self
        tables = [space.new_name() for _ in self.files]
        for at, table in enumerate(tables):
            query = f"SELECT t{at}.* FROM {self.rows_of(at, numbered=True)}"
            if at and self.ids:
                own, first = (id_sql(self.cell(self.ids[each])) for each in (at, 0))
                query += f" JOIN {tables[0]} t0 ON {own} = {first} ORDER BY t0.n"
            space.run(f"CREATE TABLE {table} AS {query}")
        return replace(self, lined_up=tables)

    def _is_sparse(self, at: int) -> bool:
        return self.last_is_sparse and at == len(self.files) - 1

    def checked(self, space: Workspace) -> Pairing:
        """Every row must have exactly one partner in every other file."""
        if self.ids and self._ids_match(space):
            return replace(self, hashes_match=True)
        for column in self.ids[1:] if self.first_repeats else self.ids:
            self._check_unique(column, space)
        for at in range(1, len(self.files)):
            if not self.ids:
                self._check_same_order(at, space)
            elif not self.partial:
                self._check_same_ids(at, space)
        return self

    def _ids_match(self, space: Workspace) -> bool:
        """A quick test by hashes, which spares sound files the joins that find examples."""
        hashed = _hashed("key")
        sums = f"SELECT count(*), count(key), sum({hashed})"
        first, *others = self.ids
        [(*ours, distinct)] = space.run(f"{sums}, count(DISTINCT {hashed}) FROM ({self._keys(first)})")
        theirs = (space.run(f"{sums} FROM ({self._keys(column)})") for column in others)
        return bool(ours[0] == ours[1] == distinct) and all(each == [tuple(ours)] for each in theirs)

    def _keys(self, column: Column) -> str:
        return f"SELECT {id_sql(self.cell(column))} AS key FROM {self.rows_of(self.home(column))}"

    def _hint(self) -> str:
        return (
            ""
            if self.told
            else f" Name another column with {option('id')}, or pair rows by position with {option('row_order', True)}."
        )

    def _check_unique(self, column: Column, space: Workspace) -> None:
        where = f"{quoted(column.name)} in {self.files[self.home(column)].name}"
        faulty = f"SELECT key FROM ({self._keys(column)}) GROUP BY key HAVING count(*) > 1 OR key IS NULL"
        count, examples = _examples(faulty, space)
        if count > len(examples) and len(examples) < 5:
            raise InputError(f"Some rows have no id in {where}.{self._hint()}")
        if count:
            raise InputError(
                f"{_ids(count)} repeated in {where}: {listed(examples)}. Each row needs its own.{self._hint()}"
            )

    def _check_same_ids(self, at: int, space: Workspace) -> None:
        faults, unmatched = [], {}
        for one, other in [(at, 0)] if self._is_sparse(at) else [(at, 0), (0, at)]:
            only = f"FROM ({self._keys(self.ids[one])}) ANTI JOIN ({self._keys(self.ids[other])}) USING (key)"
            count, examples = _examples(only, space)
            if count:
                names = self.files[one].name, self.files[other].name
                unmatched[one] = count
                faults.append(f"{_ids(count)} in {names[0]} but missing from {names[1]}: {listed(examples)}.")
        if faults:
            error = DifferentRowsError(f"The files hold different rows, by their ids. {' '.join(faults)}{self._hint()}")
            error.unmatched = unmatched.get(0, 0), unmatched.get(at, 0)
            raise error

    def _check_same_order(self, at: int, space: Workspace) -> None:
        pair = self.files[0], self.files[at]
        rows = [space.value(f"SELECT count(*) FROM {self.rows_of(each)}") for each in (0, at)]
        if rows[0] != rows[1]:
            raise InputError(
                f"{pair[0].name} has {rows[0]:,} rows and {pair[1].name} has {rows[1]:,}, so they are not the "
                "same test set and cannot be paired by row order. To compare results on different rows, use "
                f"{worded('od.compare_unpaired', '`offdiag compare --unpaired`')}."
            )

    def reordered(self, space: Workspace) -> File | None:
        """The first file whose ids stand in another order than those of the first of all."""
        keys = [id_sql(self.cell(column)) for column in self.ids]
        for at in range(1, len(keys)):
            rows = f"{self.rows_of(0)} POSITIONAL JOIN {self.rows_of(at)}"
            if space.value(f"SELECT bool_or({keys[0]} IS DISTINCT FROM {keys[at]}) FROM {rows}"):
                return self.files[at]
        return None

    def check_order(self, outputs: Collection[Column], space: Workspace) -> None:
        """Refuse to pair by position where other columns show the same rows in another order."""
        if self.ids or self.told or len(self.files) == 1:
            return
        spare = [[c for c in file.columns if c not in outputs and _may_show_order(c)] for file in self.files]
        spare = [
            sorted(own, key=lambda column: column.distinct_share, reverse=True)[:_COLUMNS_FOR_ORDER] for own in spare
        ]
        for at in range(1, len(self.files)):
            pairs = [pair for pair in product(spare[0], spare[at]) if _may_be_one_key(*pair)]
            if not pairs:
                continue
            keys = [[id_sql(self.cell(column)) for column in pair] for pair in pairs]
            tests = ", ".join(f"bool_or({a} != {b}) AND sum(hash({a})) = sum(hash({b}))" for a, b in keys)
            [moved] = space.run(f"SELECT {tests} FROM {self.rows_of(0)} POSITIONAL JOIN {self.rows_of(at)}")
            for ours, theirs in compress(pairs, moved):
                unique = ours.distinct_share == 1
                by_id = "with " + option("id", ",".join(dict.fromkeys([ours.name, theirs.name])))
                raise InputError(
                    f"Column {described(ours)} of {self.files[0].name} and {described(theirs)} of "
                    f"{self.files[at].name} hold the same keys in a different order. Pair the rows "
                    f"{by_id if unique else 'by sorting the files alike'}, or by position with "
                    f"{option('row_order', True)}."
                )


def _may_show_order(column: Column) -> bool:
    # Two models' `correct` columns can hold the same values in another order by chance.
    return column.role.role in (None, "id") and column.storage != "list" and not is_indicator(column)


def _may_be_one_key(one: Column, other: Column) -> bool:
    return same_name(one.name, other.name) or min(one.distinct_share, other.distinct_share) > 0.95


def _ids(count: int) -> str:
    return "1 id is" if count == 1 else f"{count:,} ids are"


def _examples(keys: str, space: Workspace) -> tuple[int, list[str]]:
    [(count, examples)] = space.run(f"SELECT count(*), min(key, 5) FROM ({keys})")
    return count, examples or []


def pair(
    files: Sequence[File],
    given: Any,
    space: Workspace,
    *,
    row_order: bool,
    named: set[str],
    partial: bool,
    first_repeats: bool = False,
    last_is_sparse: bool = False,
) -> Pairing:
    """`given` names the ids, and `named` holds the columns that the user gave another role."""
    if row_order and len(files) == 1:
        raise InputError(f"{option('row_order', True)} says how to pair several files, but there is only one.")
    if row_order and given is not None:
        raise InputError(
            f"{option('id')} pairs rows by id and {option('row_order', True)} by position. Give one of them."
        )
    if given is not None:
        ids = columns_of(*(one_column(_own_name(given, file), [file], "id") for file in files))
    else:
        ids = [] if len(files) == 1 or row_order else _found_ids(files, named)
    told = row_order or given is not None
    return Pairing(files, ids, told, partial, first_repeats, last_is_sparse).checked(space).in_tables(space)


def _found_ids(files: Sequence[File], named: set[str]) -> list[Column]:
    candidates = [[c for c in _id_candidates(file) if c.name not in named] for file in files]
    shared = [
        [next(column for column in own if same_name(column.name, first.name)) for own in candidates]
        for first in candidates[0]
        if all(any(same_name(column.name, first.name) for column in own) for own in candidates)
    ]
    if shared:
        return max(shared, key=lambda ids: _rank(ids[0]))
    strong = [[c for c in own if c.role.role == "id" or not c.named] for own in candidates]
    if all(strong):
        return [max(own, key=_rank) for own in strong]
    if sum(map(bool, strong)) > 1:
        lacking = next(file for file, own in zip(files, strong, strict=True) if not own)
        raise InputError(
            f"Some of the files have ids, but {lacking.name} has none. Add them, or pair every file by "
            f"position with {option('row_order', True)}."
        )
    return []


def _own_name(given: Any, file: File) -> Any:
    """`--id patient,subject` gives the name that each file has for the id."""
    names = {column.name for column in file.columns}
    if not isinstance(given, str) or given in names:
        return given
    own = names.intersection(map(str.strip, given.split(",")))
    return own.pop() if len(own) == 1 else given


def _rank(column: Column) -> tuple[bool, bool, bool]:
    """A key that tells rows apart comes first, and `index`, often a mere count, last."""
    return column.distinct_share > 0.95, not counts_rows(column), column.role.role == "id"


def _id_candidates(file: File) -> list[Column]:
    return [column for column in file.columns if len(file.columns) > 1 and _may_be_id(column, file)]


def _may_be_id(column: Column, file: File) -> bool:
    role, distinct, is_first = column.role, column.distinct_share, column is file.columns[0]
    if column.storage == "list" or role.role not in (None, "id") or is_fractional(column):
        return False
    if not column.named:
        headerless = not any(other.named for other in file.columns)
        return headerless and is_first and distinct > 0.5 and not is_indicator(column)
    if role.role == "id" or ID_WORDS.issuperset(words(column.name)):
        # `patient_id` may be no key, but a repeat in `id` is a fault to report.
        return distinct > 0.5 or not role.rest
    # Under any other name, a key is text or stands first, and the label stands last.
    placed = is_first or (column.numbers is None and column is not file.columns[-1])
    return placed and distinct == 1 and len(column.head) > 2
