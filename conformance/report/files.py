"""Writes a report as JSON, JUnit XML and a page. Both markups are built as trees, so text stays text."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, tostring

from .cases import OUTCOMES
from .summary import Report, headline

_STYLE = """
body { font: 15px system-ui, sans-serif; margin: 2em auto; max-width: 70em; padding: 0 1em; }
table { border-collapse: collapse; }
th, td { border-bottom: 1px solid #ddd; padding: .2em .8em; text-align: left; }
td:last-child { overflow-wrap: anywhere; }
.bad { background: #fde7e7; }
"""
_JUNIT_TAGS = {"wrong": "failure", "refused": "failure", "crashed": "error", "skipped": "skipped"}


def write_files(report: Report, folder: Path) -> list[Path]:
    paths = [folder / name for name in ("report.json", "junit.xml", "report.html")]
    paths[0].write_text(json.dumps(report, indent=1) + "\n", encoding="utf-8")
    ElementTree(_junit(report)).write(paths[1], encoding="utf-8", xml_declaration=True)
    paths[2].write_text("<!DOCTYPE html>\n" + tostring(_page(report), "unicode", "html"), encoding="utf-8")
    return paths


def _printable(value: object) -> str:
    """XML cannot hold control characters or halves of surrogate pairs."""
    return re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", "\ufffd", str(value))


def _title(report: Report) -> str:
    return "cuDNN conformance (partial)" if report.get("partial") else "cuDNN conformance"


def _junit(report: Report) -> Element:
    totals = report["totals"]
    counts = {
        "tests": len(report["cases"]),
        "failures": totals["wrong"] + totals["refused"],
        "errors": totals["crashed"],
        "skipped": totals["skipped"],
    }
    suite = Element("testsuite", {key: str(count) for key, count in counts.items()}, name=_title(report))
    for case in report["cases"]:
        test = SubElement(
            suite, "testcase", classname=case["family"], name=case["name"], time=f"{case['seconds']:.3f}"
        )
        if tag := _JUNIT_TAGS.get(case["outcome"]):
            SubElement(test, tag, type=case["outcome"], message=_printable(case["message"]))
    return suite


def _add(parent: Element, tag: str, text: object) -> None:
    SubElement(parent, tag).text = _printable(text)


def _add_row(table: Element, cells: Iterable[object], tag: str = "td", is_bad: bool = False) -> None:
    row = SubElement(table, "tr", {"class": "bad"} if is_bad else {})
    for cell in cells:
        _add(row, tag, cell)


def _add_table(body: Element, title: str, header: Iterable[str]) -> Element:
    _add(body, "h2", title)
    table = SubElement(body, "table")
    _add_row(table, header, "th")
    return table


def _page(report: Report) -> Element:
    page = Element("html", lang="en")
    head, body = SubElement(page, "head"), SubElement(page, "body")
    SubElement(head, "meta", charset="utf-8")
    _add(head, "title", _title(report))
    _add(head, "style", _STYLE)
    _add(body, "h1", _title(report))
    _add(body, "p", headline(report))

    subject = _add_table(body, "What was tested", [])
    for name, value in report["subject"].items():
        _add_row(subject, [name, value])
    groups = _add_table(body, "Results", ["family", "data type", *OUTCOMES, "worst absolute error in a pass"])
    for group in report["groups"]:
        counts = [group[outcome] for outcome in OUTCOMES]
        cells = [group["family"], group["data_type"], *counts, f"{group['worst_error']:.2g}"]
        _add_row(groups, cells, is_bad=any(counts[1:]))
    if others := [case for case in report["cases"] if case["outcome"] != "passed"]:
        table = _add_table(body, "Cases that did not pass", ["family", "case", "outcome", "message"])
        for case in others:
            _add_row(table, [case["family"], case["name"], case["outcome"], case["message"]])
    return page
