"""Runs the speed benchmarks and prints them as a Markdown table. Exits 1 if a target is missed at full size."""

import argparse
from importlib import import_module

from benchmarks.harness import HEADER, measure
from offdiag.kernels import COMPILED

GROUPS = ["labels", "scores", "command", "comparison", "diagnosis", "suspects", "spans"]
GROUPS += ["calibration", "dropin", "scaling", "device", "growth", "feature_growth", "counting", "file_growth"]

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("groups", nargs="*", default=GROUPS, metavar="GROUP", help=f"any of {', '.join(GROUPS)}")
parser.add_argument("--quick", action="store_true", help="a twentieth of the rows; targets are not enforced")
parser.add_argument("--only", default="", help="run only the cases whose name holds this text")
arguments = parser.parse_args()

print(f"Kernels: {'compiled' if COMPILED else 'NumPy'}. 5x means five times as fast; 5 times, five times as long.")
print(f"\n{HEADER}")
all_met = True
for group in arguments.groups:
    for case in import_module(f"benchmarks.{group}").cases(0.05 if arguments.quick else 1.0):
        if arguments.only in case.name:
            rows, met = measure(case)
            print("\n".join(rows), flush=True)
            all_met = all_met and met
raise SystemExit(0 if all_met or arguments.quick else 1)
