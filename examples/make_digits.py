"""Writes digits.csv: a logistic regression's out-of-fold predictions on handwritten digits.

The images and labels are the UCI optical digits set (Alpaydin and Kaynak), which ships with scikit-learn.
"""

import csv
import sys
from pathlib import Path

from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

images, digits = load_digits(return_X_y=True)
proba = cross_val_predict(LogisticRegression(max_iter=1000), images / 16, digits, cv=5, method="predict_proba")

path = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).with_name("digits.csv")
with path.open("w", newline="") as file:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["y_true", "y_pred", *(f"prob_{digit}" for digit in range(10))])
    writer.writerows([true, row.argmax(), *(f"{p:.3g}" for p in row)] for true, row in zip(digits, proba, strict=True))
