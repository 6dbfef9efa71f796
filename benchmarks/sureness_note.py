"""How often a report remarks on probabilities that are calibrated, and on those that are not.

Run it as `python -m benchmarks.sureness_note`.
"""

import offdiag as od
from tests.results.test_sureness import FORMS, arguments, remark

SAMPLES = 300


def remarked(form: str, sharpness: float, rows: int) -> float:
    reports = (od.evaluate(**arguments(form, seed, sharpness, rows)) for seed in range(SAMPLES))
    return sum(remark(report) is not None for report in reports) / SAMPLES


if __name__ == "__main__":
    print("form: calibrated, 100 rows; calibrated, 1,000 rows; logits doubled; logits halved")
    for form in FORMS:
        shares = (remarked(form, *case) for case in ((1, 100), (1, 1000), (2, 1000), (0.5, 1000)))
        print(f"{form}: " + "; ".join(f"{share:.1%}" for share in shares))
