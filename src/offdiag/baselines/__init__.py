"""Sets a report against a baseline that was counted apart from it, on the rows that the two share."""
