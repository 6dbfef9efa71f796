"""The first 100 likely label errors, beside cleanlab's ranked list."""

import numpy as np
from cleanlab.filter import find_label_issues

import offdiag as od
from benchmarks import data
from benchmarks.harness import Case, Peer


def suspects_cases(rows, classes):
    truth, proba = data.probabilities(rows, classes)
    report, size = od.evaluate(truth, proba=proba), f"{rows:,} x {classes:,}"

    def peer():
        return find_label_issues(truth, proba, return_indices_ranked_by="self_confidence")

    def agrees(ours, theirs):
        """The two rank by different rules, so the lists need only overlap. Ours must also be the right one."""
        listed = [record["row"] for record in ours]
        ratios = proba.max(axis=1) / proba[np.arange(rows), truth].astype(float)
        return np.allclose(ratios[listed], -np.sort(-ratios)[:100]) and np.isin(listed, theirs).mean() >= 0.5

    def both():
        return od.evaluate(truth, proba=proba).suspects()

    yield Case(f"evaluate and suspects, {size}", both, [Peer("cleanlab find_label_issues", peer, agrees, 5)])
    yield Case(f"suspects of a report, {size}", report.suspects, [Peer("cleanlab find_label_issues", peer, agrees)])


def cases(scale):
    yield from suspects_cases(int(1_000_000 * scale), 10)
    yield from suspects_cases(int(50_000 * scale), 1000)
