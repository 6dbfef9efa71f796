"""What the gaps in one metric say."""

from __future__ import annotations

from offdiag.render.blocks import Document
from offdiag.render.documents.gap_table import of_sections
from offdiag.results.gap_table import alone, size_notes
from offdiag.results.gaps import Gaps


def document(gaps: Gaps, all_classes: bool) -> Document:
    sections = [alone(gaps)]
    return of_sections(sections, [], size_notes(sections), all_classes, "index it for any other")
