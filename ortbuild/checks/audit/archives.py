"""Rules: do the binaries in the artifact's inner archives suit the target?

Whoever unpacks such an archive decides where its libraries go and which one is loaded. So each file is judged alone,
and of the copies of one file for several platforms, one must fit.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ortbuild.binary.archives.inner import is_archive, may_hold_binaries
from ortbuild.binary.archives.unpack import unpack
from ortbuild.binary.contents import Contents
from ortbuild.binary.facts import Binary
from ortbuild.checks.audit import machine
from ortbuild.checks.audit.alternatives import is_launcher_template, neutral_name
from ortbuild.checks.audit.context import AuditContext, rule
from ortbuild.errors import BadInput
from ortbuild.providers.dependency_graph import DependencyGraph
from ortbuild.results import Finding, Severity, errors_in

INNER_ARCHIVE = "inner-archive"

_DEEPEST_LEVEL = 3
_RULES_FOR_ONE_FILE = (
    machine.damage,
    machine.libc_family,
    machine.symbol_versions,
    machine.macos_version,
    machine.executable_stack,
    machine.page_alignment,
    machine.arm_attributes,
)


@rule
def inner_archives(context: AuditContext) -> Iterator[Finding]:
    return _check_archives_in(context.contents, level=1)


def _check_archives_in(outer: Contents, level: int) -> Iterator[Finding]:
    # A library may also come as one archive for each platform, as netty does.
    variants_by_name: dict[str, list[list[Finding]]] = {}
    for archive in outer.files:
        path = outer.relative(archive)
        is_test_data = "tests" in Path(path).parts
        if is_archive(archive.name) and archive.is_file() and not is_test_data and may_hold_binaries(archive):
            variants_by_name.setdefault(neutral_name(path), []).append(list(_check_archive(archive, outer, level)))

    for variants in variants_by_name.values():
        fitting = [findings for findings in variants if _fits(findings)]
        for findings in fitting or variants:
            yield from findings


def _fits(findings: list[Finding]) -> bool:
    codes = {finding.code for finding in findings}
    return INNER_ARCHIVE in codes and "wrong-architecture" not in codes


def _check_archive(archive: Path, outer: Contents, level: int) -> Iterator[Finding]:
    path = outer.relative(archive)
    if level > _DEEPEST_LEVEL:
        yield _unread(path, f"It lies inside {_DEEPEST_LEVEL} other archives.")
        return

    with tempfile.TemporaryDirectory() as folder:
        try:
            unpack(archive, Path(folder))
        except BadInput as error:
            yield _unread(path, error.message)
            return
        inner = Contents(Path(folder).resolve(), "archive", outer.target)
        if any(binary.format == outer.target.platform.binary_format for binary in inner.all_binaries):
            message = "Its binaries were checked one by one. Whether they find their libraries was not."
            yield Finding(INNER_ARCHIVE, "note", path, message, "To check that, unpack it and audit the folder.")
        for finding in (*_check_binaries(inner), *_check_archives_in(inner, level + 1)):
            yield replace(finding, path=f"{path}!/{finding.path}")


def _unread(path: str, reason: str) -> Finding:
    message = f"Any binaries in it were not checked. {reason}"
    return Finding("archive-unread", "warning", path, message, "If it holds any, unpack it and audit the folder.")


def _check_binaries(inner: Contents) -> Iterator[Finding]:
    target = inner.target
    binaries = [binary for binary in inner.all_binaries if not is_launcher_template(binary)]
    own_format = [binary for binary in binaries if binary.format == target.platform.binary_format]
    if binaries and not own_format:  # an app often carries helpers that only another system needs
        yield _wrong_architecture(inner, binaries[0], "warning")

    copies_by_name: dict[str, list[Binary]] = {}
    for binary in own_format:
        copies_by_name.setdefault(neutral_name(binary.path.name), []).append(binary)
    context = AuditContext(DependencyGraph(inner, ()))
    findings = [finding for check in _RULES_FOR_ONE_FILE for finding in check(context)]

    for copies in copies_by_name.values():
        fitting = [inner.relative(binary.path) for binary in copies if binary.suits(target)]
        faults_of_each = [[finding for finding in findings if finding.path == path] for path in fitting]
        if faults_of_each:
            yield from min(faults_of_each, key=lambda faults: len(errors_in(faults)))
        else:
            yield _wrong_architecture(inner, copies[0], "error")


def _wrong_architecture(inner: Contents, binary: Binary, severity: Severity) -> Finding:
    target = inner.target
    message = f"It is built for {machine.built_for(binary)}. The archive has no copy for {target.system}."
    fix = f"Use a release of the archive that supports {target.name}, or leave it out."
    return Finding("wrong-architecture", severity, inner.relative(binary.path), message, fix)
