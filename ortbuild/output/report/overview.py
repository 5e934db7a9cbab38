"""Write the page that covers every target of one `ortbuild build`, the failed ones too."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

from ortbuild.errors import BadInput
from ortbuild.output.report.markup import Html, document, table, tag
from ortbuild.output.report.page import artifacts_table, findings_table, proofs_table, verdict
from ortbuild.progress import log, size_text
from ortbuild.results import REPORT_PAGE, CheckFailed, Failure, Output
from ortbuild.store.ownership import is_own_page, write_own_page


def write_overview(out: Path, outputs: Sequence[Output], failures: Sequence[Failure]) -> Path | None:
    """Write the page into `out`, and return its path. One target alone gets none, unless an old page would mislead."""
    file = out / REPORT_PAGE
    count = len(outputs) + len(failures)
    has_started = bool(outputs) or any(failure.target for failure in failures)
    if not has_started or (count == 1 and not is_own_page(file)):
        return None

    rows = [_failure_row(failure) for failure in failures] + [_output_row(output) for output in outputs]
    headline = f"{len(outputs)} of {count} were built."
    content = [
        tag("p", headline, class_="verdict error" if failures else "verdict"),
        table(["Build", "Result", "Details"], rows),
    ]
    for failure in failures:
        content += _failure_section(failure)
    for output in outputs:
        content += _output_section(output)

    try:
        write_own_page(file, document("The last run of ortbuild build", *content))
    except BadInput as error:
        log.warning("The page of this run was not written. %s", error.message)
        return None
    return file


def _failure_row(failure: Failure) -> list[str]:
    first_line, _, _rest = failure.error.message.partition("\n")
    return [failure.title, tag("b", "failed", class_="error"), first_line]


def _output_row(output: Output) -> list[str]:
    proofs = output.report.verification
    passed_count = sum(1 for proof in proofs if proof.passed)
    is_proven = bool(proofs) and passed_count == len(proofs)
    result = tag("b", "proven", class_="passed") if is_proven else tag("b", "built, not all proven", class_="warning")

    size = size_text(sum(artifact.size for artifact in output.artifacts))
    link = tag(
        "a", f"{output.recipe} for {output.target}", href=quote(f"{output.recipe}/{output.target}/{REPORT_PAGE}")
    )
    return [link, result, f"{size}; {passed_count} of {len(proofs)} proofs passed"]


def _failure_section(failure: Failure) -> Iterator[Html]:
    yield tag("h2", f"{failure.title}: failed")
    yield tag("pre", f"{failure.error.message}\n{failure.error.fix}")
    if isinstance(failure.error, CheckFailed):
        report = failure.error.report
        yield findings_table(report.findings)
        if report.verification:
            yield proofs_table(report.verification)


def _output_section(output: Output) -> Iterator[Html]:
    yield tag("h2", f"{output.recipe} for {output.target}")
    yield verdict(output.report.verification)
    yield artifacts_table(output.artifacts)
    if output.report.findings:
        yield findings_table(output.report.findings)
