"""What a ranking says: who is best, if that can be told, and then each model's plausible ranks."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from offdiag.render.blocks import Document, Grid, Paragraph
from offdiag.render.documents.grids import MOST_LISTED, see_all
from offdiag.render.numbers import UNDEFINED, digits_for, doubts, with_interval
from offdiag.render.text import short_forms
from offdiag.results import metric_named
from offdiag.results.facts import percent
from offdiag.results.model_ranking import ModelRanking, RankedModel, is_tested, subject_of

TOP_SHOWN = 12
MOST_NAMED = 4
NAME_WIDTH = 32


def document(ranking: ModelRanking, all_classes: bool) -> Document:
    notes = ranking.notes + doubts(entry.estimate for entry in ranking)
    opening = Paragraph([sentence(ranking), *promise(ranking)], lead=True, status=conclusion(ranking).status)
    return Document([opening], [grid(ranking, all_classes)], notes)


def promise(ranking: ModelRanking) -> list[str]:
    """For the facts that open a result."""
    held = f"Plausible ranks hold for all the models together, at {percent(ranking.level)}."
    return [held] if is_tested(ranking) else []


def _short_names(ranking: ModelRanking) -> dict[str, str]:
    return short_forms((entry.name for entry in ranking), NAME_WIDTH)


def joined(ranking: ModelRanking, names: Collection[str]) -> str:
    """Some of the ranking's models, as in "a, b and c", or "a, b, c and 7 others"."""
    short = _short_names(ranking)
    words = [short[name] for name in names]
    if len(words) > MOST_NAMED:
        words[MOST_NAMED - 1 :] = [f"{len(words) - MOST_NAMED + 1:,} others"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def conclusion(ranking: ModelRanking) -> Paragraph:
    status = "better" if ranking.winner else "too close to call"
    judged = is_tested(ranking) and metric_named(ranking.metric).has_direction
    return Paragraph([sentence(ranking)], lead=True, status=status if judged else "")


def sentence(ranking: ModelRanking) -> str:
    subject, ranked = subject_of(ranking), [entry for entry in ranking if entry.rank is not None]
    if len(ranked) < 2:
        few = f"only {ranked[0].name} has" if ranked else "none has"
        return f"The models cannot be ranked on {subject}: {few} a value."
    judged = metric_named(ranking.metric).has_direction
    best, leads = ("best", "leads") if judged else ("highest", "is highest")
    first, leaders = ranked[0], [entry.name for entry in ranked if entry.rank == 1]
    among = f"{len(ranked):,} models" + " that have a value" * (len(ranked) < len(ranking))
    figure = f"{subject} {with_interval(first.estimate, digits_for([first.estimate]))}"
    rivals = [name for name in ranking.contenders if name not in leaders]
    if len(ranking.contenders) == 1:
        return f"{first.name} is the {best} of {among}: {figure}."
    ahead = f"{first.name} {leads}" if len(leaders) == 1 else f"{joined(ranking, leaders)} tie for first"
    if not is_tested(ranking):
        return f"Of {among}, {ahead}: {figure}. Without intervals there is no telling that from noise."
    if len(ranking.contenders) == len(ranked):
        which = "Either model" if len(ranked) == 2 else f"Any of the {among}"
        return f"{which} may be the {best}. On these rows {ahead}: {figure}."
    them = "it" if len(leaders) == 1 else "them"
    close = f"{joined(ranking, rivals)} cannot be told from {them}, and " if rivals else ""
    behind = len(ranked) - len(ranking.contenders)
    rest = f"{next(x.name for x in ranked if x.best != 1)} is" if behind == 1 else f"the other {behind:,} are"
    rest = f"{close}{rest}" if close or behind == 1 else rest.capitalize()
    return f"Of {among}, {ahead}: {figure}. {rest} ruled out."


def plausible_ranks(entry: RankedModel) -> str:
    if entry.best is None:
        return UNDEFINED
    return str(entry.best) if entry.best == entry.worst else f"{entry.best} to {entry.worst}"


def grid(
    ranking: ModelRanking, everything: bool, more: Mapping[str, Mapping[str, str]] = {}, keep: str | None = None
) -> Grid:
    """`more` holds further columns, each with a cell for every model. The model `keep` is shown wherever it stands."""
    entries, subject = list(ranking), subject_of(ranking)
    title = f"Ranking by {subject}" + " (lower is better)" * (not metric_named(ranking.metric).higher_is_better)
    if len(entries) > MOST_LISTED and not everything:
        entries = [entry for at, entry in enumerate(entries) if at < TOP_SHOWN or entry.name == keep]
        title += f": the first {TOP_SHOWN} of {len(ranking):,} ({see_all()})"
    digits, short = digits_for(entry.estimate for entry in entries), _short_names(ranking)
    columns = {
        "rank": [UNDEFINED if entry.rank is None else str(entry.rank) for entry in entries],
        "model": [entry.name if everything else short[entry.name] for entry in entries],
        f"{ranking.metric} ": [with_interval(entry.estimate, digits) for entry in entries],
    }
    if is_tested(ranking):
        columns["plausible"] = list(map(plausible_ranks, entries))
    columns |= {header: [cells[entry.name] for entry in entries] for header, cells in more.items()}
    rows = list(zip(*columns.values(), strict=True))
    return Grid(title, [header.strip() for header in columns], rows, range(1, len(columns)))
