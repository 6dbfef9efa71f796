"""Reads tags and offsets as spans, sentence by sentence."""

from offdiag.inputs.spans.forms import Spans
from offdiag.inputs.spans.reading import SpanRows, read_spans
from offdiag.inputs.spans.schemes import ill_formed, scheme_of
from offdiag.inputs.spans.tag_names import for_types

__all__ = ["SpanRows", "Spans", "for_types", "ill_formed", "read_spans", "scheme_of"]
