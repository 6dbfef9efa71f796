"""Diagnoses a model of tabular data, and checks whether it treats groups alike.

It predicts whose diabetes progresses most, on the 442 patients that come with scikit-learn (Efron et al., 2004).
Writes diagnosis.html to the current folder.
"""

from sklearn.datasets import load_diabetes
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import offdiag as od

patients, progression = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
truth = progression > progression.quantile(0.7)
model = make_pipeline(StandardScaler(), LogisticRegression())
proba = cross_val_predict(model, patients, truth, method="predict_proba")

found = od.diagnose(truth, proba=proba, features=patients)
print(found)
found.save("diagnosis.html")

report = od.evaluate(truth, proba=proba, by=patients[["sex", "age"]], by_bins={"age": [50]})
print(report.slices.gap_table())
print(od.check(od.evaluate(truth, proba=proba, by=patients["sex"]), "gap(fpr) <= 0.1"))
