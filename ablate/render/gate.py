"""What `check` found, as blocks and as JUnit XML."""

from collections.abc import Sequence
from xml.etree import ElementTree

from ablate.analysis.claims import Finding
from ablate.render.blocks import Cell, Column, Table, Tone, printable

_TONES: dict[str, Tone] = {"holds": "good", "inconclusive": "warning"}


def findings_table(name: str, findings: Sequence[Finding]) -> Table:
    columns = [Column("claim", "text"), Column("outcome", "text"), Column("evidence", "text")]
    rows = [
        [Cell(f.claim), Cell(f.status, _TONES.get(f.status, "bad")), Cell(f.evidence)]
        for f in findings
    ]
    holding = sum(finding.status == "holds" for finding in findings)
    return Table(f"{name}: {holding} of {len(findings)} checks hold", columns, [rows])


def junit(name: str, findings: Sequence[Finding], *, inconclusive_passes: bool) -> bytes:
    open_tag = "skipped" if inconclusive_passes else "failure"
    tags = {"false": "failure", "missing": "error", "inconclusive": open_tag}
    outcomes = [tags.get(finding.status) for finding in findings]
    counts = {"failures": "failure", "errors": "error", "skipped": "skipped"}
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        {key: str(outcomes.count(tag)) for key, tag in counts.items()},
        name=printable(name),
        tests=str(len(findings)),
    )
    for finding, tag in zip(findings, outcomes, strict=True):
        case = ElementTree.SubElement(
            suite, "testcase", classname=printable(name), name=printable(finding.claim)
        )
        if tag:
            message = printable(finding.evidence)
            ElementTree.SubElement(case, tag, type=finding.status, message=message)
    ElementTree.indent(root)
    xml: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return xml
