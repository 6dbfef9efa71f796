"""Speed beside peers (`python -m benchmarks`), and the coverage of intervals (`python -m benchmarks.coverage`)."""
