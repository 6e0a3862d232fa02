"""What `check` found, as blocks and as JUnit XML."""

from collections.abc import Sequence
from xml.etree import ElementTree

from ablate.analysis.claims import Check
from ablate.render.blocks import Cell, Column, Tabular, Tone, printable

_TONES: dict[str, Tone] = {"holds": "good", "inconclusive": "warning"}


def checks_table(name: str, checks: Sequence[Check]) -> Tabular:
    columns = [
        Column("claim", [c.claim for c in checks], "text"),
        Column("outcome", [Cell(c.status, _TONES.get(c.status, "bad")) for c in checks], "text"),
        Column("evidence", [c.evidence for c in checks], "text"),
    ]
    holding = sum(check.status == "holds" for check in checks)
    return Tabular(f"{name}: {holding} of {len(checks)} checks hold", columns)


def junit(name: str, checks: Sequence[Check], *, inconclusive_passes: bool) -> bytes:
    open_tag = "skipped" if inconclusive_passes else "failure"
    tags = {"false": "failure", "missing": "error", "inconclusive": open_tag}
    outcomes = [tags.get(check.status) for check in checks]
    counts = {"failures": "failure", "errors": "error", "skipped": "skipped"}
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        {key: str(outcomes.count(tag)) for key, tag in counts.items()},
        name=printable(name),
        tests=str(len(checks)),
    )
    for check, tag in zip(checks, outcomes, strict=True):
        case = ElementTree.SubElement(
            suite, "testcase", classname=printable(name), name=printable(check.claim)
        )
        if tag:
            message = printable(check.evidence)
            ElementTree.SubElement(case, tag, type=check.status, message=message)
    ElementTree.indent(root)
    xml: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return xml
