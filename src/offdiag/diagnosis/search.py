"""The search for weak segments, in three passes: sample the columns, count every segment, then test the best."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import ndtri, stdtrit

from offdiag.arrays import Array
from offdiag.diagnosis.allowance import Allowance
from offdiag.diagnosis.blocks import Blocks
from offdiag.diagnosis.describing import Seen, UnusableColumnError, features_of
from offdiag.diagnosis.evidence import HARM, ROWS, WEIGHT, Evidence, close_up
from offdiag.diagnosis.features import Condition, Feature, Levelled, Tokens, words_in
from offdiag.diagnosis.restating import Restating
from offdiag.diagnosis.sampling import Sampled
from offdiag.diagnosis.screening import FEWEST_ROWS, LARGEST_SHARE, Screen
from offdiag.diagnosis.shortlist import Candidate, shortlist
from offdiag.diagnosis.tables import TableCounter, Tables
from offdiag.inputs.bin_rules import rules_by_column
from offdiag.inputs.dates import Order

MOST_SEGMENTS = 5
# Of the smaller one's rows.
MOST_OVERLAP = 0.3
# With more, pairs are tried among the features and the words that look most telling in the sample.
MOST_PAIRED = 60
MOST_PAIRED_TOKENS = 8
# The sizes, as shares of the rows, for which a search says what it could have seen; and with what chance.
SIZES, POWER = (0.2, 0.05), 0.8


@dataclass(frozen=True)
class Weak:
    """A segment that has passed, in terms of the loss."""

    conditions: tuple[Condition, ...]
    rows: int
    # Each is the loss, with its lower and its upper limit.
    inside: tuple[float, float, float]
    rest: tuple[float, float, float]
    p_value: float
    error_share: float
    # The share of all the loss that would go if the segment were as good as the rest.
    excess_share: float
    class_mix: float


@dataclass(frozen=True)
class Searched:
    columns: list[str]
    # Why each other column was not searched, as the end of a sentence.
    left_out: dict[str, str]
    segments_tried: int
    found: list[Weak]
    # For each of SIZES, the loss at which a segment of that size would have shown; None if none would.
    visible: dict[float, float | None]
    # The one condition that accounts for most of the loss, if that is far more than any of `found` does.
    broadest: Weak | None = None


def search(blocks: Blocks) -> Searched:
    sampled = blocks.gather(Sampled.of)
    features, left_out = _features(sampled, blocks)
    columns = list(dict.fromkeys(feature.column for feature in features))
    if not features:
        return Searched(columns, left_out, 0, [], {})

    screen = _rough_screen(features, sampled, blocks)
    paired = _paired(features, sampled, screen)
    counter = TableCounter.of([feature for feature in features if feature not in paired], paired, sampled.rows)
    candidates, tried = _screened(features, counter, blocks.gather(counter), screen, blocks)

    clusters = len(blocks.sample.state.vocab.get("cluster", ()))
    closeup = blocks.gather(partial(close_up, [each.conditions for each in candidates], blocks.strata, clusters))
    if not closeup.sums[-1, WEIGHT]:
        return Searched(columns, left_out, tried, [], {})
    layout, options = blocks.sample.layout, blocks.sample.options
    evidence = Evidence(closeup, blocks.loss, weighted=bool(layout.weighted or options.prevalence))
    tested = {at: _tested(at, each, evidence, screen.allowance.alpha) for at, each in enumerate(candidates)}
    passed = {at: weak for at, weak in tested.items() if weak}

    found = _apart(passed, closeup.shared, evidence.whole.rate)
    found.sort(key=lambda weak: (len(weak.conditions), -weak.excess_share))
    visible = {size: _visible(size, features, evidence, screen) for size in SIZES}
    return Searched(columns, left_out, tried, found, visible, _broadest(passed.values(), found, sampled.rows))


def _features(sampled: Sampled, blocks: Blocks) -> tuple[list[Feature], dict[str, str]]:
    """Those of all the columns, and why each other column has none."""
    classes = blocks.sample.classes
    spellings = {text for at in range(classes.real) for text in (str(classes.label(at)), classes.name(at))}
    restating = Restating(sampled, spellings, subclasses_tell=blocks.loss.rests_on_predictions)
    features, left_out = list[Feature](), {}
    options = blocks.sample.options
    cut = rules_by_column(options.by_bins, blocks.sample.layout.by)
    for name in sampled.columns:
        try:
            features += _of_column(name, sampled, restating, options.date_order if name in cut else None)
        except UnusableColumnError as error:
            left_out[name] = str(error)
    return features, left_out


def _of_column(name: str, sampled: Sampled, restating: Restating, date_order: Order | None) -> list[Feature]:
    values, seen_share = sampled.columns[name], sampled.counts.sum() / sampled.rows
    if values.nested:
        raise UnusableColumnError("holds lists")
    # A sample of a large table cannot show ten rows of a rare value, and need not.
    seen = Seen(name, values, sampled.counts, max(3.0, FEWEST_ROWS * seen_share), complete=seen_share == 1)
    if reason := restating.why_left_out(seen):
        raise UnusableColumnError(reason)
    if not seen.complete and (census := sampled.censuses.get(name)):
        seen = Seen(name, *census.as_values(categorical=values.categorical), FEWEST_ROWS, complete=True)
    features = features_of(replace(seen, date_order=date_order))
    for feature in features:
        if isinstance(feature, Tokens) and feature.split is words_in and restating.has_telltale_word(feature, values):
            raise UnusableColumnError("restates the error")
    return features


def _rough_screen(features: Sequence[Feature], sampled: Sampled, blocks: Blocks) -> Screen:
    """With the totals of the sample, until all the rows have been counted."""
    self_paired = sum(isinstance(feature, Tokens) for feature in features)
    allowance = Allowance(1 - blocks.sample.options.level, len(features), self_paired)
    weight, lost, square = sampled.sums
    rate = lost.sum() / (weight.sum() or 1)
    variance = float(square @ (sampled.outputs["loss"] - rate) ** 2 / (square.sum() or 1))
    return Screen(allowance, sampled.sums.sum(axis=1), variance, blocks.loss.is_share, blocks.loss.paired)


def _paired(features: Sequence[Feature], sampled: Sampled, screen: Screen) -> list[Levelled]:
    """The features to try in pairs."""

    def leads(feature: Feature) -> Array:
        if not screen.variance:
            return np.zeros(len(feature.texts))
        return screen.lead(feature.sums(sampled.columns[feature.column], sampled.sums), screen.total[:, None]).round(9)

    paired = [feature for feature in features if isinstance(feature, Levelled)]
    for tokens in (feature for feature in features if isinstance(feature, Tokens)):
        paired += map(tokens.only, np.argsort(-leads(tokens), kind="stable")[:MOST_PAIRED_TOKENS].tolist())
    if len(paired) > MOST_PAIRED:
        paired = sorted(paired, key=lambda feature: -leads(feature).max())[:MOST_PAIRED]
    return paired if len(paired) > 1 else []


def _screened(
    features: Sequence[Feature], counter: TableCounter, tables: Tables, screen: Screen, blocks: Blocks
) -> tuple[list[Candidate], int]:
    """The shortlist, and the number of segments that were counted."""
    total, tried = tables.total, sum(len(feature.texts) for feature in features)
    rate = total[1] / (total[0] or 1)
    # The sample may hold no error at all.
    variance = rate * (1 - rate) if blocks.loss.is_count else screen.variance or abs(rate) * (1 - min(abs(rate), 1))
    screen, candidates = replace(screen, total=total, variance=variance), list[Candidate]()
    order = {feature.column: at for at, feature in enumerate(features)}
    alone = dict(zip(counter.alone, tables.alone, strict=True))
    for one, other, table in counter.pairs(tables):
        if order[one.column] > order[other.column]:
            one, other, table = other, one, table.swapaxes(1, 2)
        for feature, axis in ((one, 2), (other, 1)):
            if feature not in alone:
                alone[feature] = table.sum(axis=axis) @ feature.members.T
        tried += len(one.texts) * len(other.texts)
        candidates += screen.pairs(one, other, table) if variance else ()
    for single in features if variance else ():
        candidates += screen.singles(single, alone[single])
    return shortlist(candidates), tried


def _tested(at: int, candidate: Candidate, evidence: Evidence, alpha: float) -> Weak | None:
    inside, rest = evidence.sides(at)
    p_value, wider = evidence.p_value(inside, rest) / candidate.share, math.sqrt(evidence.inflation(inside))
    if p_value > alpha or any(lead / wider <= needed for lead, needed in candidate.leads):
        return None
    gap, harm = inside.rate - rest.rate, evidence.whole.sums[HARM]
    return Weak(
        candidate.conditions,
        round(inside.sums[ROWS]),
        # Picking the worst can only make a segment look worse, so only one limit must allow for the search.
        (inside.rate, *evidence.limits(inside, alpha / 2 * candidate.share, alpha / 2)),
        (rest.rate, *evidence.limits(rest, alpha / 2, alpha / 2 * candidate.share)),
        p_value,
        float(inside.sums[HARM] / harm),
        float(min(gap, inside.rate) * inside.sums[WEIGHT] / harm),
        evidence.class_mix(at, gap),
    )


def _apart(passed: dict[int, Weak], shared: Array, overall: float) -> list[Weak]:
    """The first few that hardly overlap, and that are weak for a reason of their own."""
    chosen: list[int] = []
    for at, weak in passed.items():
        smaller, overlaps = np.minimum(shared[at, at], shared[chosen, chosen]), shared[at, chosen] / shared[at, at]
        if (shared[at, chosen] > MOST_OVERLAP * smaller).any() or overlaps.sum() > 0.5:
            continue
        # The part of its gap that comes from the rows it shares with those.
        borrowed = overlaps @ [passed[earlier].inside[0] - overall for earlier in chosen]
        if borrowed < 0.6 * (weak.inside[0] - overall):
            chosen.append(at)
    return [passed[at] for at in chosen[:MOST_SEGMENTS]]


def _broadest(passed: Iterable[Weak], found: Sequence[Weak], rows: int) -> Weak | None:
    singles = [weak for weak in passed if len(weak.conditions) == 1 and weak.rows <= LARGEST_SHARE * rows]
    broadest = max(singles, key=lambda weak: weak.excess_share, default=None)
    return broadest if broadest and broadest.excess_share >= 1.5 * max(weak.excess_share for weak in found) else None


def _visible(size: float, features: Sequence[Feature], evidence: Evidence, screen: Screen) -> float | None:
    """For a segment with a usual share of the allowance, whose clusters are as large as any others."""
    whole, allowance = evidence.whole, screen.allowance
    usual = float(np.median([np.median(feature.shares) for feature in features]))
    tail = allowance.alpha * (allowance.for_pair * usual**2 if len(features) > 1 else usual)
    rows = whole.equal_rows / evidence.inflation(whole) * size * (1 - size)
    if whole.equal_rows * size < FEWEST_ROWS or whole.units * size <= 2:
        return None
    critical = -float(stdtrit(whole.units * size - 1, tail))
    reach = (critical + float(ndtri(POWER))) / math.sqrt(rows)
    if not screen.is_share:
        return max(whole.rate, 0) + reach * math.sqrt(evidence.row_variance)
    # On this scale the variance of a share does not depend on the share.
    angle = math.asin(math.sqrt(min(1, max(0, whole.rate)))) + reach / 2
    return math.sin(angle) ** 2 if angle < math.pi / 2 else None
