"""Checks this week against the last, when only last week's counts were kept.

Both weeks are rows of digits.csv. In the second, a fault is simulated that reads many a 7 as a 1. Writes
last_week.tally to the current folder.
"""

from pathlib import Path

import pandas as pd

import offdiag as od

digits = pd.read_csv(Path(__file__).parents[1] / "digits.csv", usecols=["y_true", "y_pred"])
od.Tally().update(data=digits[::2]).save("last_week.tally")

this_week = digits[1::2].copy()
this_week.loc[this_week.query("y_true == 7").index[::2], "y_pred"] = 1

result = od.compare_unpaired({"last week": "last_week.tally", "this week": this_week})
print(result)
print(od.check(result, "delta(recall[*]) >= -0.1"))
