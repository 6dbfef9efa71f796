"""Sets the confidence below which a person takes over, and then tries it on rows that had no part in the choice."""

from pathlib import Path

import pandas as pd

import offdiag as od

digits = pd.read_csv(Path(__file__).parents[1] / "digits.csv")
tuning, later = digits[::2], digits[1::2]

choice = od.choose_threshold(data=tuning, goal="coverage", subject_to="accuracy.low >= 0.97")
print(choice)

answered = later[later.filter(like="prob_").max(axis=1) >= choice.threshold]
print(f"\nOn later rows it answers {len(answered) / len(later):.0%}.")
print(od.check(od.evaluate(data=answered), "accuracy >= 0.97"))
