"""Which spans each scheme allows, and which scheme some tags follow.

A batch may not show all its prefixes, so it gives facts, which are counts by name. Those of several batches add up,
and the scheme is named from the total. Side 0 is the truth, and the models follow it.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError, called, listed, option
from offdiag.inputs.options import Options
from offdiag.inputs.spans.decoding import BEGIN, END, INSIDE, SINGLE, Decoded
from offdiag.inputs.spans.tag_names import PREFIXES

Facts = Mapping[str, int]
# Of two schemes that fit equally well, the earlier is named.
PREFIXES_OF = {"IOB2": "BI", "IOB1": "BI", "IOE2": "IE", "IOE1": "IE", "IOBES": "BIES", "BILOU": "BILU"}
# So many ill-formed true spans, if they are also this share of all, are more than an annotator's slips.
_SCRAMBLED_SPANS, _SCRAMBLED_SHARE = 20, 0.1


def check_for_task(options: Options) -> None:
    for name in ("scheme", "strict"):
        if getattr(options, name) and options.task != "spans":
            raise InputError(f"{called(name)} is about the tags of spans. Pass {option('task', 'spans')}, or drop it.")


def well_formed(decoded: Decoded, scheme: str) -> Array:
    """Whether each span is tagged as the scheme would tag it."""
    first, last, follows = decoded.first, decoded.last, decoded.follows_its_type
    match scheme:
        case "IOB2":
            allowed = first == BEGIN
        case "IOB1":
            allowed = (first == INSIDE) | follows
        case "IOE2":
            allowed = last == END
        case "IOE1":
            allowed = (last == INSIDE) | np.append(follows, False)[1:]
        case _:
            allowed = (first == SINGLE) | ((first == BEGIN) & (last == END))
    return np.asarray(allowed)


def facts_of(decoded: Decoded, prefixes: Iterable[str], side: int, weights: Array | None) -> dict[str, int]:
    """The spans of a sentence with a weight of 0 are not counted."""
    facts = {f"prefix {prefix} {side}": 1 for prefix in prefixes}
    for scheme in PREFIXES_OF:
        faults = ~well_formed(decoded, scheme)
        total = np.count_nonzero(faults if weights is None else weights[decoded.spans.sentence[faults]])
        facts[f"ill-formed {scheme} {side}"] = int(total)
    return facts


def ill_formed(facts: Facts, scheme: str | None, side: int) -> int:
    """How many of one side's spans break the scheme's rules."""
    return facts.get(f"ill-formed {scheme} {side}", 0)


def scheme_of(facts: Facts, options: Options) -> str | None:
    """The scheme that was given, or else the one that the truth breaks least. None if no tag had a prefix."""
    seen = [prefix for prefix in PREFIXES if any(fact.startswith(f"prefix {prefix} ") for fact in facts)]
    fitting = [scheme for scheme, own in PREFIXES_OF.items() if set(seen) <= set(own)]
    if options.scheme is not None:
        if options.scheme not in fitting:
            odd = [prefix for prefix in seen if prefix not in PREFIXES_OF[options.scheme]]
            remedy = f"They fit {option('scheme', _best(fitting, facts))}." if fitting else "They fit no scheme."
            raise InputError(f"The tags have the prefix {listed(odd)}, which {options.scheme} does not use. {remedy}")
        return options.scheme
    if not fitting:
        raise InputError(
            f"The tags have the prefixes {listed(seen)}, which no one scheme uses. IOBES ends a span with E or S, and "
            "BILOU with L or U. Rename them, so that all follow one scheme."
        )
    return _best(fitting, facts) if seen else None


def _best(schemes: list[str], facts: Facts) -> str:
    def faults(scheme: str) -> tuple[int, int]:
        everywhere = sum(count for fact, count in facts.items() if fact.startswith(f"ill-formed {scheme} "))
        return ill_formed(facts, scheme, 0), everywhere

    return min(schemes, key=faults)


def check_not_scrambled(facts: Facts, true_spans: int, options: Options) -> None:
    """Of flat tags. An unstable sort by sentence mixes up its tokens, which only the broken true tags show."""
    scheme = scheme_of(facts, options)
    faults = ill_formed(facts, scheme, 0)
    if options.scheme is None and faults >= max(_SCRAMBLED_SPANS, _SCRAMBLED_SHARE * true_spans):
        raise InputError(
            f"Of {true_spans:,} true spans, {faults:,} are ill-formed, as they would be if the tokens of each sentence "
            f"were out of order. Sort the rows by sentence and position. If they are in order, pass "
            f"{option('scheme', scheme)}."
        )


def strict_scheme(facts: Facts, options: Options, *, streaming: bool) -> str | None:
    """The scheme by which ill-formed spans are dropped. A wrong guess would drop good spans, so there is none."""
    scheme = scheme_of(facts, options)
    if options.scheme is None and (streaming or ill_formed(facts, scheme, 0)):
        why = "one batch may not show it" if streaming else "the true tags keep to no scheme throughout"
        raise InputError(
            f"{called('strict')} needs to know the scheme, and {why}. Name it, as in "
            f"{option('scheme', scheme or 'IOB2')}."
        )
    return scheme
