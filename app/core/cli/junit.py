"""An evaluation as JUnit XML, for a CI system to show."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

from ..dataset.model import Row
from ..search.problem import Outcome

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def junit(name: str, rows: Sequence[Row], outcomes: Sequence[Outcome | None]) -> bytes:
    """One test case a row. A row with no verdict is skipped, not failed."""
    suite = Element(
        "testsuite",
        name=_text(name),
        tests=str(len(rows)),
        failures=str(sum(outcome is not None and outcome.score < 1 for outcome in outcomes)),
        errors="0",
        skipped=str(sum(outcome is None for outcome in outcomes)),
    )
    for row, outcome in zip(rows, outcomes, strict=True):
        group = _text(f"{name}.{row.level}" if row.level else name)
        case = SubElement(suite, "testcase", classname=group, name=_text(row.task))
        if outcome is None:
            SubElement(case, "skipped", message="the judge gave no readable verdict")
        elif outcome.score < 1:
            failure = SubElement(case, "failure", message=_text(outcome.reason))
            failure.text = _text(f"expected: {row.verifier}\nanswered: {outcome.answer}")
    suites = Element("testsuites", suite.attrib)
    suites.append(suite)
    document: bytes = tostring(suites, encoding="utf-8", xml_declaration=True)
    return document


def _text(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text)
