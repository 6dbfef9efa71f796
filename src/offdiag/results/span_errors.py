"""What became of a model's spans, and how the tags were read."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from offdiag.arrays import sum_by
from offdiag.errors import option
from offdiag.inputs.spans import ill_formed, scheme_of
from offdiag.metrics.cells import Cells
from offdiag.results.notes import counted
from offdiag.results.span_confusion import counted_pairs
from offdiag.tally.sample import Sample
from offdiag.tally.span_sets import KINDS, kinds_of


@dataclass(frozen=True)
class SpanErrors:
    """A report's spans by outcome: counts, or sums of weights. It is `report.spans`.

    Each true span is `found`, or has the `wrong_type` or the `wrong_boundary`, or is `missed`. Each predicted span is
    one of the first three, or `spurious`. `scheme` names the tags' scheme, and `ill_formed_true` and
    `ill_formed_predicted` count the spans that break its rules. Those three are None for offsets and in a slice.

    >>> spans = od.evaluate([["B-PER", "I-PER", "O"]], [["B-PER", "O", "B-LOC"]], task="spans").spans
    >>> spans.found, spans.wrong_boundary, spans.spurious, spans.scheme
    (0, 1, 1, 'IOB2')
    """

    found: float
    wrong_type: float
    wrong_boundary: float
    missed: float
    spurious: float
    scheme: str | None
    ill_formed_true: int | None
    ill_formed_predicted: int | None

    def to_dict(self) -> dict[str, Any]:
        """The same, as in the report's JSON."""
        return asdict(self)


def span_errors(cells: Cells) -> SpanErrors:
    sets, amounts = counted_pairs(cells)
    found, wrong_type, wrong_boundary, missed, spurious = sum_by(
        kinds_of(*sets.unpacked()), amounts, len(KINDS)
    ).tolist()
    scheme = scheme_in(cells.sample)
    true, said = (
        ill_formed(cells.sample.state.tagging, scheme, side) if scheme else None for side in (0, cells.model + 1)
    )
    return SpanErrors(found, wrong_type, wrong_boundary, missed, spurious, scheme, true, said)


def scheme_in(sample: Sample) -> str | None:
    return scheme_of(sample.state.tagging, sample.options) if sample.layout.spans and sample.state.tagging else None


def tagging_lines(sample: Sample) -> Iterator[str]:
    """The scheme, and each side's ill-formed spans."""
    if (scheme := scheme_in(sample)) is None:
        return
    models, strict = sample.layout.models, sample.options.strict
    sides = ["the truth", *(model.name if len(models) > 1 else "the predictions" for model in models)]
    faults = [(side, ill_formed(sample.state.tagging, scheme, at)) for at, side in enumerate(sides)]
    if not (total := sum(number for _, number in faults)):
        yield f"The tags are {scheme}, and none is ill-formed."
        return
    places = [f"{number:,} in {side}" for side, number in faults if number]
    where = ", ".join(places[:5]) + ", ..." * (len(places) > 5)
    fate = "dropped" if strict else f"counted as spans; {option('strict', True)} drops them"
    yield f"The tags are {scheme}, with {counted(total, 'ill-formed sequence')} ({where}), {fate}."
