"""The functions and classes that users call. Each is thin: it counts, then hands the state to a result."""
