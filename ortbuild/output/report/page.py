"""Write report.html, a single file with no script and no link to anywhere else.

All text enters the page through `markup.tag`, which escapes it.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ortbuild.output.report.history_sections import built_from_section, changes_section, left_out_section
from ortbuild.output.report.inventory import ArtifactInventory
from ortbuild.output.report.markup import Html, bar_chart, document, table, tag
from ortbuild.progress import duration_text, size_text
from ortbuild.results import REPORT_PAGE, Artifact, Finding, Output, Proof, Report, by_cause

_VERDICT = re.compile(r'<p class="verdict .*?</p>\n')
_MAX_NODES_LISTED = 40
_MAX_SIZE_BARS = 12
_SHOW_TENTHS_BELOW_SECONDS = 10
_MODE_LABELS = {
    "native": "Run on this CPU",
    "emulated": "Emulated",
    "device": "Run on the device",
    "not-run": "Not run",
}


def write_page(
    output: Output,
    description: str,
    inventories: Mapping[str, ArtifactInventory],
    times: Mapping[str, float],
    folder: Path,
) -> None:
    """Write the report into `folder`. `inventories` are by artifact, and `times` are the seconds of each step."""
    proofs = output.report.verification
    text = document(
        f"{output.recipe} for {output.target}",
        tag("p", description),
        verdict(proofs),
        artifacts_table(output.artifacts),
        *_proofs_section(proofs),
        *_findings_section(output.report.findings),
        *left_out_section(output.report.findings),
        *built_from_section(output.built_from),
        *changes_section(output.changes),
        *_placement_section(proofs),
        *_size_section(inventories),
        tag("h2", f"What took the time: {duration_text(sum(times.values()))}"),
        bar_chart(times, _stage_duration_text),
    )

    (folder / REPORT_PAGE).write_text(text, encoding="utf-8", errors="replace", newline="\n")


def with_results(page: str, report: Report) -> str:
    """Return a page that `write_page` wrote, with other findings and proofs."""
    proofs = report.verification
    page = _VERDICT.sub(lambda match: verdict(proofs), page, count=1)
    for heading, *content in (_proofs_section(proofs), _findings_section(report.findings), _placement_section(proofs)):
        before, _, old_content_and_rest = page.partition(heading)
        _old_content, next_heading, rest = old_content_and_rest.partition("<h2>")
        page = "".join([before, heading, *content, next_heading, rest])
    return page


def verdict(proofs: Sequence[Proof]) -> Html:
    counts = Counter(proof.verdict for proof in proofs)
    emulated = [proof for proof in proofs if proof.passed and proof.mode == "emulated"]

    text = f"{counts['passed']} of {len(proofs)} proofs passed"
    if emulated:
        text += f", {len(emulated)} of them emulated"
    text += "."
    if counts["not proven"]:
        text += f" {counts['not proven']} ran without proving the outputs."
    if counts["not run"]:
        text += f" {counts['not run']} could not be run here."
    return tag("p", text, class_="verdict passed" if counts["passed"] == len(proofs) else "verdict warning")


def artifacts_table(artifacts: Sequence[Artifact]) -> Html:
    rows = [[each.path, each.kind, size_text(each.size), tag("code", each.sha256)] for each in artifacts]
    return table(["Artifact", "Kind", "Size", "SHA-256"], rows)


def _proofs_section(proofs: Sequence[Proof]) -> Iterator[Html]:
    yield tag("h2", "What was proven, and how")
    yield proofs_table(proofs)


def proofs_table(proofs: Sequence[Proof]) -> Html:
    return table(["Result", "Artifact", "Model", "Provider", "How"], [_proof_row(proof) for proof in proofs])


def _proof_row(proof: Proof) -> list[str]:
    result = tag("b", proof.verdict, class_="passed" if proof.passed else "warning")
    artifact = f"{proof.artifact}, Python {proof.python}"

    how = f"{_MODE_LABELS[proof.mode]}: {proof.machine or proof.reason}."
    if proof.was_run and proof.passed is None:
        how += f" Not proven, since {proof.reason}."
    if proof.passed and proof.reason:
        how += f" {proof.reason}."
    if proof.evidence:
        how += f" The outputs are {proof.evidence}."
    return [result, artifact, proof.model, proof.provider, how]


def _findings_section(findings: Sequence[Finding]) -> Iterator[Html]:
    yield tag("h2", "Findings")
    yield findings_table(findings) if findings else tag("p", "None.")


def findings_table(findings: Sequence[Finding]) -> Html:
    rows = []
    for finding in by_cause(findings):
        severity = tag("b", finding.severity, class_=finding.severity)
        code = tag("code", finding.code)
        rows.append([severity, code, finding.path, finding.message, finding.fix])
    return table(["Severity", "Code", "File", "Finding", "Fix"], rows)


def _placement_section(proofs: Sequence[Proof]) -> Iterator[Html]:
    yield tag("h2", "Provider placement")
    proofs_with_nodes = [proof for proof in proofs if proof.nodes]
    if not proofs_with_nodes:
        yield tag("p", "No model was run.")
    for proof in proofs_with_nodes:
        yield _placement_details(proof)


def _placement_details(proof: Proof) -> Html:
    """Return a line with each provider's count of nodes, which opens to those that the accelerator left."""
    providers_by_node = {node: provider.removesuffix("ExecutionProvider") for node, provider in proof.nodes.items()}
    node_counts = Counter(providers_by_node.values())
    counts_text = ", ".join(f"{count} on {provider}" for provider, count in node_counts.items())
    subject = f"{proof.model} with {proof.provider}, in {proof.artifact}: "
    if len(node_counts) == 1:
        return tag("p", subject, tag("b", counts_text))

    main_provider = max(node_counts, key=lambda provider: (provider != "CPU", node_counts[provider]))
    others = [(node, provider) for node, provider in providers_by_node.items() if provider != main_provider]
    note = f"{len(others)} nodes did not run on {main_provider}. `nodes` in manifest.json has them all."
    summary = tag("summary", subject, tag("b", counts_text))
    return tag("details", summary, tag("p", note), table(["Node", "Provider"], others[:_MAX_NODES_LISTED]))


def _size_section(inventories: Mapping[str, ArtifactInventory]) -> Iterator[Html]:
    yield tag("h2", "What takes the space")
    for artifact_name, inventory in inventories.items():
        sizes = list(inventory.sizes.items())
        bars = dict(sizes[:_MAX_SIZE_BARS])
        if len(sizes) > _MAX_SIZE_BARS:
            bars["the rest"] = sum(size for _, size in sizes[_MAX_SIZE_BARS:])
        yield tag("h3", f"{artifact_name}: {size_text(sum(inventory.sizes.values()))} unpacked")
        yield bar_chart(bars, size_text)


def _stage_duration_text(seconds: float) -> str:
    if seconds < _SHOW_TENTHS_BELOW_SECONDS:
        return f"{seconds:.1f} s"
    return duration_text(seconds)
