"""Lines up the rows of several files: by id where they have one, else by row order."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import compress, product
from typing import Any

from offdiag.errors import InputError, listed, quoted
from offdiag.files.fields import described, is_fractional, is_indicator, one_column
from offdiag.files.names import same_name, words
from offdiag.files.table import Column, RowError, Table
from offdiag.files.workspace import Workspace
from offdiag.lazy import cached_property

_ID_WORDS = {"image", "img", "name", "sample", "example", "item", "row", "no", "number", "fname"}
# So many of a file's most varied columns are searched for keys out of order.
_COLUMNS_FOR_ORDER = 3


def id_sql(cell: str) -> str:
    """An id is text, in which spaces around it and the `.0` that pandas adds do not count."""
    text = f"trim({cell}::VARCHAR)"
    return f"nullif(if(ends_with({text}, '.0'), regexp_replace({text}, '^(-?[0-9]+)[.]0$', '\\1'), {text}), '')"


@dataclass(frozen=True)
class Pairing:
    tables: Sequence[Table]
    # Each table's id column, or nothing if rows pair by their order.
    ids: Sequence[Column]
    ids_named: bool

    @cached_property
    def _homes(self) -> dict[Column, tuple[int, int]]:
        return {
            column: (at, place) for at, table in enumerate(self.tables) for place, column in enumerate(table.columns)
        }

    def home(self, column: Column) -> tuple[int, int]:
        """The column's table, and its place there."""
        return self._homes[column]

    def cell(self, column: Column) -> str:
        return "t{}.c{}".format(*self.home(column))

    def source(self, at: int, *, numbered: bool = False) -> str:
        scan = self.tables[at].scan.sql
        return f"(SELECT *, row_number() OVER () - 1 AS n FROM ({scan})) t{at}" if numbered else f"({scan}) t{at}"

    def joined(self, *, ordered: bool) -> str:
        """A FROM clause with a row for each example; if `ordered`, in the order of the first table."""
        others = range(1, len(self.tables))
        if not self.ids or not others:
            return " POSITIONAL JOIN ".join(self.source(at) for at in range(len(self.tables)))
        keys = [id_sql(self.cell(column)) for column in self.ids]
        joins = "".join(f" JOIN {self.source(at)} ON {keys[at]} = {keys[0]}" for at in others)
        return self.source(0, numbered=ordered) + joins + " ORDER BY t0.n" * ordered

    def check(self, space: Workspace) -> None:
        """Every row must have exactly one partner in every other table."""
        if self.ids and self._ids_match(space):
            return
        for column in self.ids:
            self._check_unique(column, space)
        for at in range(1, len(self.tables)):
            if self.ids:
                self._check_same_ids(at, space)
            else:
                self._check_same_order(at, space)

    def _ids_match(self, space: Workspace) -> bool:
        """A quick test by hashes, which spares sound files the joins that find examples."""
        sums = "SELECT count(*), count(key), sum(hash(key))"
        first, *others = self.ids
        [(*ours, distinct)] = space.rows(f"{sums}, count(DISTINCT hash(key)) FROM ({self._keys(first)})")
        theirs = (space.rows(f"{sums} FROM ({self._keys(column)})") for column in others)
        return bool(ours[0] == ours[1] == distinct) and all(each == [tuple(ours)] for each in theirs)

    def _keys(self, column: Column) -> str:
        return f"SELECT {id_sql(self.cell(column))} AS key FROM {self.source(self.home(column)[0])}"

    def _hint(self) -> str:
        return "" if self.ids_named else " Name another column with --id, or pair rows by position with --row-order."

    def _check_unique(self, column: Column, space: Workspace) -> None:
        where = f"{quoted(column.name)} in {self.tables[self.home(column)[0]].name}"
        faulty = f"SELECT key FROM ({self._keys(column)}) GROUP BY key HAVING count(*) > 1 OR key IS NULL"
        count, examples = _examples(faulty, space)
        if count > len(examples) and len(examples) < 5:
            raise RowError(f"Some rows have no id in {where}.{self._hint()}")
        if count:
            raise RowError(
                f"{_ids(count)} repeated in {where}: {listed(examples)}. Each row needs its own.{self._hint()}"
            )

    def _check_same_ids(self, at: int, space: Workspace) -> None:
        faults = []
        for one, other in ((at, 0), (0, at)):
            only = f"FROM ({self._keys(self.ids[one])}) ANTI JOIN ({self._keys(self.ids[other])}) USING (key)"
            count, examples = _examples(only, space)
            if count:
                names = self.tables[one].name, self.tables[other].name
                faults.append(f"{_ids(count)} in {names[0]} but missing from {names[1]}: {listed(examples)}.")
        if faults:
            raise RowError(f"The files hold different rows, by their ids. {' '.join(faults)}{self._hint()}")

    def _check_same_order(self, at: int, space: Workspace) -> None:
        pair = self.tables[0], self.tables[at]
        rows = [space.value(f"SELECT count(*) FROM {self.source(each)}") for each in (0, at)]
        if rows[0] != rows[1]:
            raise RowError(
                f"{pair[0].name} has {rows[0]:,} rows and {pair[1].name} has {rows[1]:,}, so they are not the "
                "same test set and cannot be paired by row order."
            )

    def check_order(self, outputs: Collection[Column], space: Workspace) -> None:
        """Refuse to pair by position where other columns show the same rows in another order."""
        spare = [[c for c in table.columns if c not in outputs and _may_show_order(c)] for table in self.tables]
        spare = [sorted(own, key=_distinct_share, reverse=True)[:_COLUMNS_FOR_ORDER] for own in spare]
        for at in range(1, len(self.tables)):
            pairs = [pair for pair in product(spare[0], spare[at]) if _may_be_one_key(*pair)]
            if not pairs:
                continue
            keys = [[id_sql(self.cell(column)) for column in pair] for pair in pairs]
            tests = ", ".join(f"bool_or({a} != {b}) AND sum(hash({a})) = sum(hash({b}))" for a, b in keys)
            [moved] = space.rows(f"SELECT {tests} FROM {self.source(0)} POSITIONAL JOIN {self.source(at)}")
            for ours, theirs in compress(pairs, moved):
                unique = _distinct_share(ours) == 1
                by_id = f"with --id {','.join(dict.fromkeys([ours.name, theirs.name]))}"
                raise InputError(
                    f"Column {described(ours)} of {self.tables[0].name} and {described(theirs)} of "
                    f"{self.tables[at].name} hold the same keys in a different order. Pair the rows "
                    f"{by_id if unique else 'by sorting the files alike'}, or by position with --row-order."
                )


def _may_show_order(column: Column) -> bool:
    # Two models' `correct` columns can hold the same values in another order by chance.
    return column.role.role in (None, "id") and column.storage != "list" and not is_indicator(column)


def _may_be_one_key(one: Column, other: Column) -> bool:
    return same_name(one.name, other.name) or min(_distinct_share(one), _distinct_share(other)) > 0.95


def _ids(count: int) -> str:
    return "1 id is" if count == 1 else f"{count:,} ids are"


def _examples(keys: str, space: Workspace) -> tuple[int, list[str]]:
    [(count, examples)] = space.rows(f"SELECT count(*), min(key, 5) FROM ({keys})")
    return count, examples or []


def pair(tables: Sequence[Table], given: Any, *, row_order: bool, named: set[str]) -> Pairing:
    """`named` holds the columns that the user gave another role."""
    if given is not None:
        if row_order:
            raise InputError("--id pairs rows by id and --row-order by position. Give one of them.")
        found = [one_column(_own_name(given, table), [table], "--id") for table in tables]
        return Pairing(tables, [column for column in found if column], ids_named=True)
    if len(tables) == 1 or row_order:
        return Pairing(tables, [], ids_named=False)
    candidates = [[c for c in id_candidates(table) if c.name not in named] for table in tables]
    shared = [
        [next(column for column in own if same_name(column.name, first.name)) for own in candidates]
        for first in candidates[0]
        if all(any(same_name(column.name, first.name) for column in own) for own in candidates)
    ]
    if shared:
        return Pairing(tables, max(shared, key=lambda ids: _rank(ids[0])), ids_named=False)
    strong = [[c for c in own if c.role.role == "id" or not c.named] for own in candidates]
    if all(strong):
        return Pairing(tables, [max(own, key=_rank) for own in strong], ids_named=False)
    if sum(map(bool, strong)) > 1:
        lacking = next(table for table, own in zip(tables, strong, strict=True) if not own)
        raise InputError(
            f"Some of the files have ids, but {lacking.name} has none. Add them, or pair every file by "
            "position with --row-order."
        )
    return Pairing(tables, [], ids_named=False)


def _own_name(given: Any, table: Table) -> Any:
    """`--id patient,subject` gives the name that each file has for the id."""
    names = {column.name for column in table.columns}
    if not isinstance(given, str) or given in names:
        return given
    own = names.intersection(map(str.strip, given.split(",")))
    return own.pop() if len(own) == 1 else given


def _distinct_share(column: Column) -> float:
    return len(set(column.sample)) / len(column.sample)


def _rank(column: Column) -> tuple[bool, bool, bool]:
    """A key that tells rows apart comes first, and `index`, often a mere count, last."""
    counts = list(column.sample) == [str(row) for row in range(len(column.sample))]
    return _distinct_share(column) > 0.95, not counts, column.role.role == "id"


def id_candidates(table: Table) -> list[Column]:
    return [column for column in table.columns if len(table.columns) > 1 and _may_be_id(column, table)]


def _may_be_id(column: Column, table: Table) -> bool:
    role, distinct, is_first = column.role, _distinct_share(column), column is table.columns[0]
    if column.matrix is not None or role.role not in (None, "id") or is_fractional(column):
        return False
    if not column.named:
        headerless = not any(other.named for other in table.columns)
        return headerless and is_first and distinct > 0.5 and not is_indicator(column)
    if role.role == "id" or _ID_WORDS.issuperset(words(column.name)):
        # `patient_id` may be no key, but a repeat in `id` is a fault to report.
        return distinct > 0.5 or not role.rest
    # Under any other name, a key is text or stands first, and the label stands last.
    placed = is_first or (column.numbers is None and column is not table.columns[-1])
    return placed and distinct == 1 and len(column.sample) > 2
