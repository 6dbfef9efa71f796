"""Runs the speed benchmarks and prints them as Markdown tables. Exits 1 if a target is missed at full size."""

import argparse
from importlib import import_module

from benchmarks import pages
from benchmarks.harness import HEADER, measure
from offdiag.kernels import COMPILED

# Each table of docs/performance.md, and the groups of cases in it.
TABLES = {
    "labels": ["labels"],
    "counting": ["counting"],
    "jobs": ["scores", "comparison", "diagnosis", "suspects", "spans", "calibration"],
    "command": ["command"],
    "dropin": ["dropin"],
    "growth": ["scaling", "growth"],
    "feature_growth": ["feature_growth"],
    "file_growth": ["file_growth"],
    "device": ["device"],
}
GROUPS = [group for groups in TABLES.values() for group in groups]


def measured(groups, scale, only):
    """The rows of the groups' cases, which are printed as they come, and whether every target was met."""
    lines, all_met = [], True
    for group in groups:
        for case in import_module(f"benchmarks.{group}").cases(scale):
            if only in case.name:
                rows, met = measure(case)
                print("\n".join(rows), flush=True)
                lines, all_met = lines + rows, all_met and met
    return lines, all_met


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(GROUPS)}")
    parser.add_argument("--quick", action="store_true", help="a twentieth of the rows; targets are not enforced")
    parser.add_argument("--only", default="", help="run only the cases whose name holds this text")
    parser.add_argument("--write", action="store_true", help="put each table that ran whole into docs/performance.md")
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - set(GROUPS):
        parser.error(f"there is no group {min(unknown)}")
    if arguments.write and (arguments.quick or arguments.only or not COMPILED):
        parser.error("--write needs whole groups at full size, and the compiled kernels")

    kernels = "compiled" if COMPILED else "NumPy"
    print(f"Kernels: {kernels}. 5x means five times as fast; 5 times, five times as long.\n\n{HEADER}")
    all_met = True
    for key, groups in TABLES.items():
        chosen = [group for group in groups if group in (arguments.groups or GROUPS)]
        lines, met = measured(chosen, 0.05 if arguments.quick else 1.0, arguments.only)
        if arguments.write and lines and chosen == groups:
            pages.write("bench", key, "\n".join([HEADER, *lines]))
        all_met = all_met and met
    raise SystemExit(0 if all_met or arguments.quick else 1)


if __name__ == "__main__":
    main()
