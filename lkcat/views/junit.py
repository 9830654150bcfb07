"""Replays as JUnit XML, which CI services show as tests: a suite for each bag, a case for each check."""

from __future__ import annotations

from collections.abc import Sequence
from xml.etree import ElementTree

from lkcat.workflows.replay.job import Summary


def _text(value: object) -> str:
    """XML 1.0 cannot hold control characters, even escaped."""
    return "".join(letter if letter.isprintable() else "\ufffd" for letter in str(value))


def junit_xml(summaries: Sequence[Summary]) -> bytes:
    root = ElementTree.Element("testsuites", name="lkcat replay")
    for summary in summaries:
        bag = _text(summary.bag)
        suite = ElementTree.SubElement(root, "testsuite", name=bag)
        cases = [(v.name, "" if v.passed else "failure", v.detail) for v in summary.verdicts]
        whole = (
            ("replay", "error", summary.error)
            if summary.error
            else ("replay", "skipped", f"nothing was checked in {summary.counts}")
        )
        for name, trouble, detail in cases or [whole]:
            case = ElementTree.SubElement(suite, "testcase", classname=bag, name=_text(name))
            note = {"message": _text(detail)} if trouble else {}
            ElementTree.SubElement(case, trouble or "system-out", note).text = _text(detail)
    for group in root, *root:
        for total, tag in (
            ("tests", "testcase"),
            ("failures", "failure"),
            ("errors", "error"),
            ("skipped", "skipped"),
        ):
            group.set(total, str(len(group.findall(f".//{tag}"))))
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True)
