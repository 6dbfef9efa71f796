"""A judge's verdicts in a state: which class each one spells, and what cannot go with them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from offdiag.arrays import Array, Label
from offdiag.errors import InputError, called, listed, option, quoted, worded
from offdiag.inputs.extraction import extractor
from offdiag.inputs.layout import of_model, slice_key
from offdiag.inputs.options import Options
from offdiag.inputs.spelling import folded
from offdiag.tally.state import State
from offdiag.tally.strata import NO_CLASS, Strata, even_labelling
from offdiag.tally.table import Table, number_rows

if TYPE_CHECKING:
    from offdiag.tally.classes import Classes

# The p-value under which the labelled rows are taken for no random sample.
UNEVEN = 1e-4
UNLABELLED = "Beside a judge, such a row takes None or NaN, or in a file an empty cell"
# More verdicts than this are free text, and no classes.
MOST_VERDICTS = 5000
_SAME_VALUE = {"true": "1", "false": "0", "1": "true", "0": "false"}


def verdict_classes(verdicts: Array, labels: Sequence[Label], names: Mapping[Label, str]) -> Array:
    """The position of the class that each verdict spells, with a last entry for a missing verdict."""
    exact = {label: at for at, label in enumerate(labels)}
    loose = {folded(names[label]): at for label, at in exact.items() if label in names}
    # True is 1, also where wordy answers have made text of the classes.
    loose |= {_SAME_VALUE[folded(label)]: at for label, at in exact.items() if folded(label) in _SAME_VALUE}
    loose |= {folded(label): at for label, at in exact.items()}
    found = [exact.get(verdict, loose.get(folded(verdict), NO_CLASS)) for verdict in verdicts.tolist()]
    return np.array([*found, NO_CLASS])


def strata_of(state: State, classes: Classes, models: Sequence[int]) -> Strata:
    """By the verdict and the predictions of these models, of which there are at most two."""
    pred_keys = [of_model("pred", model) for model in models]
    cells = state.table("cells", models[-1] if models else 0)
    assert cells is not None

    def positions(codes: Array) -> Array:
        return codes if classes.lookup is None else classes.lookup[codes]

    truth = cells.keys["truth"]
    keys = {"truth": np.where(truth >= 0, positions(truth), NO_CLASS), "judge": cells.keys["judge"]}
    keys |= {key: positions(cells.keys[key]) for key in pred_keys}
    spelt = verdict_classes(state.vocab["judge"], classes.labels[: classes.real].tolist(), classes.names)
    return Strata(Table(keys, cells.amounts).grouped(), pred_keys, spelt, classes.real)


def uneven_labelling(state: State, model: int, pred_keys: Sequence[str]) -> str | None:
    """Names a column of slices that the chance of a label depends on, among rows of the same stratum."""
    cells = state.table("cells", model)
    assert cells is not None
    assert state.layout is not None
    amounts = {"count": cells.count, "labels": cells.count * (cells.keys["truth"] >= 0)}
    for at, name in enumerate(state.layout.by):
        entries = Table(cells.keys, amounts).grouped(["judge", *pred_keys, slice_key(at)])
        strata = number_rows([entries.keys[key] for key in ("judge", *pred_keys)])[0]
        if even_labelling(strata, entries.count, entries.values["labels"]) < UNEVEN:
            return f"the true labels are spread unevenly over {name}, so they are no random sample of all the rows"
    return None


def labelled_rows(state: State) -> int:
    """How many rows have a true label."""
    cells = state.table("cells", 0)
    return 0 if cells is None else int(cells.count[cells.keys["truth"] >= 0].sum())


def labelled_part(state: State) -> State:
    """The state of only the rows that have a true label."""
    if state.layout is None or not state.layout.judged:
        return state
    return replace(state, tables={name: table.take(table.keys["truth"] >= 0) for name, table in state.tables.items()})


def needs_correction(state: State) -> bool:
    """Whether a judge stands in for some true labels. Where every row has one, it plays no part."""
    return state.layout is not None and state.layout.judged and labelled_rows(state) < state.n


def check_judged(state: State, options: Options) -> None:
    """Refuse what the correction cannot give."""
    assert state.layout is not None
    if not labelled_rows(state):
        how = worded("od.to_label", "`offdiag rows --to-label 100`")
        raise InputError(
            f"No row has a true label, so the judge's errors cannot be measured. {how} draws the rows to label."
        )
    unsuited = {
        called("cluster"): state.layout.clustered,
        called("prevalence"): options.prevalence is not None,
        option("interval", options.interval): options.interval in ("classic", "bootstrap"),
    }
    for name in filter(unsuited.__getitem__, unsuited):
        raise InputError(f"{name} does not go with {called('judge')}, whose intervals do not allow for it. Drop one.")
    if ranking := [model.name for model in state.layout.models if model.predictions == "absent"]:
        whose = f"The scores of {listed(ranking)}" if len(state.layout.models) > 1 else "These scores"
        raise InputError(f"{whose} only rank, and {called('judge')} corrects predictions. Pass {option('threshold')}.")
    if options.labels is None:
        _check_no_placeholder(state)


def _check_no_placeholder(state: State) -> None:
    """Refuse a truth that is mostly one value, such as "TODO", if the judge gives other classes but never that."""
    cells, values = state.table("cells", 0), state.vocab["class"].tolist()
    assert cells is not None
    labelled = cells.take(cells.keys["truth"] >= 0)
    rows = np.bincount(labelled.keys["truth"], labelled.count)
    commonest, true = int(rows.argmax()), rows.nonzero()[0].tolist()
    if 2 * rows[commonest] <= state.n or len(true) < 2:
        return
    spelt = verdict_classes(state.vocab["judge"], [values[code] for code in true], {})
    said = {true[at] for at in spelt.tolist() if at != NO_CLASS}
    is_predicted = (cells.keys[of_model("pred", 0)] == commonest).any()
    if said and commonest not in said and not is_predicted:
        raise InputError(
            f"The truth holds {quoted(values[commonest])} in {rows[commonest]:,.0f} of {state.n:,} rows, and the judge "
            f"never says that, so it may mark a row with no label. {UNLABELLED}. If it is a class, list all in "
            f"{option('labels')}."
        )


def check_invalid_answers(state: State, options: Options, classes: Sequence[Label], invalid: Array) -> None:
    """Refuse answers that are `invalid` only because the few true labels lack a class that the judge gives."""
    verdicts = state.vocab["judge"]
    if options.labels is not None or not len(invalid) or len(verdicts) > MOST_VERDICTS or not needs_correction(state):
        return
    others = verdicts[verdict_classes(verdicts, classes, dict(options.names or ()))[:-1] == NO_CLASS].tolist()
    spellings: dict[str, Label] = {folded(verdict): verdict for verdict in others}
    answers = list(map(str, invalid.tolist()))
    shared = {spellings.get(folded(answer)) for answer in answers}
    if options.extract and others:
        shared.update(map(extractor(options.extract, {str(verdict): verdict for verdict in others}), answers))
    if named := [verdict for verdict in others if verdict in shared]:
        raise InputError(
            f"The judge and the model both answer {listed(named)}, which no true label holds. That could be an invalid "
            f"answer, or a class that the few labels lack. List the classes in {option('labels')}."
        )


def needs_every_label(what: str) -> InputError:
    return InputError(f"{what} needs a true label on every row, so it does not go with {called('judge')}.")
