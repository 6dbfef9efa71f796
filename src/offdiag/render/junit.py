"""Writes a verdict as JUnit XML, with a test case for each rule."""

from __future__ import annotations

from xml.etree import ElementTree

from offdiag.render.documents.verdict import catches, explanation, left_out, rows_block
from offdiag.render.text import printable, to_text
from offdiag.results.verdict import Outcome, Verdict


def to_junit(verdict: Verdict) -> str:
    tags = {"pass": None, "fail": "failure", "inconclusive": "skipped" if verdict.allow_inconclusive else "failure"}
    marks = [tags[outcome.status] for outcome in verdict.outcomes]
    totals = {"tests": len(marks), "failures": marks.count("failure"), "errors": 0, "skipped": marks.count("skipped")}
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", {"name": "offdiag"} | {key: str(n) for key, n in totals.items()})
    for outcome, mark in zip(verdict.outcomes, marks, strict=True):
        case = ElementTree.SubElement(suite, "testcase", classname="offdiag", name=printable(outcome.rule))
        lines = _lines(verdict, outcome)
        attributes = {"type": outcome.status, "message": lines[0]} if mark else {}
        ElementTree.SubElement(case, mark or "system-out", attributes).text = "\n".join(lines)
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + ElementTree.tostring(root, encoding="unicode")


def _lines(verdict: Verdict, outcome: Outcome) -> list[str]:
    lines = explanation(outcome)
    if outcome.catches:
        lines.append(f"This test set would catch, 4 times in 5, {catches(outcome.catches)}.")
    if verdict.overlap:
        lines.append(left_out(verdict.overlap))
    listing = verdict.listings.get(outcome.rule)
    return [*map(printable, lines), *(["", to_text([rows_block(listing)])] if listing else [])]
