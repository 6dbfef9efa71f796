"""Train a small PyTorch network on handwritten digits: a history, a learning curve and a final HTML report.

Run it as `python examples/training_loop.py [FOLDER]`. It needs torch and offdiag[sklearn].
"""

import copy
import sys
from pathlib import Path

import torch
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import offdiag as od

EPOCHS = 15


def new_network():
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(64, 48), torch.nn.ReLU(), torch.nn.Linear(48, 10))
    return network, torch.optim.Adam(network.parameters(), lr=0.01)


def train_one_epoch(network, optimizer, images, digits):
    """Yields each batch's labels and logits."""
    for rows in torch.randperm(len(images)).split(64):
        logits = network(images[rows])
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(logits, digits[rows]).backward()
        optimizer.step()
        yield digits[rows], logits


class Network(ClassifierMixin, BaseEstimator):
    """The same training behind `fit` and `predict`, which is all that a learning curve needs."""

    def fit(self, images, digits):
        self.network_, optimizer = new_network()
        for _ in range(EPOCHS):
            list(train_one_epoch(self.network_, optimizer, torch.as_tensor(images), torch.as_tensor(digits)))
        return self

    def predict(self, images):
        return self.network_(torch.as_tensor(images)).argmax(dim=1).numpy()


def main(folder):
    torch.set_num_threads(1)
    pixels, labels = load_digits(return_X_y=True)
    images, digits = torch.tensor(pixels / 16, dtype=torch.float32), torch.tensor(labels)
    train, held_out = train_test_split(range(len(labels)), test_size=0.4, stratify=labels, random_state=0)
    validation, test = train_test_split(held_out, test_size=0.5, stratify=labels[held_out], random_state=0)

    evaluator = od.Evaluator(metrics=["accuracy", "f1_macro", "log_loss"], log=folder / "history.jsonl")
    network, optimizer = new_network()
    checkpoints = {}
    for epoch in range(1, EPOCHS + 1):
        for truth, logits in train_one_epoch(network, optimizer, images[train], digits[train]):
            evaluator.update(truth, logits=logits, split="train")
        evaluator.update(digits[validation], logits=network(images[validation]), split="validation")
        evaluator.end_epoch(epoch)
        checkpoints[epoch] = copy.deepcopy(network)
    print(evaluator.history, end="\n\n")
    evaluator.history.save(folder / "history.png")

    curve = od.learning_curve(Network(), images[train].numpy(), labels[train], cv=3, metrics=["accuracy"])
    print(curve, end="\n\n")
    curve.save(folder / "learning_curve.png")

    # The validation rows chose the epoch, so the final numbers come from rows that chose nothing.
    best = evaluator.best("log_loss")
    report = od.evaluate(digits[test], logits=checkpoints[best.epoch](images[test]))
    report.save(folder / "report.html")
    print(f"Epoch {best.epoch} has a test accuracy of {report['accuracy']}. The report is {folder / 'report.html'}.")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "training_output"))
