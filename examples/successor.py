"""A model against its successor: what got worse, the rows behind that, and the pull-request comment.

The successor is a stronger model, but its training set lost its faint images and most of its nines.
Writes comment.md and comparison.html to the folder given, or the current one.
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import SVC

import offdiag as od

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
images, digits = load_digits(return_X_y=True)
faint = np.arange(len(images)) % 5 == 0
images[faint] *= 0.4
train, test = train_test_split(np.arange(len(images)), test_size=0.6, random_state=0)
kept = train[~faint[train] & ((digits[train] != 9) | (train % 4 == 0))]

predictions = {
    "current": MultinomialNB().fit(images[train], digits[train]).predict(images[test]),
    "successor": SVC().fit(images[kept], digits[kept]).predict(images[test]),
}
scan = {"scan": np.where(faint[test], "faint", "clear")}
result = od.compare(digits[test], predictions, by=scan, id=test, show=scan)
print(result)

change = result["successor"]
lost = change.worse_classes()
print("\nReally worse:", "classes", lost, "and slices", list(change.slices.worse))
print(f"Rows of class {lost[0]} that it broke:", *change.rows("broken", lost[0], limit=3), sep="\n")

verdict = od.check(result, "delta(f1_macro) >= -0.01", "delta(recall[*]) >= -0.05", "delta(accuracy)@* >= -0.02")
verdict.save(folder / "comment.md")
result.save(folder / "comparison.html")
print(f"\n{verdict}")
