"""An imbalanced binary problem: train, evaluate, choose a threshold under a precision floor, and gate it.

`python examples/rare_class.py` prints the reports, and `pytest examples/rare_class.py` runs the gate.
The task is to find the eights, one image in ten, among scikit-learn's handwritten digits.
"""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.svm import SVC

import offdiag as od


def tuned_model():
    """The threshold, chosen on rows that the model was not trained on, and the report on rows fresh to both."""
    images, digits = load_digits(return_X_y=True)
    x_train, x_rest, y_train, y_rest = train_test_split(images, digits == 8, test_size=0.7, random_state=0)
    x_tune, x_test, y_tune, y_test = train_test_split(x_rest, y_rest, test_size=0.5, random_state=0)
    score = SVC().fit(x_train, y_train).decision_function

    choice = od.choose_threshold(y_tune, scores=score(x_tune), goal="recall", subject_to="precision >= 0.95")
    return choice, od.evaluate(y_test, scores=score(x_test), threshold=choice.threshold)


def test_eights_are_found(offdiag):
    _, report = tuned_model()
    offdiag.check(report, require=["precision >= 0.85", "recall.low >= 0.75"])


if __name__ == "__main__":
    print(*tuned_model(), sep="\n\n")
