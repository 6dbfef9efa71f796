"""What users hold: reports, comparisons, verdicts and threshold choices. None changes once made."""
