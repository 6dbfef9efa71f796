"""Lines up the models' items, and refuses where one id stands for different questions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from offdiag.arrays import Label
from offdiag.errors import InputError, called, listed, option, quoted, suggestion, worded
from offdiag.read.logs.items import Item, Scored
from offdiag.read.reading import Request

OWN_IDS = ("id", "doc_id")
# An item's task, or "" where each model has only one, and its id.
Key = tuple[str, Label]


@dataclass(frozen=True)
class Paired:
    # For each item, every model's record of it.
    items: dict[Key, list[Item]]
    notes: list[str]


def spelt(key: Key) -> Label:
    task, id = key
    return f"{task}/{id}" if task else id


def pair(models: Mapping[str, Sequence[Scored]], request: Request) -> Paired:
    """An id that the user names is trusted, whatever the questions say."""
    id = request.given.id
    lone = all(len({each.log.task for each in own}) == 1 for own in models.values())
    keyed = {name: _by_key(own, id, lone=lone) for name, own in models.items()}
    (baseline, first), *others = keyed.items()
    notes = []
    for name, own in others:
        if id is None and (changed := _changed(first, own)):
            keyed[name] = own = _by_question(first, own, changed, f"{baseline} and {name}")
            notes.append("The logs number their items differently, so these were paired by their content.")
    shared = [key for key in first if all(key in own for own in keyed.values())]
    if faults := [_strays(name, own, set(shared)) for name, own in keyed.items() if len(own) > len(shared)]:
        fault = f"The logs have {len(shared):,} items in common. {' '.join(faults)}"
        if not shared:
            raise InputError(f"{fault} To compare them all the same, {_unpaired()}.")
        if request.options.missing != "drop":
            dropping = option("missing", "drop")
            raise InputError(f"{fault} To compare on those in common, pass {dropping}; on all, {_unpaired()}.")
        notes.append(f"{fault} Only those in common are compared.")
    return Paired({key: [own[key] for own in keyed.values()] for key in shared}, notes)


def _by_key(logs: Sequence[Scored], id: str | None, *, lone: bool) -> dict[Key, Item]:
    items: dict[Key, Item] = {}
    holders: dict[Key, Scored] = {}
    for scored in logs:
        task = "" if lone else scored.log.task
        for item in scored.items:
            key = task, _id_of(item, id, scored)
            if holders.get(key) is scored:
                raise InputError(f"{scored.log.name} holds the item {quoted(key[1])} twice, so it would count twice.")
            if key in items:
                raise _two_runs(holders[key], scored)
            holders[key], items[key] = scored, item
    return items


def _id_of(item: Item, id: str | None, scored: Scored) -> Label:
    if id is None or id in OWN_IDS:
        return item.id
    known = item.fields | item.columns
    if (name := id.removeprefix(f"{scored.log.fields_name}.")) not in known:
        hint = suggestion(id, ["id", *known])
        raise InputError(f"{called('id')}: an item in {scored.log.name} has no {quoted(id)}. {hint}")
    found: Label = known[name]
    return found


def _two_runs(one: Scored, other: Scored) -> InputError:
    compare = worded("compare", "`offdiag compare`")
    return InputError(
        f"{one.log.name} and {other.log.name} both hold the task {quoted(one.log.task)}, with the same ids. Name one "
        f"of them, or set them side by side with {compare}. If they are runs of one recipe, pass "
        f"{option('run', 'files')}."
    )


def _changed(first: Mapping[Key, Item], other: Mapping[Key, Item]) -> list[Key]:
    prints = {key: (first[key].fingerprint, other[key].fingerprint) for key in first if key in other}
    return [key for key, (ours, theirs) in prints.items() if ours and theirs and ours != theirs]


def _by_question(
    first: Mapping[Key, Item], other: Mapping[Key, Item], changed: Sequence[Key], names: str
) -> dict[Key, Item]:
    """The other model's items under the first's keys, if they are the same questions in another order."""
    keys = {(task, item.fingerprint): (task, id) for (task, id), item in first.items()}
    theirs = {(task, item.fingerprint): item for (task, _), item in other.items()}
    if keys.keys() == theirs.keys() and len(keys) == len(first) == len(other):
        return {keys[question]: item for question, item in theirs.items()}
    raise InputError(
        f"{len(changed):,} of the items differ between {names} in their question, choices or target: "
        f"{listed(map(spelt, changed))}. If they are the same items worded otherwise, pair them by their ids with "
        f"{option('id', 'id')}. If not, {_unpaired()}."
    )


def _strays(name: str, items: Mapping[Key, Item], shared: set[Key]) -> str:
    others = [spelt(key) for key in items if key not in shared]
    return f"{name} has {len(others):,} more: {listed(others)}."


def _unpaired() -> str:
    return worded("use compare_unpaired", "give --unpaired")
