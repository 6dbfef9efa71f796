"""The NumPy form of each compiled kernel. Tests hold the two equal."""

from offdiag.kernels.twins.cells import count_cells, pack_cells
from offdiag.kernels.twins.changes import change_sums
from offdiag.kernels.twins.counting import append_pairs, count_dense, count_levels, split_errors
from offdiag.kernels.twins.encoding import encode_fixed, encode_objects
from offdiag.kernels.twins.few_classes import narrow_pairs, surely_worst
from offdiag.kernels.twins.images import count_images
from offdiag.kernels.twins.matrix import (
    costliest_error,
    crossed_sums,
    group_outcomes,
    largest_errors,
    margins,
    occurring,
)
from offdiag.kernels.twins.ranking import add_by_slot, add_from_slot, place, placement_sums, split_scores
from offdiag.kernels.twins.usual import usual_metrics

__all__ = [
    "add_by_slot",
    "add_from_slot",
    "append_pairs",
    "change_sums",
    "costliest_error",
    "count_cells",
    "count_dense",
    "count_images",
    "count_levels",
    "crossed_sums",
    "encode_fixed",
    "encode_objects",
    "group_outcomes",
    "largest_errors",
    "margins",
    "narrow_pairs",
    "occurring",
    "pack_cells",
    "place",
    "placement_sums",
    "split_errors",
    "split_scores",
    "surely_worst",
    "usual_metrics",
]
