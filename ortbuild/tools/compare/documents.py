"""A comparison as Markdown for a pull request, and as a page with charts."""

from collections.abc import Iterator

from ortbuild.output.report import markdown, markup, summary
from ortbuild.output.report.markup import Html, bar_chart, tag
from ortbuild.output.report.page import findings_table
from ortbuild.progress import size_text
from ortbuild.tools.compare.results import BuildComparison
from ortbuild.tools.compare.tables import headline, latency_text, tables

_STYLE_BY_EXIT_CODE = {0: "passed", 1: "error", 3: "warning"}


def as_markdown(comparison: BuildComparison) -> str:
    text = f"### {markdown.escape(_title(comparison))}\n\n{headline(comparison)}\n\n"
    text += "".join(markdown.table(table.headings, table.rows) for table in tables(comparison))
    return text + summary.findings_table(comparison.findings)


def as_page(comparison: BuildComparison) -> str:
    content = [
        tag("p", f"Old: {comparison.old.name}", Html("<br>"), f"New: {comparison.new.name}"),
        tag("p", headline(comparison), class_=f"verdict {_STYLE_BY_EXIT_CODE[comparison.exit_code]}"),
    ]
    for table in tables(comparison):
        content += [tag("h2", table.title), markup.table(table.headings, table.rows)]
    content += _charts(comparison)
    if comparison.findings:
        content += [tag("h2", "Findings"), findings_table(comparison.findings)]
    return markup.document(_title(comparison), *content)


def _title(comparison: BuildComparison) -> str:
    return f"ONNX Runtime {comparison.old.version} against {comparison.new.version}"


def _charts(comparison: BuildComparison) -> Iterator[Html]:
    moved = {}
    latencies = {}
    memories = {}
    for change in comparison.models:
        for output in change.outputs:
            moved[f"{change.label}: {output.name}"] = output.beyond_tolerance / max(output.values, 1)
        for side, cost in (("old", change.old), ("new", change.new)):
            if cost:
                latencies[f"{change.label}, {side}"] = cost.latency_ms
            if cost and cost.memory:
                memories[f"{change.label}, {side}"] = cost.memory
    sizes = {"old": comparison.old.size, "new": comparison.new.size}

    if moved:
        yield tag("h2", "Values beyond rtol and atol")
        yield bar_chart(moved, lambda share: f"{share:.1%}", full_width=1)
    if latencies:
        yield tag("h2", "Median latency")
        yield bar_chart(latencies, latency_text)
    if memories:
        yield tag("h2", "Resident memory")
        yield bar_chart(memories, size_text)
    yield tag("h2", "Size")
    yield bar_chart(sizes, size_text)
