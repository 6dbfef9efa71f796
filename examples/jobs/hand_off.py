"""Sets the confidence below which a person takes over, and then uses it on rows that had no part in the choice.

Writes handoff.json to the current folder.
"""

from pathlib import Path

import pandas as pd

import offdiag as od

digits = pd.read_csv(Path(__file__).parents[1] / "digits.csv")
tuning, later = digits[::2], digits[1::2]

choice = od.choose_threshold(data=tuning, goal="coverage", subject_to="accuracy.low >= 0.97")
print(choice)
choice.save("handoff.json")

# Another program can do this part, and its rows need no truth.
routed = od.HandoffPolicy.load("handoff.json").apply(later)

# Once the truth is known, check the promise.
answered = od.evaluate(data=routed, by="answered").slices[True]
print(f"\nOn later rows it answers {answered.n} of {len(later)}.")
print(od.check(answered, "accuracy >= 0.97"))
