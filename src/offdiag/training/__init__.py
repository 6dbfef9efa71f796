"""Evaluation inside training code: epoch histories, several processes, and scikit-learn estimators."""
