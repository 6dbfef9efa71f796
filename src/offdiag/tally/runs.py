"""The runs in a state: their names, each one's own counts, and the check that all hold the same items."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from offdiag.arrays import Array, Label
from offdiag.errors import InputError, called, option, quoted, worded
from offdiag.inputs.layout import Layout, model_of, of_model
from offdiag.inputs.spelling import natural_key
from offdiag.tally.state import ROWS, State, vocabulary_of
from offdiag.tally.table import Table, number_rows


def _cells(state: State) -> Table:
    return next(table for name, table in state.tables.items() if name.startswith("cells"))


def runs_of(state: State, model: int) -> dict[Label, int]:
    """The name of each of a model's runs, with its code."""
    assert state.layout is not None
    if own := state.layout.models[model].runs:
        return {name: code for code, name in enumerate(own)}
    codes = np.flatnonzero(np.bincount(_cells(state).keys["run"]))
    named = zip(state.vocab["run"][codes].tolist(), codes.tolist(), strict=True)
    return dict(sorted(named, key=lambda pair: natural_key(pair[0])))


def shared_runs(state: State, models: tuple[int, ...]) -> int | None:
    """How many runs these models all have, if the tables hold more. Those further rows are padding for some."""
    assert state.layout is not None
    sizes = [len(model.runs) for model in state.layout.models]
    fewest = min(sizes[at] for at in models)
    return fewest if fewest < max(sizes) else None


def item_count(state: State) -> int:
    """The rows of one run."""
    return _cells(state).total // int(np.count_nonzero(np.bincount(_cells(state).keys["run"])))


def one_run(state: State, code: int) -> State:
    """The state of one run's rows. It keeps its clusters, so that they line up with the other runs'."""
    return _of_entries(state, {name: np.flatnonzero(table.keys["run"] == code) for name, table in state.tables.items()})


def _of_entries(state: State, entries: dict[str, Array]) -> State:
    """`entries` are those of one run, in each table."""
    assert state.layout is not None
    tables = {}
    for name, table in state.tables.items():
        others = Table({key: codes for key, codes in table.keys.items() if key not in ("run", "item")}, table.values)
        tables[name] = others.take(entries[name])
    models = tuple(replace(model, runs=()) for model in state.layout.models)
    return replace(state, layout=replace(state.layout, models=models, has_runs=False), tables=tables)


def as_if_alone(state: State, code: int) -> State:
    """The state that counting only one run's rows would have given."""
    own = one_run(state, code)
    assert own.layout is not None
    tables, by_item = {}, own.layout.by_item
    for name, table in own.tables.items():
        bare = Table({key: x for key, x in table.keys.items() if key != "cluster" or not by_item}, table.values)
        tables[name] = bare if name == ROWS else bare.grouped()
    layout = replace(own.layout, clustered=not by_item, by_item=False)
    vocab = {name: values for name, values in own.vocab.items() if name == "class" or name in layout.group_keys}
    return replace(own, layout=layout, vocab=vocab, tables=tables, dropped={})


def _of_model(state: State, model: int) -> State:
    """Without the tables and columns of the other models, which a hundred of them would make costly."""
    tables = {}
    for name in dict.fromkeys(name.partition("@")[0] for name in state.tables):
        if (table := state.table(name, model)) is not None:
            keys = {key: x for key, x in table.keys.items() if model_of(key) in (None, model)}
            values = {key: x for key, x in table.values.items() if model_of(key) in (None, model)}
            tables[name if name == ROWS else of_model(name, model)] = Table(keys, values)
    return replace(state, tables=tables)


def each_run(state: State, model: int) -> list[State]:
    """The state of each of a model's runs, for that model alone."""
    own, codes = _of_model(state, model), runs_of(state, model).values()
    by_run = {name: _entries_by_run(table.keys["run"], max(codes) + 1) for name, table in own.tables.items()}
    return [_of_entries(own, {name: entries[code] for name, entries in by_run.items()}) for code in codes]


def _entries_by_run(runs: Array, count: int) -> list[Array]:
    """One sort, in place of a pass over all the runs for each of them."""
    sizes = np.bincount(runs, minlength=count)
    order = np.argsort(runs.astype(np.min_scalar_type(len(sizes))), kind="stable")
    return np.split(order, sizes.cumsum()[:-1])


def keyed_by_item(state: State, model: int) -> State:
    """One model's cells, with the items as the clusters."""
    cells = state.table("cells", model)
    assert cells is not None
    keys = {**cells.keys, "cluster": cells.keys.get("item", cells.keys["cluster"])}
    return replace(state, tables={of_model("cells", model): Table(keys, cells.values)})


def needs_one_run(what: str) -> InputError:
    in_python = worded(", or take it from report.runs.reports", "")
    return InputError(f"{what} is for one trained model, and these are several runs. Pass one run alone{in_python}.")


def check_runs(state: State) -> None:
    """Each model needs two or more runs, and each run needs every item once, with the same facts."""
    layout, cells = state.layout, _cells(state)
    assert layout is not None
    for at, model in enumerate(layout.models):
        if len(runs_of(state, at)) < 2:
            whose = f"{model.name!r} has" if len(layout.models) > 1 else "There is"
            raise InputError(
                f"{whose} only one run, which cannot show how much runs differ. Give two or more, or drop "
                f"{option('run')} for intervals that cover the rows alone."
            )
    item_key = "cluster" if layout.by_item else "item"
    items, runs = cells.keys[item_key], cells.keys["run"]

    def item(code: int) -> str:
        return quoted(state.vocab[item_key][code])

    groups, examples = number_rows([items, runs])
    if (again := examples[np.bincount(groups, cells.count) > 1]).size:
        raise InputError(
            f"The item {item(items[again[0]])} comes more than once in the run "
            f"{quoted(state.vocab['run'][runs[again[0]]])}. Each {called('id')} must come once in each run. If the "
            f"table holds several models, compare them with {option('model')}."
        )
    every_run, runs_with = np.unique(runs), np.bincount(items)
    if (short := np.flatnonzero((runs_with > 0) & (runs_with < len(every_run)))).size:
        lacking = np.setdiff1d(every_run, runs[items == short[0]])[0]
        more = f", and {len(short) - 1:,} more items lack a run" * (len(short) > 1)
        run = _run_called(layout, state.vocab["run"].item(lacking))
        dropped = " Some rows were dropped, which may be the cause." * bool(state.dropped)
        raise InputError(
            f"The item {item(short[0])} is missing from the run {run}{more}. "
            f"Runs can be averaged only on the same items.{dropped} Complete the runs, or leave those items out of all."
        )
    facts = {key: codes for key, codes in cells.keys.items() if key == "truth" or vocabulary_of(key) != "class"}
    for key, values in (facts | {"sample_weight": cells.mass}).items():
        if key != "run" and (code := _first_unlike(items, values)) is not None:
            what = called("y_true" if key == "truth" else key.partition(".")[0])
            raise InputError(f"The item {item(code)} does not have the same {what} in every run, as one item must.")


def _run_called(layout: Layout, run: Any) -> str:
    """Where models name their own runs, the column of runs holds only their places."""
    names = [model.runs[run] for model in layout.models if model.runs and run < len(model.runs)]
    return " or ".join(dict.fromkeys(map(quoted, names or [run])))


def _first_unlike(items: Array, values: Array) -> int | None:
    """An item whose rows differ in these values."""
    of_item = np.empty(int(items.max()) + 1, values.dtype)
    of_item[items] = values
    unlike = items[of_item[items] != values]
    return int(unlike[0]) if len(unlike) else None
