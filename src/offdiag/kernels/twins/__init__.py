"""The NumPy form of each compiled kernel. Tests hold the two equal."""

from offdiag.kernels.twins.cells import count_cells, pack_cells
from offdiag.kernels.twins.changes import change_sums, pair_sums
from offdiag.kernels.twins.counting import append_pairs, count_dense, count_levels, split_errors
from offdiag.kernels.twins.encoding import encode_fixed, encode_objects
from offdiag.kernels.twins.images import count_images
from offdiag.kernels.twins.ranking import add_by_slot, add_from_slot, place, placement_sums, split_scores

__all__ = [
    "add_by_slot",
    "add_from_slot",
    "append_pairs",
    "change_sums",
    "count_cells",
    "count_dense",
    "count_images",
    "count_levels",
    "encode_fixed",
    "encode_objects",
    "pack_cells",
    "pair_sums",
    "place",
    "placement_sums",
    "split_errors",
    "split_scores",
]
