import numpy as np
import pytest
from sklearn.datasets import make_classification, make_multilabel_classification


@pytest.fixture
def binary():
    return make_classification(150, 5, weights=[0.75], flip_y=0.1, random_state=0)


@pytest.fixture
def multiclass():
    """scikit-learn sorts these labels c1, c10, c2, and offdiag c1, c2, c10."""
    X, y = make_classification(150, 6, n_informative=4, n_classes=3, random_state=0)
    return X, np.array(["c2", "c10", "c1"])[y]


@pytest.fixture
def multilabel():
    return make_multilabel_classification(150, 6, n_classes=3, random_state=0)
